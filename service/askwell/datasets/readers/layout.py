"""Finding the table in a grid of cells: titles above it, its header, and totals below it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.core.arrays import Indices, Mask
from askwell.datasets.columns import names
from askwell.datasets.columns.spellings import is_missing, looks_like_date, looks_numeric
from askwell.datasets.description import Reading
from askwell.datasets.hints import Hints
from askwell.datasets.table import Table
from askwell.errors import InvalidInput

Row: TypeAlias = Sequence[str]

_HEAD_ROWS = 200
_MOST_TITLES = 40
_MOST_FOOTERS = 5
_REMARK = re.compile(r"#(\W|$)|```|//|sep=")
_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|average|mean|合計|合计|итого):?")


def find_table(
    grid: list[pa.ChunkedArray],
    number_of: Callable[[int], int],
    unit: str,
    hints: Hints,
    reading: Reading,
) -> Table:
    """`grid` has a column of text for each of the file's; `number_of` gives a row's line."""
    rows = np.flatnonzero(_has_content(grid))
    if not len(rows):
        raise InvalidInput.at("file", "the file has no data rows")
    warnings = []

    def place(row: int) -> str:
        return f"{unit} {number_of(int(row))}"

    head = _cells(grid, rows[:_HEAD_ROWS])
    start = 0 if hints.skip is not None else _first_table_row(head, hints)
    if start:
        warnings.append(
            f"The table starts at {place(rows[start])}; what stands above it was left out. "
            "Give `skip` to change that."
        )
    first_row = int(rows[start])
    reading.skip = number_of(first_row) - 1
    first, body, rows = head[start], head[start + 1 :], rows[start:]
    reading.header = _is_header(first, body, hints) if hints.header is None else hints.header
    if reading.header:
        rows = rows[1:]
        if len(body) > 2 and _holds_units(body[0], body[1:]):
            warnings.append(f"The units in {place(rows[0])} were left out.")
            rows = rows[1:]
        is_repeat = _repeats(grid, first_row)[rows]
        if is_repeat.any():
            warnings.append(f"The header comes again in {place(rows[is_repeat][0])}; left out.")
            rows = rows[~is_repeat]
    if footers := _count_footers(_cells(grid, rows[-_HEAD_ROWS:])):
        warnings.append(f"The totals or notes from {place(rows[-footers])} on were left out.")
        rows = rows[:-footers]

    header = first if reading.header else [""] * len(grid)
    columns = [_taken(column, rows) for column in grid]
    kept = [at for at, column in enumerate(columns) if header[at] or not _is_blank(column)]
    table = Table(
        [header[at] for at in kept],
        [columns[at] for at in kept],
        reading,
        lambda row: place(rows[row]),
        warnings=warnings,
    )
    if len(rows):
        _check_widths(table, grid[kept[-1]][first_row].as_py() if reading.header else "")
    return table


def _check_widths(table: Table, last_name: str | None) -> None:
    """Refuse a row with more fields than the table has, and warn of rows with fewer.

    `last_name` is None if the header has no field, not even an empty one, over the last column.
    """
    last = table.column(len(table.names) - 1)
    if last_name is None or (not last_name and 2 * last.null_count >= len(last)):
        place = table.place(int(np.argmax(_has_content([last]))))
        raise InvalidInput.at(
            "file",
            f"{place} has more fields than the {'header' if table.reading.header else 'others'}; "
            "put quote marks around a value that holds the delimiter, or give another `delimiter`",
        )
    if last.null_count:
        place = table.place(int(np.argmax(last.is_null())))
        table.warnings.append(
            f"Rows with too few fields: {last.null_count:,}, first in {place}. The rest is missing."
        )


def _first_table_row(head: list[Row], hints: Hints) -> int:
    filled = [sum(map(bool, row)) for row in head]
    width = sum(sum(map(bool, column)) > 1 for column in zip(*head, strict=True))
    start = 0
    while start + 1 < len(head) and _REMARK.match(head[start][0]) and filled[start] < max(width, 2):
        start += 1
    candidates = range(start, min(len(head) - 1, _MOST_TITLES))
    # The index column that pandas and R write has no name.
    full = next((at for at in candidates if filled[at] + _lacks_corner(head[at]) >= width), start)
    if full > start and _header_evidence(head[full], head[full + 1 :], hints) > 0:
        return full
    # Over a table without a header, only a lone phrase above numbers is surely a title.
    while start < full and filled[start] == 1 and _header_evidence(head[start], head[full:], hints):
        if width < 3 or " " not in head[start][0]:
            break
        start += 1
    return start


def _lacks_corner(row: Row) -> bool:
    return not row[0] and bool(row[1:2] and row[1]) and sum(map(bool, row)) > 1


def _is_header(first: Row, body: list[Row], hints: Hints) -> bool:
    evidence = _header_evidence(first, body, hints)
    if evidence:
        return evidence > 0
    filled = [cell for cell in first if cell]
    is_phrase = len(filled) == 1 and (" " in filled[0] or len(filled[0].encode()) > 24)
    return not is_phrase and not any(map(_is_value, filled))


def _header_evidence(first: Row, body: list[Row], hints: Hints) -> int:
    """Positive if a row names the columns below it, and negative if it is one more like them."""
    evidence = 0
    hinted = {name.casefold() for name in hints.column_names}
    for name, *cells in zip(first, *body, strict=True):
        values = _known(cells)
        if is_missing(name):
            continue
        if _is_value(name):
            # A whole number over fractions may be a year or a wavelength.
            evidence -= not (name.isdecimal() and values and all("." in cell for cell in values))
        elif _are_values(values):
            return len(first)
        elif name in values:
            evidence -= 2
        elif name.casefold() in hinted or names.is_familiar(name):
            evidence += 2
        elif len(values) >= 2 * len(set(values)) > 0:
            evidence += 1
        elif name.count(" ") >= 4 or (name[-1] in ".!。" and " " in name):
            evidence -= 2
    return 1 if evidence < 0 and _numbers_the_columns(first, body) else evidence


def _numbers_the_columns(first: Row, body: list[Row]) -> bool:
    """Whether a row counts 0, 1, 2 as pandas names columns, or counts years over other data."""
    numbers = [int(cell) for cell in first if cell.isdecimal() and len(cell) < 6]
    if len(numbers) < 3 or len(numbers) < sum(map(bool, first)) - 2:
        return False
    has_fractions = any("." in cell for row in body[:5] for cell in row)
    counts = all(after == before + 1 for before, after in pairwise(numbers))
    return counts and (has_fractions or len(numbers) > 5)


def _holds_units(row: Row, body: list[Row]) -> bool:
    units = others = 0
    for cell, *cells in zip(row, *body, strict=True):
        values = _known(cells)
        if _is_value(cell) or cell in values or len(cell) > 20:
            return False
        if not is_missing(cell):
            is_unit = _are_values(values)
            units, others = units + is_unit, others + (not is_unit)
    return units > others or set(row) <= {"", "-"}


def _count_footers(tail: list[Row]) -> int:
    count = 0
    while count < min(_MOST_FOOTERS, len(tail) - 2):
        if not _is_footer(tail[-1 - count], tail[: -1 - count]):
            break
        count += 1
    return count


def _is_footer(row: Row, above: list[Row]) -> bool:
    at, text = next((at, cell) for at, cell in enumerate(row) if cell)
    column = _known([other[at] for other in above])
    others = [cell for cell in row[at + 1 :] if cell]
    if text in column or _is_value(text) or is_missing(text):
        return False
    if _TOTAL.fullmatch(text):
        is_like_data = len(others) >= sum(map(bool, above[-1])) - 1 and not _are_values(column)
        return (
            bool(others) and all(map(_is_value, others)) and not (is_like_data and not others[1:])
        )
    return not others and (text == "```" or (_are_values(column) and sum(map(bool, above[0])) > 1))


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell) or bool(re.match(r"\[\s*-?\d", cell))


def _are_values(cells: Sequence[str]) -> bool:
    """Whether these are numbers or dates, which no column's name looks like."""
    some = cells[:: max(1, len(cells) // 10)]
    return bool(some) and sum(map(_is_value, some)) >= 0.75 * len(some)


def _known(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if not is_missing(cell)]


def _cells(grid: list[pa.ChunkedArray], rows: Indices) -> list[Row]:
    columns = [_taken(column, rows).to_pylist() for column in grid]
    return [[(cell or "").strip() for cell in row] for row in zip(*columns, strict=True)]


def _taken(column: pa.ChunkedArray, rows: Indices) -> pa.ChunkedArray:
    if not len(rows):
        return column[:0]
    span = column[rows[0] : rows[-1] + 1]
    if len(span) == len(rows):
        return span
    is_taken = np.zeros(len(span), bool)
    is_taken[rows - rows[0]] = True
    return span.filter(is_taken)


def _has_content(grid: list[pa.ChunkedArray]) -> Mask:
    found = np.zeros(len(grid[0]), bool)
    for column in grid:
        if found.all():
            break
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column)).fill_null(0)
        found |= lengths.to_numpy() > 0
    return found


def _is_blank(column: pa.ChunkedArray) -> bool:
    return not (_has_content([column[:_HEAD_ROWS]]).any() or _has_content([column]).any())


def _repeats(grid: list[pa.ChunkedArray], row: int) -> Mask:
    """The rows that equal one row, as when files were joined with their headers."""
    is_same = np.full(len(grid[0]), sum(column[row].is_valid for column in grid) > 1)
    for column in grid:
        if is_same.sum() > 1 and column[row].is_valid:
            is_same &= pc.equal(column, column[row]).fill_null(False).to_numpy()
    return is_same
