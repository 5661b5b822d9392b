"""Who holds which query, and what each annotator answered."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, func, literal_column, or_, select, update

from askwell.store.campaign_queries import OF_QUERY, in_parts
from askwell.store.campaign_tables import campaign_answers, campaign_queries
from askwell.store.database import now, upsert
from askwell.store.tables import utc_now

_answers = campaign_answers.c
_others = campaign_answers.alias().c
_OF_SAME_QUERY = (_others.campaign_id == _answers.campaign_id) & (
    _others.query_id == _answers.query_id
)


class Holder(NamedTuple):
    """Whom queries are held for. One annotator's browser tabs and batches each hold their own."""

    annotator: str
    key: str | None = None
    """Names the tab or the batch."""


def held(connection: Connection, campaign: Row[Any], holder: Holder, limit: int) -> list[Row[Any]]:
    """The queries that a holder has yet to answer, in the order in which they were handed out."""
    statement = select(campaign_queries).join(campaign_answers, OF_QUERY)
    statement = statement.where(
        _answers.campaign_id == campaign.id,
        _answers.annotator == holder.annotator,
        _answers.holder == holder.key,
        _answers.answered_at.is_(None),
        _answers.held_until > now(),
        campaign_queries.c.votes < campaign.repeats,
    )
    return list(connection.execute(statement.order_by(_answers.sequence).limit(limit)))


def hold(
    connection: Connection,
    campaign: Row[Any],
    holder: Holder,
    ids: Sequence[str],
    seconds: float | None = None,
) -> None:
    """Keep queries for a holder, by default for the campaign's `expire_seconds`."""
    lines = [{"query_id": one, "sequence": campaign.handed + at} for at, one in enumerate(ids)]
    _put(connection, campaign, holder, lines, ("held_until", "sequence", "holder"), seconds)


def renew(connection: Connection, campaign: Row[Any], holder: Holder) -> None:
    """Go on holding a tab's queries, under its present name, unless they have gone to others."""
    own = update(campaign_answers).filter_by(campaign_id=campaign.id, holder=holder.key)
    is_taken = or_(_others.answered_at.is_not(None), _others.held_until > now())
    rivals = select(func.count()).where(
        _OF_SAME_QUERY, _others.annotator != _answers.annotator, is_taken
    )
    has_name = exists().where(_OF_SAME_QUERY, _others.annotator == holder.annotator)
    connection.execute(
        own.where(
            _answers.answered_at.is_(None),
            rivals.scalar_subquery() < campaign.repeats,
            or_(_answers.annotator == holder.annotator, ~has_name),
        ).values(annotator=holder.annotator, held_until=now() + campaign.expire_seconds)
    )


def answer(
    connection: Connection, campaign: Row[Any], holder: Holder, labels: Mapping[str, str | None]
) -> None:
    """Store or replace an annotator's answers, each as JSON or None for a skip."""
    # Their times differ, so that there is always one latest answer.
    moment = utc_now()
    lines = [
        {"query_id": one, "label": label, "answered_at": moment + timedelta(microseconds=at)}
        for at, (one, label) in enumerate(labels.items())
    ]
    _put(
        connection,
        campaign,
        holder,
        lines,
        ["label", "answered_at", *["holder"] * bool(holder.key)],
    )


def take_back(connection: Connection, campaign: Row[Any], holder: Holder, query_id: str) -> None:
    """Remove an answer, and hold its query again."""
    line = {"query_id": query_id, "label": None, "answered_at": None}
    _put(connection, campaign, holder, [line], ("label", "answered_at", "held_until", "holder"))


def distinct_labels(connection: Connection, campaign_id: str) -> list[str]:
    labels = select(_answers.label).filter_by(campaign_id=campaign_id).distinct()
    return list(connection.scalars(labels.where(_answers.label.is_not(None))))


