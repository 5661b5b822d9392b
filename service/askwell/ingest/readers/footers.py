"""Totals and notes, which stand below a table but are not its rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.ingest.columns import numbers
from askwell.ingest.columns.spellings import is_missing, looks_numeric
from askwell.ingest.readers.grid import Grid, Row, are_values, cells_of, is_value, known, taken
from askwell.numerics.arrays import Indices, Mask

_TAIL_ROWS = 200
_MOST_FOOTERS = 8
_FEWEST_SUMMED = 5
_TOTAL = re.compile(
    r"(?i)((grand |sub)?totals?|total général|totale|sum|summe|gesamt(ergebnis)?|average|mean"
    r"|合計|合计|总计|総計|итого):?"
)
_STATISTIC = re.compile(r"(?i)(sd|st\.? ?dev|std|median|min(imum)?|max(imum)?|count|n)[.:]?")
_SUBTOTAL = r"(?i)^(sub-?total|zwischensumme|小計|小计).{0,40}$"
_NOTE = re.compile(r"```|\(\d+ rows?( affected)?\)|\d+ rows? (in set|selected).*|Source: .*")


def count_footers(grid: Grid, rows: Indices) -> int:
    """How many of the last `rows` are totals or notes."""
    tail = cells_of(grid, rows[-_TAIL_ROWS:])
    found = 0
    for count in range(1, min(_MOST_FOOTERS, len(tail) - 2) + 1):
        row, above = tail[-count], tail[:-count]
        if _is_footer(row, above) or _sums_up(row, grid, rows[:-count]):
            found = count
        elif not _STATISTIC.fullmatch(next(filter(None, row))):
            break  # Max may be somebody's name, so it counts only below a total.
    return found


def subtotals(grid: Grid, rows: Indices) -> Mask:
    """Rows that are called so, or `north Total` below the rows of `north` as Excel has it."""
    found = np.zeros(len(rows), bool)
    for column in (taken(column, rows).fill_null("") for column in grid[:2]):
        found |= np.asarray(pc.match_substring_regex(column, _SUBTOTAL))
        totals = pc.binary_join_element_wise(column[:-1], "Total", " ")
        found[1:] |= np.asarray(pc.equal(column[1:], totals))
    # More would be a value of the column.
    return found if 2 * found.sum() < len(rows) else np.zeros_like(found)


def _is_footer(row: Row, above: list[Row]) -> bool:
    (at, text), *others = ((at, cell) for at, cell in enumerate(row) if cell)
    column = known([other[at] for other in above])
    if text in column or is_value(text) or is_missing(text):
        return False
    width = sum(map(bool, above[0]))
    if not others:
        is_out_of_place = are_values(column) or (
            width > 2 and " " in text and len(column) >= 2 * len(set(column)) > 0
        )
        return text == "```" or (width > 1 and (is_out_of_place or bool(_NOTE.fullmatch(text))))
    if not _TOTAL.fullmatch(text) or not all(is_value(cell) for _, cell in others):
        return False
    # In a table of words and their labels, "total" may be one more word.
    at, cell = others[0]
    return width > 2 or are_values(column) or all(other[at] != cell for other in above)


def _sums_up(row: Row, grid: Grid, above: Indices) -> bool:
    """Whether each of a row's numbers is the sum of its column, whatever the row is called."""
    figures = [at for at, cell in enumerate(row) if looks_numeric(cell)]
    has_more = len(figures) > 1 or sum(map(bool, row)) == 1
    if len(above) < _FEWEST_SUMMED or not figures or not has_more:
        return False
    for at in figures:
        cells = pa.chunked_array([*taken(grid[at], above).chunks, [row[at]]], pa.string())
        strings = pc.utf8_trim_whitespace(cells.cast(pa.large_string()).combine_chunks())
        values = numbers.read(strings, None, is_given=False).values
        parts, whole = values[:-1], values[-1]
        if whole in parts or not np.isclose(np.nansum(parts), whole, rtol=1e-4):
            return False
    return True
