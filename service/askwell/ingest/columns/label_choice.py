"""Which column is the label, when nobody says."""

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


def choose_labels(table: Table, columns: list[Cells], hints: Hints) -> list[Cells]:
    """Names decide first, then the look of the columns, then the custom that the label is last."""
    if table.reading.format == "npz":
        return []
    free = [cells for cells in columns if cells.hint in (None, "category", "number")]
    if named := _by_name(free, columns):
        return named
    if len(table.names) < 2:
        return []
    candidates = [c for c in free if c.type in (ColumnType.NUMBER, ColumnType.CATEGORY)]
    candidates = [cells for cells in candidates if not _is_stray(cells)] or candidates
    if hints.task == "regression":
        candidates = [cells for cells in candidates if cells.numeric_share > 0.5]
    others = [c for c in columns if c.type is not ColumnType.IGNORED or c.note]
    if not candidates or len(others) + (table.matrix is not None) < 2:
        return []
    chosen = _trailing_tags(candidates, table, hints) or _by_look(candidates, columns, hints)
    if chosen:
        rest = f"and the {len(chosen) - 1} after it were" if chosen[1:] else "was"
        chosen[0].warn(f"{rest} taken for the label. Give `label` to name another, or `none`.")
    return chosen


def _by_name(free: list[Cells], columns: list[Cells]) -> list[Cells]:
    spelled = {cells: names.plain(cells.name) for cells in free}
    # Beside x, y is a coordinate, unless nothing else could be the label.
    is_coordinate = "x" in spelled.values() and spelled.get(columns[-1]) != "y"
    for tier in names.LABEL_NAMES:
        found = [
            c for c in free if spelled[c] in tier and not (spelled[c] == "y" and is_coordinate)
        ]
        if found:
            chosen = min(reversed(found), key=lambda cells: spelled[cells] in ("class", "classes"))
            if rivals := [cells for cells in found if cells is not chosen]:
                chosen.warn(f"is the label, not {rivals[0].name!r}. Give `label` to change that.")
            return [chosen]
    numbered = [
        c for c in free if names.plain(names.series_of(c.name) or "") in ("label", "target")
    ]
    return numbered if len(numbered) > 1 else []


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
    last = candidates[-1]
    stems = Counter(names.series_of(cells.name) for cells in candidates)
    series = {stem for stem, count in stems.items() if count > 1} - {None, "column"}
    outsiders = [cells for cells in candidates if names.series_of(cells.name) not in series]
    if outsiders:  # The last of pixel1, pixel2, ... is one more feature.
        candidates, last = outsiders, outsiders[-1]
    if _has_classes(last) and hints.task != "regression":
        return [last]
    for cells in reversed(candidates):
        if names.mentions_label(cells.name) or names.plain(cells.name) in names.LIKELY_LABEL_NAMES:
            return [cells]
    if hints.task != "regression" and not names.is_quantity(last.name):
        with_classes = [cells for cells in candidates if _has_classes(cells)]
        categories = [cells for cells in with_classes if cells.type is ColumnType.CATEGORY]
        if len(categories) == 1:
            return categories
        is_unrivalled = last.table.reading.header is False or len(with_classes) == 1
        if with_classes[:1] == candidates[:1] and is_unrivalled:
            return with_classes[:1]
    is_alone = sum(cells.type is not ColumnType.IGNORED for cells in columns) < 2
    if not hints.task and (not outsiders or (is_alone and last.table.matrix is None)):
        return []
    return [last]


def _has_classes(cells: Cells) -> bool:
    if cells.type is ColumnType.CATEGORY:
        return cells.distinct > 1
    known = cells.numbers.known
    if (known[:1000] % 1).any():
        return False
    return 1 < len(np.unique(known)) <= min(_MOST_LIKELY_CLASSES, max(2, len(known) // 2))


def _is_stray(cells: Cells) -> bool:
    """A remark or two beside the table."""
    return len(cells) >= 10 and len(set(cells.sample)) == len(cells.sample) <= 3


def _is_flag(cells: Cells) -> bool:
    return bool(cells.sample) and set(cells.sample) <= {"0", "1"}
