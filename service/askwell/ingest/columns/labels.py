"""From label columns to targets: classes, real numbers or tags."""

import json
import re
from collections.abc import Hashable

import numpy as np

from askwell.core.dataset import UNLABELLED, Target
from askwell.datasets.class_order import in_order
from askwell.datasets.description import ColumnType
from askwell.errors import InvalidInput
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spelling_variants import joined
from askwell.ingest.columns.spellings import NO, NO_CATEGORY, NO_VALUE, YES, folded, without
from askwell.ingest.hints import Hints
from askwell.numerics.arrays import Floats, Indices
from askwell.validation import quoted

MOST_CLASSES = 10_000
MOST_TAGS = 1000


def read_targets(columns: list[Cells], hints: Hints, hinted: dict[str, list[int]]) -> list[Target]:
    if not columns and hints.task:
        raise InvalidInput.at("task", "the file has no label column; name one with `label`")
    if len(columns) == 1 and (hints.task == "multilabel" or _holds_lists(columns[0])):
        return _tag_targets(columns[0])
    exact = hinted.get("category", [])
    if hints.task:
        is_real = hints.task == "regression"
    else:
        numbers = hinted.get("number", [])
        free = [cells for cells in columns if cells.position not in exact]
        is_real = any(cells.position in numbers or _is_real(cells) for cells in free)
    targets = []
    for cells in columns:
        target = _real_target(cells) if is_real else _class_target(cells, cells.position in exact)
        cells.missing = int((~target.is_labelled).sum())
        if cells.missing:
            cells.warn(f"has no label in {cells.missing:,} of {len(cells):,} rows.")
        if cells.missing < len(cells):
            targets.append(target)
    return targets


def _is_real(cells: Cells) -> bool:
    is_declared = cells.table.declared.get(cells.position) is ColumnType.CATEGORY
    if is_declared or cells.numeric_share < 0.5:
        return False
    values, counts = np.unique(cells.numbers.known, return_counts=True)
    if len(values) <= 10 and cells.numbers.is_unreadable.sum() > 1:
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
    target = _in_class_order(cells.name, codes, usual)
    for position, name in enumerate(target.classes):
        if name.lower() in NO_CATEGORY:
            cells.warn(
                f"has {cells.example(target.values == position)}, taken for a class. "
                f"Give `missing={name}` if such rows have no label."
            )
    _warn_of_rare_classes(cells, target)
    return target


def _in_class_order(name: str, codes: Indices, labels: list[str]) -> Target:
    classes = in_order(labels)
    position = {label: at for at, label in enumerate(classes)}
    renumbered = np.array([*(position[label] for label in labels), UNLABELLED])
    return Target(name, renumbered[codes], tuple(classes))


def _meanings(
    cells: Cells, codes: Indices, spellings: list[str], is_exact: bool
) -> list[Hashable | None]:
    """Equal for spellings of one class, and None for those that say there is no label."""
    if (values := _values_of_spellings(cells, codes, len(spellings))) is not None:
        is_whole = (values % 1 == 0) & (np.abs(values) < 2**53) & (not is_exact)
        return [
            None if np.isnan(value) else value if whole else spelling
            for spelling, value, whole in zip(spellings, values, is_whole, strict=True)
        ]
    if is_exact:
        return list(spellings)
    words = [spelling.lower() for spelling in spellings]
    # Beside yes and no, N/A may be a third answer; beside true and false it cannot be.
    answers = set(words) - (NO_CATEGORY if {"true", "false"} <= set(words) else set())
    if answers <= YES | NO and answers & YES and answers & NO:
        return [word in YES if word in answers else None for word in words]
    return list(map(folded, spellings))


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


def _holds_lists(cells: Cells) -> bool:
    return bool(cells.sample) and all(re.fullmatch(r"(?s)\[.*\]", cell) for cell in cells.sample)


def _tag_targets(cells: Cells) -> list[Target]:
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    if any(spelling.startswith("[{") for spelling in spellings):
        cells.refuse("holds lists of objects; a label is a word, a number or a list of words")
    lists = [_items(spelling) for spelling in spellings]
    cells.missing = int((codes < 0).sum())
    lengths = set(map(len, lists))
    if cells.hints.task == "regression" or any(
        re.match(r"\[\s*-?\d+\.\d*[1-9]", text) for text in spellings
    ):
        cells.refuse("holds lists; give each real-valued label its own column")
    if lengths == {1} and cells.hints.task != "multilabel":
        return [_in_class_order(cells.name, codes, [items[0] for items in lists])]
    if cells.hints.task == "classification":
        cells.refuse("holds several labels a row, which is `multilabel`", "task")
    tags = in_order(item for items in lists for item in items)
    if len(lengths) == 1 and tags == ["0", "1"]:  # A flag for each tag, as in [0, 1, 1].
        tags = [f"{cells.name}{at}" for at in range(len(lists[0]))]
        lists = [
            [tag for tag, flag in zip(tags, flags, strict=True) if flag == "1"] for flags in lists
        ]
    if len(tags) > MOST_TAGS:
        cells.refuse(f"has {len(tags):,} different tags, and the limit is {MOST_TAGS:,}")
    position = {tag: at for at, tag in enumerate(tags)}
    has_tag = np.zeros((len(tags), len(lists) + 1), np.int8)
    has_tag[:, -1] = UNLABELLED
    for code, items in enumerate(lists):
        has_tag[[position[item] for item in items], code] = 1
    return [
        Target(tag, flags[codes].astype(np.int64), ("0", "1"))
        for tag, flags in zip(tags, has_tag, strict=True)
    ]


def _items(spelling: str) -> list[str]:
    if spelling.startswith('["'):
        try:
            return [str(item) for item in json.loads(spelling)]
        except ValueError:
            pass
    separators = "," if spelling.startswith("[") else "[,;|]"
    items = (item.strip(" '\"") for item in re.split(separators, spelling.strip("[]")))
    return [item for item in items if item]
