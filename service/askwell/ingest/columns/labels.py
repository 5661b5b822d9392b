"""From label columns to targets: classes, real numbers or tags."""

import re
from collections import Counter
from collections.abc import Hashable

import numpy as np

from askwell.core.dataset import Target
from askwell.datasets.class_order import target_in_order
from askwell.datasets.description import ColumnType
from askwell.errors import InvalidInput
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spelling_variants import is_typo, joined
from askwell.ingest.columns.spellings import (
    NO,
    NO_CATEGORY,
    NO_NUMBER,
    NO_VALUE,
    YES,
    folded,
    tidied,
    without,
)
from askwell.ingest.columns.tags import holds_tags, read_tags
from askwell.ingest.hints import Hints
from askwell.numerics.arrays import Floats, Indices, Mask
from askwell.validation import quoted

MOST_CLASSES = 10_000

PLACEHOLDERS = NO_NUMBER | {"-1", "-1.0", "-100", "-999", "unknown", "unlabeled", "unlabelled"}
_LEADING_ZEROS = re.compile(r"[-+]?(0*)\d")


def read_targets(columns: list[Cells], hints: Hints, hinted: dict[str, list[int]]) -> list[Target]:
    """A target for each label column that has any label, or for each tag of a column of tags."""
    if not columns and hints.task:
        raise InvalidInput.at("task", "the file has no label column; name one with `label`")
    exact = hinted.get("category", []) + [c.position for c in columns if _is_declared(c)]
    if len(columns) == 1 and (
        hints.task == "multilabel" or holds_tags(columns[0], columns[0].position in exact)
    ):
        return read_tags(columns[0])
    if hints.task:
        is_real = hints.task == "regression"
    else:
        numbers = hinted.get("number", [])
        is_real = any(
            cells.position in numbers or (cells.position not in exact and _is_real(cells))
            for cells in columns
        )
    targets = []
    for cells in columns:
        target = _real_target(cells) if is_real else _class_target(cells, cells.position in exact)
        cells.missing = int((~target.is_labelled).sum())
        if cells.missing:
            cells.warn(f"has no label in {cells.missing:,} of {len(cells):,} rows.")
        if cells.missing < len(cells):
            targets.append(target)
    return targets


def without_placeholder(cells: Cells, target: Target, is_test: Mask) -> Target:
    """Unlabel the test rows whose label only hides the true one, as `-1` does in benchmarks."""
    is_known = target.is_labelled
    in_training = np.unique(target.values[is_known & ~is_test])
    in_test, counts = np.unique(target.values[is_known & is_test], return_counts=True)
    is_hidden = np.zeros(len(is_test), bool)
    for value in np.setdiff1d(in_test, in_training) if len(in_training) > 1 else ():
        fills_test = len(in_test) == 1 and counts[0] >= 10
        if fills_test or (not target.is_real and target.classes[value].lower() in PLACEHOLDERS):
            is_hidden |= target.values == value
    if not is_hidden.any():
        return target
    cells.warn(
        f"has {cells.example(is_hidden)}, which only test rows have, so those "
        f"{is_hidden.sum():,} rows are taken for unlabelled."
    )
    if target.is_real:
        return Target(target.name, np.where(is_hidden, np.nan, target.values))
    hidden = set(target.values[is_hidden].tolist())
    labels = [None if code in hidden else name for code, name in enumerate(target.classes)]
    return target_in_order(target.name, target.values, labels)


def _is_declared(cells: Cells) -> bool:
    return cells.table.declared.get(cells.position) is ColumnType.CATEGORY


def _is_real(cells: Cells) -> bool:
    if cells.numeric_share < 0.5 or any(re.match(r"0\d", cell) for cell in cells.sample):
        return False
    values, counts = np.unique(cells.numbers.known, return_counts=True)
    if len(values) <= 10 and cells.numbers.is_unreadable.sum() > 1:
        return False
    if names.is_code(cells.name) and len(values) and counts.mean() >= 2:
        return False
    if (values % 1).any():
        return len(values) > 2 or counts.max() == 1
    if len(values) <= 2:
        return False
    if names.is_quantity(cells.name):
        is_real = True
    elif len(values) <= 10:
        return False
    else:
        are_codes = values[0] in (0, 1) and values[-1] - values[0] < len(values)
        # Measurements that recur evenly lie on a grid; codes are scattered.
        are_codes |= counts.min() > 2 and len(np.unique(np.diff(values))) > 3
        is_even = counts.min() > 1 and counts.max() <= 20 * counts.min()
        # The first field of an svmlight file is called the label whatever it holds.
        is_named = names.mentions_class(cells.name) and cells.table.reading.format != "svmlight"
        is_few = len(values) <= 30 and counts.mean() >= 5 and counts.min() > 1
        is_real = not ((are_codes and is_even) or is_few or (is_named and counts.mean() >= 2))
    kind, other = ("a quantity", "classification") if is_real else ("classes", "regression")
    cells.warn(
        f"has {len(values):,} different whole numbers, taken for {kind}. "
        f"Give `task={other}` to change that."
    )
    return is_real


