"""From label columns to targets: classes, real numbers or tags."""

import json
import re
import unicodedata
from collections import defaultdict

import numpy as np

from askwell.core.arrays import Floats, Indices
from askwell.core.dataset import UNLABELLED, Target
from askwell.datasets.class_order import in_order
from askwell.datasets.columns import names
from askwell.datasets.columns.cells import Cells
from askwell.datasets.columns.spellings import NO_VALUE, without
from askwell.datasets.description import ColumnType
from askwell.datasets.hints import Hints
from askwell.errors import InvalidInput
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
    values = _values_of_spellings(cells, codes, len(spellings))
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
    alike: dict[float | str, list[int]] = defaultdict(list)
    for code, spelling in enumerate(spellings):
        if values is None:
            alike[spelling if is_exact else _folded(spelling)].append(code)
        elif not np.isnan(values[code]):
            is_whole = values[code] % 1 == 0 and abs(values[code]) < 2**53
            alike[values[code] if is_whole and not is_exact else spelling].append(code)

    members = {spellings[max(group, key=counts.__getitem__)]: group for group in alike.values()}
    classes = in_order(members)
    renumbered = np.full(len(spellings) + 1, UNLABELLED)
    for position, usual in enumerate(classes):
        renumbered[members[usual]] = position
        for other in members[usual]:
            if spellings[other] != usual:
                cells.warn(
                    f"has {cells.example(codes == other)}, taken for {quoted(usual)}. "
                    "Give the column as `category` too, to keep them apart."
                )
    target = Target(cells.name, renumbered[codes], tuple(classes))
    _warn_of_rare_classes(cells, target)
    return target


def _values_of_spellings(cells: Cells, codes: Indices, count: int) -> Floats | None:
    """The number that each spelling stands for, if all are numbers or say that one is missing."""
    if cells.numeric_share < 1 or cells.numbers.is_unreadable.any():
        return None
    values = np.full(count + 1, np.nan)
    values[codes] = cells.numbers.values
    # Beside a single number, a word such as None is more likely the other class.
    return values[:-1] if len(np.unique(cells.numbers.known)) > 1 else None


def _folded(spelling: str) -> str:
    """Equal for `spam`, `Spam` and `spam.`, but not for `a` and `A`, or `AaBb` and `aabb`."""
    word = unicodedata.normalize("NFKC", spelling)
    word = word.removesuffix(".") or word
    is_plain = word in (word.lower(), word.upper(), word.capitalize(), word.title())
    return (
        word.casefold()
        if is_plain and (len(set(word.lower())) > 2 or word.lower() == "no")
        else word
    )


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
    lists = [_items(spelling) for spelling in spellings]
    cells.missing = int((codes < 0).sum())
    lengths = set(map(len, lists))
    if cells.hints.task == "regression" or any(
        re.match(r"\[\s*-?\d+\.\d*[1-9]", text) for text in spellings
    ):
        cells.refuse("holds lists; give each real-valued label its own column")
    if lengths == {1} and cells.hints.task != "multilabel":
        classes = in_order(items[0] for items in lists)
        position = {name: at for at, name in enumerate(classes)}
        renumbered = np.array([*(position[items[0]] for items in lists), UNLABELLED])
        return [Target(cells.name, renumbered[codes], tuple(classes))]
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
