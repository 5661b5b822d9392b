"""JSON Lines, JSON arrays and Parquet."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from askwell.datasets.arrow_types import with_common_types
from askwell.datasets.description import ColumnType, Reading
from askwell.errors import InvalidInput
from askwell.ingest.columns import names
from askwell.ingest.columns.spellings import looks_numeric, storable
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools import spacy
from askwell.ingest.readers.layout import find_table
from askwell.ingest.table import Table, check_size, check_unpacked, default_name
from askwell.settings import Settings

_ROWS_AT_ONCE = 4096
_MOST_WRAPPERS = 2

# Numbers keep their spelling, so that every cell is read as a CSV's would be.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_BETWEEN_RECORDS = re.compile(r"[\s,]*")


def read_parquet(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read a Parquet file into a `Table`, flattening nested columns."""
    try:
        with parquet.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, file.metadata.num_columns, settings)
            batches, size = [], 0
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                batches.append(batch)
                check_unpacked(size := size + batch.nbytes, settings)
            table = pa.Table.from_batches(batches, file.schema_arrow)
            table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput.at("file", f"the file is not valid Parquet: {error}") from None
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    declared = {
        at: ColumnType.CATEGORY
        for at, kind in enumerate(table.schema.types)
        if pa.types.is_dictionary(kind)
    }
    columns = list(map(_without_nul, with_common_types(table).columns))
    return Table(table.column_names, columns, Reading(format="parquet"), declared=declared)


