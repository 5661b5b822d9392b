"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from askwell.datasets.description import Reading
from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.readers.layout import find_table
from askwell.ingest.readers.unpacking import DAMAGE
from askwell.ingest.table import Table, check_size, check_unpacked
from askwell.settings import Settings
from askwell.validation import choices, quoted, quoted_list

_ROWS_AT_ONCE = 10_000
_BYTES_A_CELL = 32
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]*[^/]><')


def read(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read one sheet of a workbook into a `Table`."""
    try:
        _check_extent(path, settings)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet = _chosen_sheet(book, hints.sheet)
            others = [name for name in book.sheet_names if name != sheet.name]
    except (CalamineError, *DAMAGE) as error:
        message = f"the file is neither a workbook nor an archive of one table ({error})"
        raise InvalidInput.at("file", message) from None
    if sheet.end is None:
        raise InvalidInput.at("file", f"the sheet {quoted(sheet.name)} is empty")
    check_size(0, sheet.width, settings)

    skip = hints.skip or 0
    rows = islice(_rows(sheet), skip, None)
    chunks: list[list[pa.Array]] = [[] for _ in range(sheet.width)]
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(map(_spelled, cells), pa.string()))
    grid = [pa.chunked_array(column, pa.string()) for column in chunks]
    reading = Reading(format="xlsx", sheet=sheet.name)
    table = find_table(grid, lambda row: row + skip + 1, "sheet row", hints, reading)
    if others and hints.sheet is None:
        table.warnings.append(
            f"The sheet {quoted(sheet.name)} was read. "
            f"Give `sheet` for another: {quoted_list(others, 10)}."
        )
    return table


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows belongs to each of them."""
    merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            merged[top].append((left - (sheet.start or (0, 0))[1], bottom))
    running: dict[int, tuple[Any, int]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        for column, (value, bottom) in running.items():
            if number <= bottom:
                row[column] = value
        for column, bottom in merged.get(number, ()):
            if 0 <= column < len(row):
                running[column] = row[column], bottom
        yield row


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _chosen_sheet(book: CalamineWorkbook, given: str | None) -> CalamineSheet:
    names = book.sheet_names
    if given is not None:
        by_position = {str(at): name for at, name in enumerate(names)}
        if (name := given if given in names else by_position.get(given)) is None:
            raise InvalidInput.at("sheet", f"no sheet {quoted(given)}; {choices(given, names)}")
        return _sheet(book, name)
    visible = [
        entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible
    ]
    largest = None
    for name in visible or names:
        sheet = _sheet(book, name)
        if sheet.width > 1 and sheet.height > 10:
            return sheet
        if largest is None or sheet.width * sheet.height > largest.width * largest.height:
            largest = sheet
    if largest is None:
        raise InvalidInput.at("file", "the workbook has no sheets")
    return largest


def _check_extent(path: Path, settings: Settings) -> None:
    """The library holds the whole rectangle around a sheet's cells, however few they are."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            width = height = 0
            with archive.open(name) as sheet:
                for block in iter(partial(sheet.read, 2**22), b""):
                    if cells := _FILLED_CELL.findall(block):
                        letters, numbers = map(set, zip(*cells, strict=True))
                        width = max(width, *map(_column_number, letters))
                        height = max(height, *map(int, numbers))
            check_unpacked(_BYTES_A_CELL * width * height, settings)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _spelled(cell: object) -> str:
    """A cell as the sheet shows it by default."""
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e16:
            return str(int(cell))
        text = repr(cell)
        # Beside text cells with decimal commas, 1.234 would pass for a number of thousands.
        return f"{text}0" if text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