def relabel(connection: Connection, campaign_id: str, old: str, new: str) -> list[str]:
    """Change a label in all answers. Returns their queries' ids."""
    own = update(campaign_answers).filter_by(campaign_id=campaign_id, label=old)
    return list(connection.scalars(own.values(label=new).returning(_answers.query_id)))


def forget(connection: Connection, campaign_id: str, label: str | None) -> list[str]:
    """Remove all answers with a label, or all skips. Returns their queries' ids, latest first."""
    same = (
        _answers.campaign_id == campaign_id,
        _answers.label == label,
        _answers.answered_at.is_not(None),
    )
    latest_first = select(_answers.query_id).where(*same).order_by(_answers.answered_at.desc())
    ids = list(connection.scalars(latest_first))
    blank = {"label": None, "answered_at": None, "holder": None, "held_until": 0}
    connection.execute(update(campaign_answers).where(*same).values(blank))
    return ids


def _put(
    connection: Connection,
    campaign: Row[Any],
    holder: Holder,
    lines: Sequence[dict[str, Any]],
    replaced: Sequence[str],
    seconds: float | None = None,
) -> None:
    """Add the lines; of one that is there already, only the `replaced` columns change."""
    if not lines:
        return
    statement = upsert(connection, campaign_answers).values(
        campaign_id=campaign.id,
        annotator=holder.annotator,
        holder=holder.key,
        held_until=now() + (seconds or campaign.expire_seconds),
    )
    changes: dict[str, Any] = {name: literal_column(f"excluded.{name}") for name in replaced}
    connection.execute(
        statement.on_conflict_do_update(index_elements=campaign_answers.primary_key, set_=changes),
        [{"sequence": 0} | line for line in lines],
    )


def given(
    connection: Connection, campaign_id: str, ids: Collection[str]
) -> dict[str, dict[str, str | None]]:
    """For each query, each annotator's answer, the earliest first."""
    labels: dict[str, dict[str, str | None]] = {one: {} for one in ids}
    for row in to_queries(connection, campaign_id, ids):
        labels[row.query_id][row.annotator] = row.label
    return labels


def to_queries(connection: Connection, campaign_id: str, ids: Collection[str]) -> list[Row[Any]]:
    """The answers to some queries, the earliest first."""
    own = select(campaign_answers).filter_by(campaign_id=campaign_id)
    found = (
        row
        for part in in_parts(ids)
        for row in connection.execute(own.where(_answers.query_id.in_(part)))
    )
    return sorted((row for row in found if row.answered_at), key=lambda row: row.answered_at)


def has_others(connection: Connection, campaign_id: str, annotator: str) -> bool:
    """Whether anybody else was ever handed a query."""
    # Two ranges of the index, where `!=` would read all of this annotator's answers.
    sides = (_answers.annotator < annotator, _answers.annotator > annotator)
    others = (exists().where(_answers.campaign_id == campaign_id, side) for side in sides)
    return bool(connection.scalar(select(or_(*others))))


def of_annotator(
    connection: Connection,
    campaign_id: str,
    annotator: str,
    limit: int,
    before: datetime | None = None,
    query_id: str | None = None,
) -> list[Row[Any]]:
    """An annotator's answers with their queries, the latest first."""
    columns = (*campaign_queries.c["id", "kind", "record"], *_answers["label", "answered_at"])
    statement = select(*columns).join(campaign_answers, OF_QUERY)
    statement = statement.where(
        _answers.campaign_id == campaign_id,
        _answers.annotator == annotator,
        _answers.answered_at < before if before else _answers.answered_at.is_not(None),
    )
    if query_id:
        statement = statement.where(_answers.query_id == query_id)
    return list(connection.execute(statement.order_by(_answers.answered_at.desc()).limit(limit)))


def count_of(connection: Connection, campaign_id: str, annotator: str) -> int:
    """How many queries an annotator has answered or skipped."""
    own = select(func.count(_answers.answered_at)).where(
        _answers.campaign_id == campaign_id, _answers.annotator == annotator
    )
    return connection.execute(own).scalar_one()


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
