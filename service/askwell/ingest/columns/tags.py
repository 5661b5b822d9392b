"""Multi-label columns: several tags a row, as lists or joined by a separator."""

import json
import re
from collections import Counter

import numpy as np

from askwell.core.dataset import UNLABELLED, Target
from askwell.datasets.class_order import in_order, target_in_order
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spelling_variants import is_typo
from askwell.ingest.columns.spellings import NO_VALUE, folded, storable, without
from askwell.numerics.arrays import Indices, Mask
from askwell.validation import quoted

MOST_TAGS = 1000

_SEPARATORS = "#|;,"
_CHOICES = '{"choices":'
"""How Label Studio opens a cell with several choices. A single choice is written bare."""
_FEWEST_UNFINISHED = 5


def holds_tags(cells: Cells, is_category: bool) -> bool:
    """Whether the cells are lists, or join with a separator the tags that other cells
    have alone."""
    if cells.sample and all(re.fullmatch(r"(?s)\[.*\]", cell) for cell in cells.sample):
        return True
    if is_category or cells.numeric_share == 1 or cells.hints.task:
        return False
    spellings = cells.strings.drop_null().unique().to_pylist()
    if any(spelling.startswith(_CHOICES) for spelling in spellings):
        return True
    if separator := _separator(spellings):
        cells.warn(
            f"is taken for tags, joined by '{separator}'. "
            "Give `task=classification` to make each combination a class."
        )
    return separator is not None


def read_tags(cells: Cells) -> list[Target]:
    """A yes-or-no target for each tag, or one target of classes if no row has two tags."""
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    task = cells.hints.task
    if any(spelling.startswith(("[{", "[[")) for spelling in spellings):
        cells.refuse("holds lists of objects; a label is a word, a number or a list of words")
    if task == "regression" or any(re.match(r"\[\s*-?\d+\.\d*[1-9]", text) for text in spellings):
        cells.refuse("holds lists; give each real-valued label its own column")
    lists = _with_usual_spellings(cells, codes, _lists(spellings))
    is_single = max(map(len, lists), default=0) <= 1 and task != "multilabel"
    is_empty = np.array([*(not items for items in lists), False])[codes]
    if is_single or _is_unfinished(is_empty):
        codes = np.where(is_empty, -1, codes)
    elif is_empty.any():
        cells.warn(
            f"has {cells.example(is_empty)}, taken for a row to which no tag applies. "
            "Give `missing=[]` if such rows have no label yet."
        )
    cells.missing = int((codes < 0).sum())
    if cells.missing:
        cells.warn(f"has no label in {cells.missing:,} of {len(cells):,} rows.")
    if cells.missing == len(cells):
        return []
    if is_single:
        return [target_in_order(cells.name, codes, [next(iter(one), None) for one in lists])]
    if task == "classification":
        cells.refuse("holds several labels a row, which is `multilabel`", "task")
    return _flags(cells, codes, lists)


def _with_usual_spellings(cells: Cells, codes: Indices, lists: list[list[str]]) -> list[list[str]]:
    """Respell the rare variants of a tag, such as `Billing.` beside many `billing`."""
    counts: Counter[str] = Counter()
    for items, rows in zip(
        lists, np.bincount(codes + 1, minlength=len(lists) + 1)[1:], strict=True
    ):
        counts.update(dict.fromkeys(items, rows))
    usual = {folded(tag): tag for tag, _ in reversed(counts.most_common())}
    respelled = {
        tag: meant
        for tag, count in counts.items()
        if (meant := usual[folded(tag)]) != tag and is_typo(count, counts[meant])
    }
    for tag in list(respelled)[:5]:
        cells.warn(f"has the tag {quoted(tag)}, taken for {quoted(respelled[tag])}.")
    return [[respelled.get(item, item) for item in items] for items in lists]


def _flags(cells: Cells, codes: Indices, lists: list[list[str]]) -> list[Target]:
    tags = in_order(item for items in lists for item in items)
    if len(set(map(len, lists))) == 1 and tags == ["0", "1"]:  # A flag each, as in [0, 1, 1].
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


def _is_unfinished(is_empty: Mask) -> bool:
    """Whether the empty lists are one run at the end, where an annotator stopped."""
    count = int(is_empty.sum())
    return count >= _FEWEST_UNFINISHED and bool(is_empty[-count:].all())


def _separator(spellings: list[str]) -> str | None:
    """The mark, if most of what it joins also occurs alone. `C#` and `food#price` are classes."""
    alone = set(spellings)
    for mark in _SEPARATORS:
        parts = {part.strip() for text in spellings if mark in text for part in text.split(mark)}
        if "" not in parts and 2 * len(parts & alone) > max(len(parts), 2):
            return mark
    return None


def _lists(spellings: list[str]) -> list[list[str]]:
    bare = [text for text in spellings if not text.startswith(("[", _CHOICES))]
    if any(text.startswith(_CHOICES) for text in spellings):
        separators = "\0"  # A bare cell is one choice, whatever marks it has.
    elif any(re.search("[,;|]", text) or text.endswith("#") for text in bare):
        separators = "#" if _separator(bare) == "#" else "[,;|]"
    else:
        separators = "#"
    return [_items(text, separators) for text in spellings]


def _items(spelling: str, separators: str) -> list[str]:
    if spelling.startswith(('["', _CHOICES)):
        try:
            found = json.loads(spelling)
            return [
                storable(str(item)) for item in (found["choices"] if "{" in spelling[0] else found)
            ]
        except (ValueError, TypeError):
            pass
    if spelling.startswith("["):
        spelling, separators = spelling.strip("[]"), r",|(?<=')\s+(?=')"  # NumPy puts no commas.
    items = (item.strip(" '\"") for item in re.split(separators, spelling))
    return [item for item in items if item]
