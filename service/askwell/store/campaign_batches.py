"""Batches: queries that are taken away together, and held until answered or released."""

from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from askwell.store.campaign_answers import Holder
from askwell.store.campaign_queries import OF_QUERY
from askwell.store.campaign_tables import campaign_answers, campaign_batches, campaign_queries
from askwell.store.database import now
from askwell.store.tables import utc_now

_batches, _answers, _queries = campaign_batches.c, campaign_answers.c, campaign_queries.c


def holder_of(batch: Row[Any]) -> Holder:
    return Holder(batch.annotator, batch.id)


def add(connection: Connection, **values: Any) -> None:
    connection.execute(insert(campaign_batches).values(created_at=utc_now(), **values))


def get(connection: Connection, campaign_id: str, batch_id: str) -> Row[Any] | None:
    own = select(campaign_batches).filter_by(campaign_id=campaign_id, id=batch_id)
    return connection.execute(own).first()


def page(connection: Connection, campaign_id: str, limit: int, after: str | None) -> list[Row[Any]]:
    own = select(campaign_batches).filter_by(campaign_id=campaign_id)
    own = own.where(_batches.id < after) if after else own
    return list(connection.execute(own.order_by(_batches.id.desc()).limit(limit)))


def waiting(connection: Connection, campaign_id: str) -> list[Row[Any]]:
    """Those whose queries have yet to be chosen, the oldest first."""
    own = select(campaign_batches).filter_by(campaign_id=campaign_id)
    return list(connection.execute(own.where(_batches.query_ids.is_(None)).order_by(_batches.id)))


def complete(connection: Connection, batch: Row[Any], query_ids: list[str]) -> None:
    own = update(campaign_batches).filter_by(campaign_id=batch.campaign_id, id=batch.id)
    connection.execute(own.values(query_ids=query_ids))


def remove(connection: Connection, batch: Row[Any]) -> None:
    """Its answers stay, and its other queries are free again."""
    holds = update(campaign_answers).filter_by(campaign_id=batch.campaign_id, holder=batch.id)
    connection.execute(holds.values(held_until=0))
    connection.execute(
        delete(campaign_batches).filter_by(campaign_id=batch.campaign_id, id=batch.id)
    )


def count_unanswered(connection: Connection, campaign: Row[Any]) -> dict[str, int]:
    """By batch, the queries that it still holds."""
    counts = _held(campaign, _answers.holder, func.count().label("queries")).group_by(
        _answers.holder
    )
    return {row.holder: row.queries for row in connection.execute(counts)}


def held_rows(connection: Connection, campaign: Row[Any]) -> frozenset[int]:
    """The rows that are out in any batch."""
    return frozenset(one["row"] for one in connection.scalars(_held(campaign, _queries.record)))


def _held(campaign: Row[Any], *columns: Any) -> Any:
    batch_ids = select(_batches.id).filter_by(campaign_id=campaign.id)
    return (
        select(*columns)
        .select_from(campaign_answers.join(campaign_queries, OF_QUERY))
        .where(
            _answers.campaign_id == campaign.id,
            _answers.holder.in_(batch_ids),
            _answers.answered_at.is_(None),
            _answers.held_until > now(),
            _queries.votes < campaign.repeats,
        )
    )
