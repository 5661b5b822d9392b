"""Who holds which query, and what each annotator answered."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, exists, select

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
    lines = [{"query_id": one, "sequence": campaign.handed + at} for at, one in enumerate(ids)]
    _put(connection, campaign, annotator, lines, "held_until", "sequence")


def answer(
    connection: Connection, campaign: Row[Any], annotator: str, labels: Mapping[str, str | None]
) -> None:
    # Their times differ, so that there is always one latest answer.
    moment = utc_now()
    lines = [
        {"query_id": one, "label": label, "answered_at": moment + timedelta(microseconds=at)}
        for at, (one, label) in enumerate(labels.items())
    ]
    _put(connection, campaign, annotator, lines, "label", "answered_at")


def take_back(connection: Connection, campaign: Row[Any], annotator: str, query_id: str) -> None:
    """The annotator holds the query again."""
    line = {"query_id": query_id, "label": None, "answered_at": None}
    _put(connection, campaign, annotator, [line], "label", "answered_at", "held_until")


def _put(
    connection: Connection,
    campaign: Row[Any],
    annotator: str,
    lines: Sequence[dict[str, Any]],
    *replaced: str,
) -> None:
    """Add the lines; of one that is there already, only the `replaced` columns change."""
    if not lines:
        return
    statement = upsert(connection, campaign_answers).values(
        campaign_id=campaign.id, annotator=annotator, held_until=now() + campaign.expire_seconds
    )
    changes = {name: statement.excluded[name] for name in replaced}
    connection.execute(
        statement.on_conflict_do_update(index_elements=campaign_answers.primary_key, set_=changes),
        [{"sequence": 0} | line for line in lines],
    )


def given(
    connection: Connection, campaign_id: str, ids: Collection[str]
) -> dict[str, dict[str, str | None]]:
    """For each query, each annotator's answer, the earliest first."""
    own = select(campaign_answers).filter_by(campaign_id=campaign_id)
    answered = own.where(_answers.query_id.in_(ids), _answers.answered_at.is_not(None))
    labels: dict[str, dict[str, str | None]] = {one: {} for one in ids}
    for row in connection.execute(answered.order_by(_answers.answered_at)):
        labels[row.query_id][row.annotator] = row.label
    return labels


def has_others(connection: Connection, campaign_id: str, annotator: str) -> bool:
    """Whether anybody else was ever handed a query."""
    others = exists().where(_answers.campaign_id == campaign_id, _answers.annotator != annotator)
    return bool(connection.scalar(select(others)))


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
