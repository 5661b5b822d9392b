"""A file's cells as text, before its titles, header and totals are known."""

import re
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from askwell.ingest.columns.spellings import is_missing, looks_like_date, looks_numeric
from askwell.numerics.arrays import Indices

Grid: TypeAlias = list[pa.ChunkedArray]
Row: TypeAlias = Sequence[str]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a vector."""
    return looks_numeric(cell) or looks_like_date(cell) or bool(re.match(r"\[\s*-?\d", cell))


def are_values(cells: Sequence[str]) -> bool:
    """Whether these are numbers or dates, which no column's name looks like."""
    some = cells[:: max(1, len(cells) // 10)]
    return bool(some) and sum(map(is_value, some)) >= 0.75 * len(some)


def known(cells: Sequence[str]) -> list[str]:
    """The cells that are not missing."""
    return [cell for cell in cells if not is_missing(cell)]


def cells_of(grid: Grid, rows: Indices) -> list[Row]:
    """The stripped cells of `rows`, row by row."""
    columns = [taken(column, rows).to_pylist() for column in grid]
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def taken(column: pa.ChunkedArray, rows: Indices) -> pa.ChunkedArray:
    """The cells in ascending `rows`, without a copy if they are neighbours."""
    if not len(rows):
        return column[:0]
    span = column[rows[0] : rows[-1] + 1]
    if len(span) == len(rows):
        return span
    is_taken = np.zeros(len(span), bool)
    is_taken[rows - rows[0]] = True
    return span.filter(is_taken)
