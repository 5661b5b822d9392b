"""Showing rows of an upload as its file had them."""

from pydantic import Field

from askwell.datasets import archive
from askwell.errors import InvalidInput
from askwell.jobs import datasets
from askwell.jobs.replies import Reply
from askwell.jobs.service import Service
from askwell.validation import Strict

MOST_COLUMNS = 200
LONGEST_CELL = 2000


class RowQuery(Strict):
    rows: str = Field(pattern=r"^[0-9]{1,12}(,[0-9]{1,12}){0,199}$")
    """Up to 200 row numbers, with commas between them."""


class Rows(Reply):
    """Both lists are empty for data that came with no table, such as built-in data."""

    columns: list[str]
    """The file's first 200."""
    cells: list[list[str | None]]
    """A list for each row asked for. A cell is cut after 2,000 characters."""


def get(service: Service, dataset_id: str, query: RowQuery) -> Rows:
    count = datasets.get(service, dataset_id).rows
    folder = service.cache.folder(dataset_id)
    wanted = [int(row) for row in query.rows.split(",")]
    if max(wanted) >= count:
        message = f"there is no row {max(wanted)}; rows count from 0 to {count - 1}"
        raise InvalidInput.at("rows", message)
    table = archive.load_table(folder)
    if table is None:
        return Rows(columns=[], cells=[])
    columns = table.columns[:MOST_COLUMNS]
    return Rows(
        columns=table.column_names[:MOST_COLUMNS],
        cells=[[_shown(column[row].as_py()) for column in columns] for row in wanted],
    )


def _shown(cell: object) -> str | None:
    if cell is None:
        return None
    text = str(cell)
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}…"
