"""Finding the table in a grid of cells: titles above it, its header, and totals below it."""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.datasets.description import Reading
from askwell.errors import InvalidInput
from askwell.ingest.columns import names
from askwell.ingest.columns.spellings import is_missing
from askwell.ingest.hints import Hints
from askwell.ingest.readers.footers import count_footers, subtotals
from askwell.ingest.readers.grid import Grid, Row, are_values, cells_of, is_value, known, taken
from askwell.ingest.table import Table
from askwell.numerics.arrays import Indices, Mask

_HEAD_ROWS = 200
_MOST_TITLES = 40
_MOST_SUBHEADERS = 2
_REMARK = re.compile(r"#(\W|$)|```|//|sep=")
_RULE = re.compile(r"[-+=:]*---[-+=:]*")


def find_table(
    grid: Grid,
    number_of: Callable[[int], int],
    unit: str,
    hints: Hints,
    reading: Reading,
) -> Table:
    """Cut titles, header and totals from a grid of text. `number_of` gives a row's line."""
    rows = np.flatnonzero(_has_content(grid))
    if not len(rows):
        raise InvalidInput.at("file", "the file has no data rows")
    warnings = []

    def place(row: int) -> str:
        return f"{unit} {number_of(int(row))}"

    rows = _without_rules(grid, rows)
    head = cells_of(grid, rows[:_HEAD_ROWS])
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
        for at in range(min(_MOST_SUBHEADERS, len(body) - 2)):
            if not _describes_columns(body[at], body[at + 1 :]):
                break
            warnings.append(f"The units or descriptions in {place(rows[0])} were left out.")
            rows = rows[1:]
        is_repeat = _repeats(grid, first_row)[rows]
        if is_repeat.any():
            warnings.append(f"The header comes again in {place(rows[is_repeat][0])}; left out.")
            rows = rows[~is_repeat]
    if footers := count_footers(grid, rows):
        warnings.append(f"The totals or notes from {place(rows[-footers])} on were left out.")
        rows = rows[:-footers]
        if (is_subtotal := subtotals(grid, rows)).any():
            count, where = is_subtotal.sum(), place(rows[is_subtotal][0])
            warnings.append(f"Subtotals were left out: {count:,}, first in {where}.")
            rows = rows[~is_subtotal]

    header = first if reading.header else [""] * len(grid)
    columns = [taken(column, rows) for column in grid]
    kept = [at for at, column in enumerate(columns) if header[at] or not _is_blank(column)]
    last_name = grid[kept[-1]][first_row].as_py() if kept and reading.header else ""
    if last_name is None and _has_row_names(header, columns, kept[-1], reading):
        header, last_name = ["", *header], header[kept[-1] - 1]
        warnings.append("The header is one field short, so the first column names the rows.")
    table = Table(
        [header[at] for at in kept],
        [columns[at] for at in kept],
        reading,
        lambda row: place(rows[row]),
        warnings=warnings,
    )
    if len(rows):
        _check_widths(table, last_name)
    return table


def _without_rules(grid: Grid, rows: Indices) -> Indices:
    """Drop the `-----` rows that database consoles and Markdown draw around a table."""
    edges = np.union1d(rows[:3], rows[-2:])
    is_rule = [bool(_RULE.fullmatch("".join(row))) for row in cells_of(grid, edges)]
    return rows if all(is_rule) else rows[~np.isin(rows, edges[is_rule])]


def _has_row_names(header: Row, columns: Grid, last: int, reading: Reading) -> bool:
    """Whether the first column names the rows and has no header, as R's `write.table` does."""
    if not all(header[:last]) or columns[last].null_count:
        return False
    if reading.delimiter == ",":  # An unquoted comma in every row looks much the same.
        return bool(columns[0].to_pylist() == [str(at + 1) for at in range(len(columns[0]))])
    return bool(pc.count_distinct(columns[0]).as_py() == len(columns[0]))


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
    return not is_phrase and not any(map(is_value, filled))


def _header_evidence(first: Row, body: list[Row], hints: Hints) -> int:
    """Positive if a row names the columns below it, and negative if it is one more like them."""
    evidence = 0
    hinted = {name.casefold() for name in hints.column_names}
    for name, *cells in zip(first, *body, strict=True):
        values = known(cells)
        if is_missing(name):
            continue
        if is_value(name):
            # A whole number over fractions may be a year or a wavelength.
            evidence -= not (name.isdecimal() and values and all("." in cell for cell in values))
        elif are_values(values):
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
    if len(numbers) < 2 or len(numbers) < sum(map(bool, first)) - 2:
        return False
    if any(after != before + 1 for before, after in pairwise(numbers)):
        return False
    has_fractions = any("." in cell for row in body[:5] for cell in row)
    if len(numbers) > 5 or (len(numbers) > 2 and has_fractions):
        return True
    return numbers[0] == 0 and any(
        name.isdecimal() and name not in cells and (numbers[3:] or not are_values(known(cells)))
        for name, *cells in zip(first, *body, strict=True)
        if known(cells)
    )


def _describes_columns(row: Row, body: list[Row]) -> bool:
    """Whether a row has words over the columns of numbers, as units and survey questions do."""
    over_numbers = others = 0
    for cell, *cells in zip(row, *body, strict=True):
        values = known(cells)
        if is_value(cell) or cell in values:
            return False
        if not is_missing(cell):
            is_over = are_values(values)
            over_numbers, others = over_numbers + is_over, others + (not is_over)
    is_brief = max(map(len, row)) <= 20
    return over_numbers > 1 or (is_brief and over_numbers > others) or set(row) <= {"", "-"}


def _has_content(grid: Grid) -> Mask:
    found = np.zeros(len(grid[0]), bool)
    for column in grid:
        if found.all():
            break
        lengths = pc.binary_length(pc.utf8_trim_whitespace(column)).fill_null(0)
        found |= lengths.to_numpy() > 0
    return found


def _is_blank(column: pa.ChunkedArray) -> bool:
    return not (_has_content([column[:_HEAD_ROWS]]).any() or _has_content([column]).any())


def _repeats(grid: Grid, row: int) -> Mask:
    """The rows that equal one row, as when files were joined with their headers."""
    is_same = np.full(len(grid[0]), sum(column[row].is_valid for column in grid) > 1)
    for column in grid:
        if is_same.sum() > 1 and column[row].is_valid:
            is_same &= pc.equal(column, column[row]).fill_null(False).to_numpy()
    return is_same
