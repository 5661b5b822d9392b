"""Telling columns that only identify rows, from which a learner could only memorize."""

import numpy as np

from askwell.datasets.description import ColumnType
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.table import default_name
from askwell.numerics.arrays import Floats

ENOUGH_ROWS = 10
"""With fewer, that all values differ says nothing."""


def is_identifier(cells: Cells, kind: ColumnType) -> bool:
    """Whether a column of this type has about one value a row, and measures nothing."""
    if kind is ColumnType.NUMBER:
        return _is_serial_number(cells)
    if kind is not ColumnType.CATEGORY:
        return False
    present = len(cells) - cells.strings.null_count
    if cells.distinct >= 0.9 * present:
        return present >= ENOUGH_ROWS or names.is_identifier(cells.name)
    return cells.distinct >= max(0.75 * len(cells), 3 * ENOUGH_ROWS)


def _is_serial_number(cells: Cells) -> bool:
    if names.is_frame_index(cells.name):
        return True
    values = cells.numbers.known
    if len(values) < 2 or (values[:1000] % 1).any() or (values % 1).any():
        return False
    is_unnamed = cells.position == 0 and cells.name == default_name(0)
    has_header = cells.table.reading.header
    if is_unnamed and has_header and np.mean(np.diff(values) == 1) >= 0.9:
        return True  # The index of frames that were joined starts again with each.
    if values.max() - values.min() + 1 < 0.9 * len(values):
        return False
    distinct = np.unique(values)
    if len(distinct) < 0.9 * len(values):
        return False
    if names.is_identifier(cells.name) or (is_unnamed and has_header):
        return True
    if len(values) < 2 * ENOUGH_ROWS or names.is_variable(cells.name):
        return False
    if names.may_be_identifier(cells.name) or (is_unnamed and np.median(values) >= 100_000):
        return True
    is_measure = names.is_quantity(cells.name) or names.is_period(cells.name)
    return not is_measure and _is_counter(values, distinct)


def _is_counter(values: Floats, distinct: Floats) -> bool:
    """Measurements that fill half of their range would repeat somewhere; a counter never does."""
    return len(distinct) == len(values) and distinct[-1] - distinct[0] < 2 * len(values)