def _without_nul(column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and pc.any(pc.match_substring(column, "\0")).as_py():
        return pc.replace_substring(column, "\0", "")
    return column


def read_json(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read JSON Lines, or a JSON array of records, into a `Table`."""
    records = spacy.with_paragraphs_as_records(_records(path))
    chunks: dict[str, list[pa.Array]] = {}
    rows = 0
    try:
        while batch := list(islice(records, _ROWS_AT_ONCE)):
            columns = _columns(batch, rows, settings)
            for name in columns:
                chunks.setdefault(name, [pa.nulls(rows, pa.string())])
            for name, column in chunks.items():
                column.append(_texts(columns.get(name) or [None] * len(batch)))
            rows += len(batch)
            check_size(rows, len(chunks), settings)
    except RecursionError:
        raise InvalidInput.at("file", "the JSON is nested too deeply") from None
    grid = [_without_nul(pa.chunked_array(column)) for column in chunks.values()]
    reading = Reading(format="json", decimal=".")
    if grid and all(name == default_name(at) for at, name in enumerate(chunks)):
        return find_table(grid, lambda row: row + 1, "record", hints, reading)  # Rows as arrays.
    return Table(list(map(storable, chunks)), grid, reading, lambda row: f"record {row + 1}")


def _records(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8") as file:
        lines = (
            (number, text)
            for number, line in enumerate(file, 1)
            if (text := line.strip().removesuffix(",")) and not text.startswith(("//", "#", "```"))
        )
        opening = list(islice(lines, 2))
        if len(opening) == 2 and _is_whole_value(opening[0][1]):
            for number, text in chain(opening, lines):
                try:
                    yield _DECODER.decode(text)
                except json.JSONDecodeError as error:
                    raise _invalid(error, number) from None
            return
    opening.clear()
    try:
        yield from _records_of_text(path.read_text(encoding="utf-8"))
    except json.JSONDecodeError as error:
        raise _invalid(error, error.lineno) from None


def _is_whole_value(line: str) -> bool:
    try:
        _DECODER.decode(line)
    except json.JSONDecodeError:
        return False
    return True


def _invalid(error: json.JSONDecodeError, line: int) -> InvalidInput:
    message = f"line {line}, character {error.colno} is not valid JSON: {error.msg}"
    return InvalidInput.at("file", message)


def _records_of_text(text: str) -> Iterator[Any]:
    """The records of a JSON document. An array is decoded lazily, in a tenth of the memory."""
    at = len(text) - len(text.lstrip())
    if not text.startswith("[", at):
        yield from _records_of_objects(text, at)
        return
    at += 1
    while (gap := _BETWEEN_RECORDS.match(text, at)) and not text.startswith("]", gap.end()):
        record, at = _DECODER.raw_decode(text, gap.end())
        yield record
    if (rest := text[at:].strip(", \t\n")) != "]":
        raise json.JSONDecodeError("Extra data", text, len(text) - len(rest))


def _records_of_objects(text: str, at: int) -> list[Any]:
    """One document, or indented records one after another, as jq prints them."""
    values = []
    while (gap := _BETWEEN_RECORDS.match(text, at)) and gap.end() < len(text):
        value, at = _DECODER.raw_decode(text, gap.end())
        values.append(value)
    return _records_of_document(values[0]) if len(values) == 1 else values


def _arrays_of_records(document: dict[str, Any]) -> list[list[Any]]:
    """The outermost arrays of objects; pandas' `table` layout has a deeper one in its schema."""
    level = [document]
    while 0 < len(level) <= _MOST_WRAPPERS:  # More objects than that are records themselves.
        parts = [part for inner in level for part in inner.values()]
        if found := [p for p in parts if isinstance(p, list) and p and type(p[0]) is dict]:
            return found
        level = [part for part in parts if isinstance(part, dict)]
    return []


def _holds_columns(document: dict[str, dict[str, Any]]) -> bool:
    """Whether an object of objects is keyed by column, as pandas writes it, or else by row."""
    first = next(iter(document.values()))
    if all(map(str.isdecimal, first)):
        return True
    if any(map(names.is_familiar, first)):
        return False
    # A column has numbers or words throughout, where a row has both.
    kinds = {
        frozenset(looks_numeric(cell) for cell in islice(part.values(), 50) if type(cell) is str)
        for part in islice(document.values(), 200)
    }
    is_typed = kinds == {frozenset({True}), frozenset({False})}
    return is_typed or (len(document) < len(first) and any(map(names.is_familiar, document)))


def _records_of_document(document: Any) -> list[Any]:
    """An array of records inside an object, or any layout that pandas writes."""
    if not isinstance(document, dict):
        return [document]
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        header = list(map(str, document["columns"]))
        if all(isinstance(row, list) and len(row) == len(header) for row in document["data"]):
            return [dict(zip(header, row, strict=True)) for row in document["data"]]
    nested = _arrays_of_records(document)
    if len(nested) > 1:
        raise InvalidInput.at("file", "the JSON holds several arrays of records; upload one")
    if nested:
        return nested[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if not _holds_columns(document):
            return parts
        return [{name: part.get(key) for name, part in document.items()} for key in parts[0]]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return [document]


def _columns(batch: list[Any], earlier: int, settings: Settings) -> dict[str, list[Any]]:
    """The cells under each key; those of inner objects have dotted keys."""
    columns: dict[str, list[Any]] = defaultdict(lambda: [None] * len(batch))

    def spread(record: dict[str, Any], row: int, prefix: str) -> None:
        for key, value in record.items():
            if type(value) is dict:
                spread(value, row, f"{prefix}{key}.")
            else:
                columns[prefix + key][row] = value

    for row, record in enumerate(batch):
        if isinstance(record, list):
            record = {
                default_name(at): "" if cell is None else cell for at, cell in enumerate(record)
            }
        spread(record if isinstance(record, dict) else {"text": record}, row, "")
        if len(columns) > settings.max_columns:
            check_size(earlier + row, len(columns), settings)
    return columns


def _texts(cells: list[Any]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except (pa.ArrowException, UnicodeError):
        return pa.array(map(_spelled, cells), pa.string())


def _spelled(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, list) and all(type(item) is str and "," not in item for item in cell):
        cell = f"[{', '.join(cell)}]"
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    return storable(text)
