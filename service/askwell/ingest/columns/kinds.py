"""Telling a column's type from its cells and its name."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.datasets.description import ColumnType
from askwell.ingest.columns import names, vectors
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.identifiers import ENOUGH_ROWS, is_identifier
from askwell.ingest.columns.spellings import NO, NO_NUMBER, YES, looks_like_date, without

IDENTIFIER = "it only identifies rows"
BOOKKEEPING = "it is the bookkeeping of the program that wrote the file"
TRAINING = frozenset({"train", "training", "pool"})
TESTING = frozenset({"test", "testing", "holdout"})
VALIDATION = frozenset({"val", "valid", "validation", "dev"})

_SEQUENCE = re.compile(r"[A-Z*.-]{4,}|(?i:[acgtun.-]{6,})|[A-Z]( [A-Z*-]){7,}")
_ANY_LETTERS = re.compile(r"[A-Za-z*.-]{12,}")


def infer(cells: Cells) -> tuple[ColumnType, str | None]:
    """The type, and for a column that is left out, the reason."""
    declared = cells.table.declared.get(cells.position)
    if declared is ColumnType.IGNORED:
        return declared, BOOKKEEPING
    if declared not in (None, ColumnType.CATEGORY, ColumnType.NUMBER):
        return declared, None
    if not cells.sample and not without(cells.strings, NO_NUMBER).is_valid().true_count:
        return ColumnType.IGNORED, "it is empty"
    name = names.plain(cells.name)
    if name in names.COST_NAMES:
        return ColumnType.COST, None
    if name in names.GROUP_NAMES and 2 < cells.distinct < len(cells):
        return ColumnType.GROUP, None
    if _is_split(cells):
        return ColumnType.SPLIT, None
    kind, note = _kind_of_values(cells, declared)
    if name in names.SUGGESTION_NAMES and _may_name_classes(cells, kind):
        return ColumnType.SUGGESTION, None
    return (ColumnType.IGNORED, IDENTIFIER) if is_identifier(cells, kind) else (kind, note)


def feature_type(cells: Cells) -> ColumnType:
    """The type of a column that the user wants among the features, whatever it looks like."""
    declared = cells.table.declared.get(cells.position)
    kind, reason = _kind_of_values(cells, declared)
    if reason or not cells.sample:
        cells.refuse(f"cannot be a feature: {reason or 'it is empty'}")
    return kind


def _kind_of_values(cells: Cells, declared: ColumnType | None) -> tuple[ColumnType, str | None]:
    if declared is ColumnType.CATEGORY:
        is_prose = cells.words_per_cell >= 6 and 2 * cells.distinct > len(cells)
        return ColumnType.TEXT if is_prose else declared, None
    if declared is ColumnType.NUMBER or _is_number(cells):
        return ColumnType.NUMBER, None
    if pa.types.is_binary(cells.raw.type) or pa.types.is_large_binary(cells.raw.type):
        return ColumnType.IGNORED, "it holds bytes"
    if sum(map(looks_like_date, cells.sample)) >= 0.75 * len(cells.sample) > 0:
        return ColumnType.DATE, None
    if vectors.are_vectors(cells.sample):
        return ColumnType.VECTOR, None
    return _kind_of_strings(cells)


def _may_name_classes(cells: Cells, kind: ColumnType) -> bool:
    is_whole = kind is ColumnType.NUMBER and not (cells.numbers.known % 1).any()
    return is_whole or kind is ColumnType.CATEGORY


def _is_split(cells: Cells) -> bool:
    is_flag = names.plain(cells.name) in names.SPLIT_FLAG_NAMES
    is_flag = is_flag and {cell.lower() for cell in cells.sample} <= YES | NO
    sides, one_side = (YES | NO, YES) if is_flag else (TRAINING | TESTING | VALIDATION, TRAINING)
    if not all(cell.lower() in sides for cell in cells.sample) or cells.strings.null_count:
        return False
    found = set(pc.utf8_lower(cells.strings.unique()).to_pylist())
    return found <= sides and bool(found & one_side) and bool(found - one_side)


def _is_number(cells: Cells) -> bool:
    if cells.is_typed_number:
        return True
    if cells.numeric_share < 0.5:
        return False
    found = cells.numbers
    unreadable, known = int(found.is_unreadable.sum()), len(found.known)
    if not unreadable or not known:
        return not unreadable
    spellings = pc.count_distinct(cells.strings.filter(found.is_unreadable)).as_py()
    if len(np.unique(found.known)) <= 10:
        # Among a few levels, such as 0, 1, 2 and 3+, a spelling that recurs is one more level.
        return unreadable == spellings and 3 * unreadable <= known
    return 10 * unreadable <= known or (spellings <= 3 and unreadable <= known)


def _kind_of_strings(cells: Cells) -> tuple[ColumnType, str | None]:
    present = len(cells) - cells.strings.null_count
    words = cells.words_per_cell
    is_varied = cells.distinct > present / 2
    if names.is_identifier(cells.name) and words < 4:
        return ColumnType.CATEGORY, None
    if (cells.distinct > 30 or is_varied) and (found := _kind_of_sequences(cells)):
        return found
    if names.mentions_text(cells.name) and (is_varied or words >= 2):
        return ColumnType.TEXT, None
    if words >= 6 or (words >= (2.5 if present < ENOUGH_ROWS else 1.5) and is_varied):
        return ColumnType.TEXT, None
    if words >= 3 and cells.distinct > 200:
        return ColumnType.TEXT, None
    return ColumnType.CATEGORY, None


def _kind_of_sequences(cells: Cells) -> tuple[ColumnType, str | None] | None:
    is_named = names.mentions_sequence(cells.name)
    is_plain = all(
        _SEQUENCE.fullmatch(cell) or (is_named and re.fullmatch("[A-Z]+", cell))
        for cell in cells.sample
    )
    if not is_plain and not all(map(_ANY_LETTERS.fullmatch, cells.sample)):
        return None
    lengths = pc.binary_length(without(cells.strings, NO_NUMBER)).fill_null(0).to_numpy()
    present = lengths[lengths > 0]
    usual = np.bincount(present).argmax()
    if (present == usual).all():
        return (ColumnType.SEQUENCE, None) if len(cells) >= ENOUGH_ROWS or usual >= 8 else None
    if is_plain and np.median(present) >= (8 if is_named else 15):
        other = cells.example((lengths > 0) & (lengths != usual))
        return ColumnType.IGNORED, f"its sequences differ in length, such as {other}; pad with -"
    return None
