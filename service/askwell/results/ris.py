"""Writing records that were read from RIS as RIS again."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from askwell.ingest.readers.ris import COLUMN_OF_TAG

_TAG_OF_COLUMN = {column: tag for tag, column in COLUMN_OF_TAG.items() if tag != "ER"}
_TEXT_TAGS = ("TI", "AB")
"""A record has each of these once, however many lines it took."""


def came_as_ris(table: pa.Table | None) -> bool:
    return table is not None and COLUMN_OF_TAG["TY"] in table.column_names


def encode(batches: Iterable[pa.Table]) -> Iterator[bytes]:
    """Every field of each record, in UTF-8. Columns that are no RIS field are left out."""
    for batch in batches:
        yield "".join(line for record in batch.to_pylist() for line in _lines(record)).encode()


def _lines(record: dict[str, object]) -> Iterator[str]:
    fields = {_TAG_OF_COLUMN.get(name): str(cell or "") for name, cell in record.items()}
    yield f"TY  - {' '.join(fields.pop('TY').split()) or 'GEN'}\r\n"
    for tag, cell in fields.items():
        values = [" ".join(cell.split())] if tag in _TEXT_TAGS else cell.splitlines()
        yield from (f"{tag}  - {value}\r\n" for value in values if tag and value)
    yield "ER  - \r\n\r\n"
