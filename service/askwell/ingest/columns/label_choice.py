"""Inferring the label column where no hint names it."""

from collections import Counter
from itertools import takewhile

import numpy as np

from askwell.datasets.description import ColumnType
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.hints import Hints
from askwell.ingest.table import Table

_MOST_LIKELY_CLASSES = 30
_FEWEST_TAGS = 3
_MOST_CHOICES = 12
_SURE_NAMES = names.LABEL_NAMES[0] - {"class", "classes", "classe", "clase", "klasse"}
_GUESSED = "taken for the label. Give `label` to name another, or `none`."


def choose_labels(table: Table, columns: list[Cells], hints: Hints) -> list[Cells]:
    """The label columns. If the choice is a toss-up, `table.label_choices` lists the rivals.

    Names decide first, then the look of the columns, then the custom that the label is last.
    """
    if table.reading.format == "npz":
        return []
    free = [c for c in columns if c.hint in (None, "category", "number") and _may_be_label(c)]
    candidates = [c for c in free if c.type in (ColumnType.NUMBER, ColumnType.CATEGORY)]
    candidates = [cells for cells in candidates if not _is_stray(cells)] or candidates
    if hints.task == "regression":
        candidates = [cells for cells in candidates if cells.numeric_share > 0.5]
    if numbered := _numbered_labels(free):
        return numbered
    if named := _by_name(free, columns):
        return _among(named + _rivals_of_name(named[0], candidates), table)
    others = [c for c in columns if c.type is not ColumnType.IGNORED or c.note]
    if not candidates or len(table.names) < 2 or len(others) + (table.matrix is not None) < 2:
        return []
    if tags := _trailing_tags(candidates, table, hints):
        if hints.purpose == "campaign" and not hints.task and not _is_partly_labelled(tags[0]):
            return []
        tags[0].warn(f"and the {len(tags) - 1} after it were {_GUESSED}")
        return tags
    ranked = list(dict.fromkeys(_by_look(candidates, columns, hints)))
    if hints.purpose == "campaign" and not hints.task:
        begun = [c for c in ranked if names.mentions_label(c.name) or _is_partly_labelled(c)]
        if not begun:
            table.label_choices = [cells.name for cells in ranked[:_MOST_CHOICES]]
            return []
        ranked = begun + ranked
    return _among(ranked, table, is_guess=True)


def _among(ranked: list[Cells], table: Table, *, is_guess: bool = False) -> list[Cells]:
    """Take the first of `ranked` as the label, with a warning if it is a guess."""
    ranked = list(dict.fromkeys(ranked))
    if len(ranked) > 1:
        table.label_choices = [cells.name for cells in ranked[:_MOST_CHOICES]]
    if ranked and (is_guess or len(ranked) > 1):
        ranked[0].warn(f"was {_GUESSED}")
    return ranked[:1]


def _may_be_label(cells: Cells) -> bool:
    is_left_out = cells.table.declared.get(cells.position) is ColumnType.IGNORED
    return not is_left_out and cells.type is not ColumnType.SUGGESTION


def _numbered_labels(free: list[Cells]) -> list[Cells]:
    """Columns such as `label_1` and `label_2`, unless another is called just `label`."""
    if any(names.plain(cells.name) in names.LABEL_NAMES[0] for cells in free):
        return []
    found = [c for c in free if names.plain(names.series_of(c.name) or "") in ("label", "target")]
    return found if len(found) > 1 else []


def _by_name(free: list[Cells], columns: list[Cells]) -> list[Cells]:
    """The columns with the surest kind of name, the likeliest first."""
    spelled = {cells: names.plain(cells.name) for cells in free}
    # Beside x, y is a coordinate, unless nothing else could be the label.
    is_coordinate = "x" in spelled.values() and spelled.get(columns[-1]) != "y"
    found = [
        cells
        for tier in names.LABEL_NAMES
        for cells in reversed(free)
        if spelled[cells] in tier and not (spelled[cells] == "y" and is_coordinate)
    ]
    if sure := [cells for cells in found if spelled[cells] in _SURE_NAMES]:
        return sure
    if found and spelled[found[0]] in ("class", "classes") and found[0] is not columns[-1]:
        found.sort(key=lambda c: not names.is_outcome(c.name))  # A seat, beside `survived`.
    return found


def _rivals_of_name(named: Cells, candidates: list[Cells]) -> list[Cells]:
    """A name that features have too leaves doubt, if the last column also sounds like a label."""
    if names.plain(named.name) in _SURE_NAMES or not candidates or named.position == 0:
        return []
    return [last] if _name_rank(last := candidates[-1]) > 0 else []


