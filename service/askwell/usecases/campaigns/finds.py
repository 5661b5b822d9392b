"""What a campaign with `find` has found, and what it has left unread."""

from typing import Any

import numpy as np
from pydantic import Field
from sqlalchemy import Row

from askwell.campaigns.search import works_of
from askwell.errors import Conflict
from askwell.numerics.arrays import Indices
from askwell.store import campaign_queries
from askwell.usecases.campaigns import asking
from askwell.usecases.campaigns.lifecycle import data_of, whole_row
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Strict


class FoundQuery(Strict):
    limit: int = Field(20, ge=1, le=1000)


class FoundRow(Reply):
    """A row of the class that is sought."""

    row: int
    duplicates: list[int]
    """The other rows of the same work."""
    content: dict[str, str | None]


class FoundRows(Reply):
    """The latest finds, and how many there are."""

    total: int
    items: list[FoundRow]
    """The latest first."""


class Works:
    """A campaign's rows by work: one row of each that is `found`, and of each that is `unread`."""

    def __init__(self, service: Service, campaign: Row[Any]) -> None:
        if (name := campaign.spec.get("find")) is None:
            raise Conflict("this campaign has no class to `find`")
        with service.database.read() as connection:
            answered = campaign_queries.row_labels(connection, campaign.id)
        dataset = data_of(service, campaign)
        rows = np.delete(np.arange(dataset.rows), campaign.spec["exclude_rows"])
        (target,), (works, is_representative) = dataset.targets, works_of(dataset, rows)
        self._work_of = dict(zip(rows.tolist(), works.tolist(), strict=True))
        self._rows_of: dict[int, list[int]] = {}
        for row, work in self._work_of.items():
            self._rows_of.setdefault(work, []).append(row)
        in_file = dataset.labelled_rows.tolist()
        labels = {row: target.classes[target.values[row]] for row in in_file} | answered
        labels = {row: label for row, label in labels.items() if row in self._work_of}
        finds = {self._work_of[row]: row for row, label in labels.items() if label == name}
        self.found: Indices = np.array(list(finds.values()), np.int64)
        """In the order of finding."""
        is_read = np.isin(works, [self._work_of[row] for row in labels])
        self.unread: Indices = rows[is_representative & ~is_read]
        """Skipped ones included."""

    def duplicates(self, row: int) -> list[int]:
        """The other rows of the same work as `row`."""
        return [other for other in self._rows_of[self._work_of[row]] if other != row]


def latest(service: Service, campaign_id: str, query: FoundQuery) -> FoundRows:
    """A search's latest finds."""
    with service.database.read() as connection:
        campaign = whole_row(connection, campaign_id)
    works = Works(service, campaign)
    rows = works.found[::-1][: query.limit].tolist()
    contents = asking.contents_of(service, campaign.dataset_id, rows)
    items = [FoundRow(row=at, duplicates=works.duplicates(at), content=contents[at]) for at in rows]
    return FoundRows(total=len(works.found), items=items)
