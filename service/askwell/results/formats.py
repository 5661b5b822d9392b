"""Writing a table a batch at a time."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet
from pydantic_core import to_json

from askwell.datasets.formulas import escaped
from askwell.errors import TooLarge
from askwell.temporary import temporary_folder

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_LONGEST_EXACT_INTEGER = 10**15


def encode(schema: pa.Schema, batches: Iterable[pa.Table], file_format: str) -> Iterator[bytes]:
    """A table as `csv`, `xlsx`, `parquet` or `json`. Text stays text in a spreadsheet."""
    if file_format == "xlsx":
        return iter([_workbook(schema, batches)])
    return _json_array(batches) if file_format == "json" else _stream(schema, batches, file_format)


def joined(own: pa.Table, original: pa.Table | None) -> pa.Table:
    """`own`, then the file's cells for each `row`. A taken name gets `original_` before it."""
    if original is None:
        return own
    names = list(own.column_names)
    for name in original.column_names:
        unique = name
        while unique in names or (unique != name and unique in original.column_names):
            unique = f"original_{unique}"
        names.append(unique)
    return pa.table([*own.columns, *original.take(own["row"]).columns], names=names)


def _stream(schema: pa.Schema, batches: Iterable[pa.Table], file_format: str) -> Iterator[bytes]:
    sink, open_writer = _Drain(), parquet.ParquetWriter
    if file_format == "csv":
        schema, batches = _for_csv(schema.empty_table()).schema, map(_for_csv, batches)
        open_writer = csv.CSVWriter
    with open_writer(sink, schema) as writer:
        for batch in batches:
            writer.write_table(batch)
            yield sink.drain()
    yield sink.drain()


def _workbook(schema: pa.Schema, batches: Iterable[pa.Table]) -> bytes:
    """One sheet. Excel keeps only the first 32,767 characters of a cell."""
    from xlsxwriter import Workbook

    file, line = BytesIO(), 1
    with temporary_folder() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        with Workbook(file, options) as book:
            sheet = book.add_worksheet()
            # The text format also keeps what is typed into an empty cell, such as +ve, as text.
            as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
            sheet.freeze_panes(1, 0)
            for at, column in enumerate(schema.empty_table().columns):
                is_text = _flat(column).type == pa.string()
                sheet.set_column(at, at, 24 if is_text else 12, as_text if is_text else None)
                sheet.write_string(0, at, schema.names[at], bold)
            for batch in batches:
                if line + len(batch) > _SHEET_ROWS or len(schema) > _SHEET_COLUMNS:
                    limit = f"{_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
                    raise TooLarge(f"a sheet holds at most {limit}; choose csv or parquet")
                for cells in zip(*(_flat(one).to_pylist() for one in batch.columns), strict=True):
                    for at, cell in enumerate(cells):
                        _write_cell(sheet, line, at, cell)
                    line += 1
    return file.getvalue()


def _write_cell(sheet: Any, line: int, at: int, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(line, at, cell)
    elif isinstance(cell, int | float) and abs(cell) < _LONGEST_EXACT_INTEGER:
        sheet.write_number(line, at, cell)
    elif cell is not None and cell == cell:
        sheet.write_string(line, at, str(cell))


def _json_array(batches: Iterable[pa.Table]) -> Iterator[bytes]:
    opening = b"["
    for batch in batches:
        if len(batch):
            yield opening + _json(batch.to_pylist())[1:-1]
            opening = b","
    yield b"[]" if opening == b"[" else b"]"


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64")


def _for_csv(table: pa.Table) -> pa.Table:
    names = escaped(pa.chunked_array([table.column_names], pa.string()))
    return pa.table([escaped(_flat(one)) for one in table.columns], names.to_pylist())


def _flat(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text of any kind as plain strings, and lists, objects and bytes as JSON."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _flat(column.cast(kind.value_type))
    if kind in (pa.large_string(), pa.string_view()):
        return column.cast(pa.string())
    if pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType):
        cells = [None if cell is None else _json(cell) for cell in column.to_pylist()]
        return pa.chunked_array([cells], pa.string())
    return column


class _Drain(BytesIO):
    """Hands over what was written, and forgets it."""

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
