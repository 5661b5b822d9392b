"""Writing a table a batch at a time."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import pyarrow as pa
from pyarrow import compute, csv, parquet
from pydantic_core import to_json

_FORMULA = r"^([\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def encode(schema: pa.Schema, batches: Iterable[pa.Table], file_format: str) -> Iterator[bytes]:
    if file_format == "json":
        yield from _json_array(batches)
        return
    sink, open_writer = _Drain(), parquet.ParquetWriter
    if file_format == "csv":
        schema, batches = _for_csv(schema.empty_table()).schema, map(_for_csv, batches)
        open_writer = csv.CSVWriter
    with open_writer(sink, schema) as writer:
        for batch in batches:
            writer.write_table(batch)
            yield sink.drain()
    yield sink.drain()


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
    names = _safe_in_a_spreadsheet(pa.chunked_array([table.column_names], pa.string()))
    return pa.table(
        [_safe_in_a_spreadsheet(_flat(one)) for one in table.columns], names.to_pylist()
    )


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


def _safe_in_a_spreadsheet(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe keeps text from running as a formula. A label such as -1 needs none."""
    if column.type != pa.string():
        return column
    is_formula = compute.and_not(
        compute.match_substring_regex(column, _FORMULA),
        compute.match_substring_regex(column, _NUMBER),
    )
    return compute.if_else(is_formula, compute.binary_join_element_wise("'", column, ""), column)


class _Drain(BytesIO):
    """Hands over what was written, and forgets it."""

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
