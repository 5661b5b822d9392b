"""Who holds which query, and what each annotator answered."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from askwell.store.campaign_queries import OF_QUERY
from askwell.store.campaign_tables import campaign_answers, campaign_queries
from askwell.store.database import now, upsert
from askwell.store.tables import utc_now

_answers = campaign_answers.c


def held(connection: Connection, campaign: Row[Any], annotator: str, limit: int) -> list[Row[Any]]:
    """The queries that an annotator has yet to answer, in the order in which they got them."""
    statement = select(campaign_queries).join(campaign_answers, OF_QUERY)
    statement = statement.where(
        _answers.campaign_id == campaign.id,
        _answers.annotator == annotator,
        _answers.answered_at.is_(None),
        _answers.held_until > now(),
        campaign_queries.c.votes < campaign.repeats,
    )
    return list(connection.execute(statement.order_by(_answers.sequence).limit(limit)))


def hold(connection: Connection, campaign: Row[Any], annotator: str, ids: Sequence[str]) -> None:
    until = now() + campaign.expire_seconds
    for offset, query_id in enumerate(ids):
        key = (campaign.id, query_id, annotator)
        _put(connection, key, held_until=until, sequence=campaign.handed + offset)


def answer(connection: Connection, query: Row[Any], annotator: str, label: str | None) -> None:
    _put(connection, (query.campaign_id, query.id, annotator), label=label, answered_at=utc_now())


def take_back(connection: Connection, campaign: Row[Any], query_id: str, annotator: str) -> None:
    """The annotator holds the query again."""
    key, until = (campaign.id, query_id, annotator), now() + campaign.expire_seconds
    _put(connection, key, label=None, answered_at=None, held_until=until)


def _put(connection: Connection, key: tuple[str, str, str], **values: Any) -> None:
    names = ("campaign_id", "query_id", "annotator")
    new = {**dict(zip(names, key, strict=True)), "held_until": 0, "sequence": 0, **values}
    statement = upsert(connection, campaign_answers).values(new)
    connection.execute(statement.on_conflict_do_update(index_elements=names, set_=values))


def given(connection: Connection, query: Row[Any]) -> dict[str, str | None]:
    """Each annotator's answer to one query, the earliest first."""
    statement = select(_answers.annotator, _answers.label).filter_by(
        campaign_id=query.campaign_id, query_id=query.id
    )
    answered = statement.where(_answers.answered_at.is_not(None)).order_by(_answers.answered_at)
    return {row.annotator: row.label for row in connection.execute(answered)}


def latest(connection: Connection, campaign_id: str, annotator: str) -> str | None:
    """The id of the query that an annotator answered last."""
    own = select(_answers.query_id).filter_by(campaign_id=campaign_id, annotator=annotator)
    answered = own.where(_answers.answered_at.is_not(None))
    query_id: str | None = connection.scalar(
        answered.order_by(_answers.answered_at.desc()).limit(1)
    )
    return query_id


def every(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    """All answers with their queries, the earliest first."""
    columns = (
        *_answers["annotator", "label", "answered_at"],
        *campaign_queries.c["record", "shelf"],
    )
    statement = select(*columns).join(campaign_queries, OF_QUERY)
    answered = statement.where(
        _answers.campaign_id == campaign_id, _answers.answered_at.is_not(None)
    )
    return list(connection.execute(answered.order_by(_answers.answered_at)))
