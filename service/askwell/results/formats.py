"""Writing a table a batch at a time."""

from collections.abc import Iterable, Iterator
from io import BytesIO

import pyarrow as pa
from pyarrow import compute, csv, parquet
from pydantic_core import to_json

_FORMULA = r"^([\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def encode(schema: pa.Schema, batches: Iterable[pa.Table], file_format: str) -> Iterator[bytes]:
    if file_format == "json":
        yield from _json_array(batches)
        return
    sink, is_csv = _Drain(), file_format == "csv"
    with (csv.CSVWriter if is_csv else parquet.ParquetWriter)(sink, schema) as writer:
        for batch in batches:
            if is_csv:
                batch = pa.table(
                    [_safe_in_a_spreadsheet(one) for one in batch.columns], schema=schema
                )
            writer.write_table(batch)
            yield sink.drain()
    yield sink.drain()


def _json_array(batches: Iterable[pa.Table]) -> Iterator[bytes]:
    opening = b"["
    for batch in batches:
        if len(batch):
            yield opening + to_json(batch.to_pylist(), inf_nan_mode="null")[1:-1]
            opening = b","
    yield b"[]" if opening == b"[" else b"]"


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