def _trailing_tags(candidates: list[Cells], table: Table, hints: Hints) -> list[Cells]:
    """Several 0/1 columns at the end, after text or after declared numbers, are labels each."""
    tags = list(takewhile(_is_flag, reversed(candidates)))[::-1]
    before = candidates[: len(candidates) - len(tags)]
    if hints.task == "multilabel":
        return tags if 1 < len(tags) < len(table.names) else []
    if len(tags) < _FEWEST_TAGS or len(tags) == len(table.names) or table.matrix is not None:
        return []
    if not before:
        has_text = any(names.mentions_text(name) for name in table.names)
        return tags if has_text else []
    is_declared = all(cells.type is ColumnType.CATEGORY for cells in tags)
    return tags if is_declared and all(c.type is ColumnType.NUMBER for c in before) else []


def _by_look(candidates: list[Cells], columns: list[Cells], hints: Hints) -> list[Cells]:
    """The columns that might be the label, the likeliest first. Just one where it is plain."""
    stems = Counter(names.series_of(cells.name) for cells in candidates)
    series = {stem for stem, count in stems.items() if count > 1} - {None, "column"}
    outsiders = [cells for cells in candidates if names.series_of(cells.name) not in series]
    candidates = outsiders or candidates  # The last of pixel1, pixel2, ... is one more feature.
    first, last = candidates[0], candidates[-1]
    with_classes = [c for c in candidates if hints.task != "regression" and _has_classes(c)]
    named = [cells for cells in reversed(candidates) if _name_rank(cells) > 0]
    named.sort(key=lambda cells: (_name_rank(cells), cells.distinct == 2), reverse=True)
    if not named and not with_classes and not hints.task:
        is_alone = sum(cells.type is not ColumnType.IGNORED for cells in columns) < 2
        if not outsiders or (is_alone and last.table.matrix is None):
            return []
    if not outsiders and not hints.task and last not in with_classes:
        return with_classes[:1] if with_classes == [first] else []

    best = _likeliest(candidates, with_classes, named, hints)
    reading = last.table.reading
    if best is last and (reading.format == "arff" or _name_rank(last) > 1):
        return [best]
    if reading.header is False:  # With no names to go by, only the two ends are customary.
        is_rival = first in with_classes and first.distinct <= _MOST_LIKELY_CLASSES
        return [best, last, *[first] * is_rival]
    rivals = sorted(with_classes, key=lambda c: (-_name_rank(c), c.distinct, -c.position))
    plausible = {*named, *(cells for cells in rivals if _name_rank(cells) >= 0)}
    if plausible == {last}:
        return [best]
    others = [first, *rivals, *(cells for cells in candidates if names.is_quantity(cells.name))]
    return [best, *named, last, *(cells for cells in others if not names.is_period(cells.name))]


def _likeliest(
    candidates: list[Cells], with_classes: list[Cells], named: list[Cells], hints: Hints
) -> Cells:
    last = candidates[-1]
    plausible = [cells for cells in with_classes if _name_rank(cells) >= 0]
    if last in plausible:
        # A last column of yes and no is the label even beside one that is called `default`.
        outranked = named and _name_rank(named[0]) >= (3 if last.distinct == 2 else 2)
        return named[0] if outranked else last
    if named:
        return named[0]
    if hints.task != "regression" and (last in with_classes or not names.is_quantity(last.name)):
        categories = [cells for cells in plausible if cells.type is ColumnType.CATEGORY]
        if len(categories) == 1:
            return categories[0]
        is_unrivalled = last.table.reading.header is False or len(plausible) == 1
        if plausible and is_unrivalled and (plausible[0] is candidates[0] or last in with_classes):
            return plausible[0]
    return last


def _name_rank(cells: Cells) -> int:
    """How much the name suggests a label: from 3 (`final label`) to -1 (`country`, `age`)."""
    if names.mentions_label(cells.name):
        return 3
    if names.is_outcome(cells.name) and _has_classes(cells):
        return 2
    if names.is_likely_label(cells.name):
        return 1
    is_count = names.is_quantity(cells.name) and cells.type is ColumnType.NUMBER
    return -1 if names.is_trait(cells.name) or (is_count and cells.distinct > 2) else 0


def _is_partly_labelled(cells: Cells) -> bool:
    """Whether it looks like labelling that was begun: classes, and rows that wait for one."""
    empty = cells.strings.null_count
    rank = _name_rank(cells)
    return _has_classes(cells) and (empty > 0 if rank > 0 else rank == 0 and 2 * empty > len(cells))


def _has_classes(cells: Cells) -> bool:
    if cells.type is ColumnType.CATEGORY:
        return cells.distinct > 1
    known = cells.numbers.known
    if (known[:1000] % 1).any():
        return False
    return 1 < len(np.unique(known)) <= min(_MOST_LIKELY_CLASSES, max(2, len(known) // 2))


def _is_stray(cells: Cells) -> bool:
    """Whether the column holds only a remark or two, typed beside the table."""
    return len(cells) >= 10 and len(set(cells.sample)) == len(cells.sample) <= 3


def _is_flag(cells: Cells) -> bool:
    return bool(cells.sample) and set(cells.sample) <= {"0", "1"}
