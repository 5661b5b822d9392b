"""What an annotator sees of a campaign: how to show a query, and their own answers."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Row

from askwell.core.queries import Kind
from askwell.datasets.description import ColumnType
from askwell.errors import NotFound
from askwell.store import campaign_answers, campaign_queries
from askwell.usecases import datasets, rows
from askwell.usecases.campaigns import asking, lifecycle
from askwell.usecases.campaigns.lifecycle import brief_row
from askwell.usecases.replies import Page, Reply
from askwell.usecases.service import Service
from askwell.validation import Name, Strict

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
"""A cursor is an answer's time in microseconds."""


class DeskQuery(Strict):
    annotator: Name


class Desk(Reply):
    """What an annotator needs to show a campaign's queries, without the owner's figures."""

    name: str
    status: Literal["active", "finished", "failed"]
    trouble: str | None
    """Why no query can be prepared just now."""
    classes: list[str]
    """Empty where the answers are numbers."""
    descriptions: dict[str, str]
    column_types: dict[str, ColumnType]
    expire_seconds: float
    answered: int
    """By this annotator, skips included."""


class AnswerQuery(DeskQuery):
    limit: int = Field(50, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, lt=10**17)
    """The `next` of the page before."""
    row: int | None = Field(None, ge=0)
    """Only the answer about this row."""


class OwnAnswer(Reply):
    """One of an annotator's earlier answers."""

    id: str
    """The query's. To change the answer, `tell` another label for it."""
    kind: Kind
    row: int | None
    words: tuple[str, ...] = ()
    content: dict[str, str | None]
    label: str | float | list[str] | None
    """Null for a skip."""
    answered_at: datetime


class OwnAnswerPage(Page[OwnAnswer]):
    """A page of an annotator's answers."""


def get(service: Service, campaign_id: str, query: DeskQuery) -> Desk:
    """Describe a campaign to one annotator."""
    campaign = lifecycle.get(service, campaign_id)
    with service.database.read() as connection:
        answered = campaign_answers.count_of(connection, campaign_id, query.annotator)
    columns = datasets.get(service, campaign.dataset).columns
    return Desk(
        name=campaign.name,
        status=campaign.status,
        trouble=campaign.error or campaign.stalled,
        classes=campaign.classes,
        descriptions=campaign.spec.get("descriptions", {}),
        column_types={column.name: column.type for column in columns},
        expire_seconds=campaign.spec["expire_seconds"],
        answered=answered,
    )


def answers(service: Service, campaign_id: str, query: AnswerQuery) -> OwnAnswerPage:
    """One annotator's answers, the latest first."""
    query_id = None if query.row is None else campaign_queries.id_of({"row": query.row})
    before = None if query.cursor is None else _EPOCH + query.cursor * _MICROSECOND
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        own = campaign_answers.of_annotator(
            connection, campaign_id, query.annotator, query.limit + 1, before, query_id
        )
    contents = asking.contents_of(service, campaign.dataset_id, (one.record["row"] for one in own))

    def item(answer: Row[Any]) -> OwnAnswer:
        return OwnAnswer(
            **answer.record,
            id=answer.id,
            content=contents.get(answer.record["row"], {}),
            label=from_json(answer.label or "null"),
            answered_at=answer.answered_at,
        )

    items = list(map(item, own[: query.limit]))
    following = (
        str((items[-1].answered_at - _EPOCH) // _MICROSECOND) if own[query.limit :] else None
    )
    return OwnAnswerPage(items=items, next=following)


def image(service: Service, campaign_id: str, row: int) -> tuple[bytes, str]:
    """The image file of a row that has been handed out, and its media type."""
    with service.database.read() as connection:
        campaign = brief_row(connection, campaign_id)
        if not campaign_queries.by_id(
            connection, campaign_id, [campaign_queries.id_of({"row": row})]
        ):
            raise NotFound(f"this campaign has not handed out row {row}")
    return rows.image(service, campaign.dataset_id, row)
