"""Showing rows of an upload as its file had them."""

from collections.abc import Sequence
from functools import lru_cache

from pydantic import Field

from askwell.datasets import archive
from askwell.errors import Conflict, InvalidInput, NotFound
from askwell.store.tables import DatasetStatus
from askwell.usecases import datasets
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Strict
from askwell.validation_messages import described

MOST_COLUMNS = 200
LONGEST_CELL = 2000
_ROW_NUMBERS = described(r"^[0-9]{1,12}(,[0-9]{1,12}){0,199}$", "up to 200 numbers, such as 0,5,7")

# A folder is named by the hash of its content, so a kept table is never out of date.
_table_in = lru_cache(2)(archive.load_table)


class RowQuery(Strict):
    rows: str = Field(pattern=_ROW_NUMBERS)
    """Up to 200 row numbers, with commas between them."""


class Rows(Reply):
    """Both lists are empty for data that came with no table, such as built-in data."""

    columns: list[str]
    """The file's first 200."""
    cells: list[list[str | None]]
    """A list for each row asked for. A cell is cut after 2,000 characters."""


def get(service: Service, dataset_id: str, query: RowQuery) -> Rows:
    """The original cells of the rows that `query` names."""
    dataset = datasets.get(service, dataset_id)
    if dataset.status is not DatasetStatus.READY:
        raise Conflict(f"this data set has no rows to show, as its status is {dataset.status}")
    wanted = [int(row) for row in query.rows.split(",")]
    if max(wanted) >= dataset.rows:
        message = f"there is no row {max(wanted)}; rows count from 0 to {dataset.rows - 1}"
        raise InvalidInput.at("rows", message)
    return contents(service, dataset_id, wanted)


def image(service: Service, dataset_id: str, row: int) -> tuple[bytes, str]:
    """A row's image file, and its media type."""
    is_ready = datasets.get(service, dataset_id).status is DatasetStatus.READY
    images = service.cache.dataset(dataset_id).images if is_ready else ()
    if row >= len(images):
        raise NotFound(f"this data set has no image in row {row}")
    file = images[row]
    return file, "image/png" if file.startswith(b"\x89PNG") else "image/jpeg"


def contents(
    service: Service, dataset_id: str, rows: Sequence[int], longest_cell: int = LONGEST_CELL
) -> Rows:
    """Rows that a ready data set is known to have."""
    table = _table_in(service.cache.folder(dataset_id))
    if table is None:
        return Rows(columns=[], cells=[])
    columns = table.columns[:MOST_COLUMNS]
    return Rows(
        columns=table.column_names[:MOST_COLUMNS],
        cells=[[_shown(column[row].as_py(), longest_cell) for column in columns] for row in rows],
    )


def _shown(cell: object, longest: int) -> str | None:
    if cell is None:
        return None
    text = str(cell)
    return text if len(text) <= longest else f"{text[:longest]}…"
