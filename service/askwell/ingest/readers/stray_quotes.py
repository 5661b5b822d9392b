"""Detecting stray quotes in a CSV, two of which silently merge all the rows between them."""

from functools import cache

import numpy as np
import pyarrow.compute as pc

from askwell.ingest.readers.grid import Grid, is_value


def swallowed_lines(grid: Grid, delimiter: str) -> tuple[int, int] | None:
    """The first row whose cell holds whole lines of the table, and how many lines it took in."""
    grid = [column for column in grid if column.null_count < len(column)]

    @cache
    def values_of(at: int) -> set[str]:
        return set(grid[at].unique().to_pylist())

    for at, column in enumerate(grid):
        has_lines = pc.match_substring(column, "\n").fill_null(False)
        if not pc.any(has_lines).as_py():
            continue
        # Only the cell's own lines can supply the delimiters that each further row needs.
        texts = column.filter(has_lines)
        breaks, marks = (pc.count_substring(texts, mark).to_numpy() for mark in ("\n", delimiter))
        # A quote that closes in a later column than it opened leaves the row that much short.
        spare = marks - breaks * (len(grid) - 1)
        fits = (spare >= 0) & (spare < len(grid) - at)
        for row, short in zip(np.flatnonzero(has_lines)[fits].tolist(), spare[fits], strict=True):
            cells = [other[row].as_py() or "" for other in grid]
            if any(cells[len(grid) - short :]):
                continue
            joined = delimiter.join(cells[: len(grid) - short])
            lines = [line.split(delimiter) for line in joined.split("\n")]
            if all(len(line) == len(grid) for line in lines) and any(
                all(
                    line[other] in values_of(other) or (is_value(line[other]) and is_value(own))
                    for line in lines
                )
                for other, own in enumerate(cells)
                if other != at and (own or short)
            ):
                return row, len(lines) - 1
    return None