def _real_target(cells: Cells) -> Target:
    found = cells.numbers
    if found.is_unreadable.any():
        cells.refuse(
            f"is a real-valued label, but has {cells.example(found.is_unreadable)}; "
            "give that as `missing`, or `task=classification`",
            "task" if cells.hints.task else None,
        )
    return Target(cells.name, np.array(found.values))


def _class_target(cells: Cells, is_exact: bool) -> Target:
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    if len(spellings) > MOST_CLASSES:
        message = f"has {len(spellings):,} different labels, and the limit is {MOST_CLASSES:,}"
        cells.refuse(f"{message}; name another `label`, or give `task=regression`")
    codes, usual = joined(cells, codes, spellings, _meanings(cells, codes, spellings, is_exact))
    target = target_in_order(cells.name, codes, usual)
    for position, name in enumerate(target.classes):
        if name.lower() in NO_CATEGORY:
            cells.warn(
                f"has {cells.example(target.values == position)}, taken for a class. "
                f"Give `missing={name}` if such rows have no label."
            )
    _warn_of_rare_classes(cells, target)
    return target


def _meanings(
    cells: Cells, codes: Indices, spellings: list[str], is_exact: bool
) -> list[Hashable | None]:
    """Equal for spellings of one class, and None for those that say there is no label."""
    if (values := _values_of_spellings(cells, codes, len(spellings))) is not None:
        is_whole = (values % 1 == 0) & (np.abs(values) < 2**53) & (not is_exact)
        meanings: list[Hashable | None] = [
            None if np.isnan(value) else value if whole else spelling
            for spelling, value, whole in zip(spellings, values, is_whole, strict=True)
        ]
        zeros = [found[1] if (found := _LEADING_ZEROS.match(text)) else "" for text in spellings]
        return _with_common_forms_apart(cells, codes, meanings, zeros)
    if is_exact:
        return list(spellings)
    words = [spelling.lower() for spelling in spellings]
    # Beside yes and no, N/A may be a third answer; beside true and false it cannot be.
    answers = set(words) - (NO_CATEGORY if {"true", "false"} <= set(words) else set())
    if answers <= YES | NO and answers & YES and answers & NO:
        return [word in YES if word in answers else None for word in words]
    forms = list(map(tidied, spellings))
    return _with_common_forms_apart(cells, codes, list(map(folded, spellings)), forms)


def _with_common_forms_apart(
    cells: Cells, codes: Indices, meanings: list[Hashable | None], forms: list[str]
) -> list[Hashable | None]:
    """A rare difference in case or in leading zeros is a typo; a common one is another class."""
    counts: Counter[tuple[Hashable, str]] = Counter()
    rows = np.bincount(codes[codes >= 0], minlength=len(forms))
    for meaning, form, count in zip(meanings, forms, rows, strict=True):
        counts[meaning, form] += count
    commonest = {meaning: form for (meaning, form), _ in reversed(counts.most_common())}
    apart = [
        meaning is not None
        and form != commonest[meaning]
        and not is_typo(counts[meaning, form], counts[meaning, commonest[meaning]])
        for meaning, form in zip(meanings, forms, strict=True)
    ]
    if any(apart):
        cells.warn(
            f"has {cells.example(codes == apart.index(True))}, which differs from another class "
            "only in case or in leading zeros. Both are common, so they stay apart."
        )
    return [
        (meaning, form) if is_apart else meaning
        for meaning, form, is_apart in zip(meanings, forms, apart, strict=True)
    ]


def _values_of_spellings(cells: Cells, codes: Indices, count: int) -> Floats | None:
    """The number that each spelling stands for, if all are numbers or say that one is missing."""
    if cells.numeric_share < 1 or cells.numbers.is_unreadable.any():
        return None
    values = np.full(count + 1, np.nan)
    values[codes] = cells.numbers.values
    # Beside a single number, a word such as None is more likely the other class.
    return values[:-1] if len(np.unique(cells.numbers.known)) > 1 else None


def _warn_of_rare_classes(cells: Cells, target: Target) -> None:
    counts = np.bincount(target.values[target.is_labelled])
    if len(counts) == 1:
        cells.warn(f"has only one class, {quoted(target.classes[0])}.")
    elif len(lone := np.flatnonzero(counts == 1)) and counts.max() > 1:
        example = cells.example(target.values == lone[0])
        cells.warn(f"has classes of a single row: {len(lone):,}, such as {example}.")
