"""The rows with the highest labels so far, for a campaign that seeks a high target."""

from heapq import nlargest

from pydantic import Field

from askwell.errors import Conflict
from askwell.store import campaign_queries
from askwell.usecases.campaigns import asking
from askwell.usecases.campaigns.lifecycle import data_of, whole_row
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service
from askwell.validation import Strict


class BestQuery(Strict):
    limit: int = Field(10, ge=1, le=1000)


class BestRow(Reply):
    """A labelled row and its value."""

    row: int
    label: float
    content: dict[str, str | None]


class BestRows(Reply):
    """The rows with the highest values."""

    items: list[BestRow]
    """The highest first, from the answers and the file's own labels."""


def get(service: Service, campaign_id: str, query: BestQuery) -> BestRows:
    """The labelled rows with the highest values. Raises `Conflict` if the labels are classes."""
    with service.database.read() as connection:
        campaign = whole_row(connection, campaign_id)
        if campaign.classes:
            raise Conflict("this campaign's answers are classes, so no row is the best")
        answered = campaign_queries.row_labels(connection, campaign_id)
    dataset = data_of(service, campaign)
    in_file = sorted(set(dataset.labelled_rows.tolist()) - set(campaign.spec["exclude_rows"]))
    labels = dict(zip(in_file, dataset.targets[0].values[in_file].tolist(), strict=True)) | answered
    best = nlargest(query.limit, labels, labels.__getitem__)
    contents = asking.contents_of(service, campaign.dataset_id, best)
    return BestRows(
        items=[BestRow(row=row, label=labels[row], content=contents[row]) for row in best]
    )
