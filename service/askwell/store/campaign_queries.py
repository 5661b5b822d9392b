"""A campaign's queries: on the shelves, and in the log."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic_core import from_json
from sqlalchemy import (
    Connection,
    Row,
    Select,
    bindparam,
    delete,
    exists,
    func,
    literal,
    select,
    update,
)

from askwell.store.campaign_tables import Shelf, campaign_answers, campaign_queries
from askwell.store.database import now, upsert

_queries, _answers = campaign_queries.c, campaign_answers.c
OF_QUERY = (_answers.campaign_id == _queries.campaign_id) & (_answers.query_id == _queries.id)
WAS_HANDED = exists().where(OF_QUERY)
_IS_HELD = _answers.answered_at.is_(None) & (_answers.held_until > now())
_IS_PENDING = _queries.round.is_(None) & (_queries.shelf != Shelf.AUDIT)
_IDS_AT_ONCE = 10_000


def in_parts(ids: Collection[str]) -> Iterator[list[str]]:
    """Few enough at a time for one statement's parameters."""
    listed = list(ids)
    return (listed[at : at + _IDS_AT_ONCE] for at in range(0, len(listed), _IDS_AT_ONCE))


def id_of(record: dict[str, Any]) -> str:
    """A question has one id however often it is proposed, so it cannot be answered twice."""
    if record["row"] is not None:
        return f"row-{record['row']}"
    return f"{record['kind']}-{hashlib.sha256(str(record['words']).encode()).hexdigest()[:16]}"


def shelve(
    connection: Connection, campaign_id: str, shelf: Shelf, records: Sequence[dict[str, Any]]
) -> None:
    """Replace what a shelf holds. A query that is on a lower shelf, or answered, stays as it is."""
    old = (_queries.campaign_id == campaign_id) & (_queries.votes == 0) & (_queries.shelf == shelf)
    if shelf in (Shelf.RESERVE, Shelf.LEFTOVER):
        connection.execute(delete(campaign_queries).where(old, ~WAS_HANDED))
    if shelf in (Shelf.FRESH, Shelf.RESERVE):
        connection.execute(update(campaign_queries).where(old).values(shelf=shelf + 1))
    if not records:
        return
    statement = upsert(connection, campaign_queries).values(campaign_id=campaign_id, shelf=shelf)
    may_replace = literal(shelf != Shelf.LEFTOVER)  # What is out already is no stand-in.
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=campaign_queries.primary_key,
            set_={name: statement.excluded[name] for name in ("record", "shelf", "rank")},
            where=(_queries.votes == 0) & (_queries.shelf >= int(shelf)) & may_replace,
        ),
        _lines(records),
    )


def add(connection: Connection, campaign_id: str, records: Sequence[dict[str, Any]]) -> None:
    """Store queries that are about to be handed out. One that is there already keeps its shelf."""
    if not records:
        return
    statement = upsert(connection, campaign_queries).values(
        campaign_id=campaign_id, shelf=Shelf.LEFTOVER
    )
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=campaign_queries.primary_key,
            set_={"record": statement.excluded.record},
            where=_queries.votes == 0,
        ),
        _lines(records),
    )


def _lines(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"id": id_of(record), "kind": record["kind"], "record": record, "rank": rank}
        for rank, record in enumerate(records)
    ]


def available(
    connection: Connection,
    campaign: Row[Any],
    annotator: str,
    shelves: Collection[Shelf],
    limit: int | None,
) -> list[Row[Any]]:
    """Queries that want another answer which nobody is working on, the half-answered first."""
    given = {"campaign": campaign.id, "repeats": campaign.repeats, "annotator": annotator}
    return list(connection.execute(_available(tuple(shelves)).limit(limit), given))


@cache
def _available(shelves: tuple[Shelf, ...]) -> Select[Any]:
    """Building it takes longer than running it."""
    holders = select(func.count()).where(OF_QUERY, _IS_HELD).scalar_subquery()
    is_theirs = (_answers.annotator == bindparam("annotator")) & (
        _IS_HELD | _answers.answered_at.is_not(None)
    )
    is_begun = (_queries.shelf == Shelf.LEFTOVER) & (_queries.votes > 0)
    statement = select(campaign_queries).where(
        _queries.campaign_id == bindparam("campaign"),
        _queries.votes < bindparam("repeats"),
        _queries.shelf.in_(shelves) | (is_begun & (Shelf.RESERVE in shelves)),
        _queries.votes + holders < bindparam("repeats"),
        ~exists().where(OF_QUERY, is_theirs),
    )
    return statement.order_by(_queries.votes.desc(), _queries.shelf, _queries.rank, _queries.id)


def by_id(connection: Connection, campaign_id: str, ids: Collection[str]) -> dict[str, Row[Any]]:
    """Those that were ever handed out."""
    handed = select(campaign_queries).filter_by(campaign_id=campaign_id).where(WAS_HANDED)
    parts = (connection.execute(handed.where(_queries.id.in_(part))) for part in in_parts(ids))
    return {row.id: row for part in parts for row in part}


def change(connection: Connection, campaign_id: str, changes: Mapping[str, dict[str, Any]]) -> None:
    """New values for queries, by their ids."""
    if changes:
        one = update(campaign_queries).filter_by(campaign_id=campaign_id, id=bindparam("query"))
        connection.execute(one, [{"query": query, **new} for query, new in changes.items()])


def withdraw(connection: Connection, campaign_id: str, rows: Collection[int]) -> list[int]:
    """Take those of the rows off their shelves that were never handed out, and return them."""
    ids = {id_of({"row": row}): row for row in rows}
    handed = by_id(connection, campaign_id, ids)
    for part in in_parts(ids.keys() - handed.keys()):
        unasked = delete(campaign_queries).filter_by(campaign_id=campaign_id)
        connection.execute(unasked.where(_queries.id.in_(part)))
    return [row for query_id, row in ids.items() if query_id not in handed]


def taken(connection: Connection, campaign_id: str) -> list[Any]:
    """The records of queries that are out or answered, but that the strategy takes for unasked."""
    is_taken = (_queries.votes > 0) | exists().where(OF_QUERY, _IS_HELD)
    pending = select(_queries.record).where(_queries.campaign_id == campaign_id, _IS_PENDING)
    return list(connection.scalars(pending.where(is_taken)))


def close_round(connection: Connection, campaign_id: str, number: int, size: int) -> bool:
    """Log the answers that are waiting as round `number`, if there are at least `size`."""
    # With `> 0`, SQLite would walk the index on votes, through every answer ever given.
    waiting = (_queries.campaign_id == campaign_id) & _IS_PENDING & (_queries.votes != 0)
    if connection.execute(select(func.count()).where(waiting)).scalar_one() < max(size, 1):
        return False
    connection.execute(update(campaign_queries).where(waiting).values(round=number))
    return True


def logged(connection: Connection, campaign_id: str, after: int, through: int) -> list[Any]:
    """The records of rounds `after + 1` to `through`."""
    return _records(connection, campaign_id, _queries.round.between(after + 1, through))


def answered(connection: Connection, campaign_id: str) -> list[Any]:
    """All records that may be learned from, whether or not their round is complete."""
    return _records(connection, campaign_id, (_queries.shelf != Shelf.AUDIT) & (_queries.votes > 0))


def open_round(connection: Connection, campaign_id: str) -> list[Any]:
    """The records of answers that wait for their round to be complete."""
    return _records(connection, campaign_id, _IS_PENDING & (_queries.votes != 0))


def audit_records(connection: Connection, campaign_id: str) -> list[Any]:
    """Those of the audit rows that have a label."""
    is_audit = _queries.round.is_(None) & (_queries.shelf == Shelf.AUDIT)
    return _records(connection, campaign_id, is_audit & _queries.label.is_not(None))


def audited(connection: Connection, campaign_id: str) -> dict[int, Any]:
    """The label of each audit row that is part of the random sample so far.

    One that a user chose to label, or that was asked before rows were appended, is no random row
    of them all. It counts only once its turn has come.
    """
    is_audit = _queries.round.is_(None) & (_queries.shelf == Shelf.AUDIT)
    unasked = select(func.min(_queries.rank)).filter_by(campaign_id=campaign_id)
    next_rank = connection.scalar(unasked.where(is_audit, ~WAS_HANDED))
    is_answered = is_audit & _queries.label.is_not(None)
    if next_rank is not None:
        was_drawn = _queries.record["self_chosen"].as_boolean().is_(None)
        was_drawn &= _queries.record["before_append"].as_boolean().is_(None)
        is_answered &= was_drawn | (_queries.rank < next_rank)
    records = _records(connection, campaign_id, is_answered)
    return {record["row"]: record["answer"] for record in records}


def row_labels(connection: Connection, campaign_id: str) -> dict[int, Any]:
    """The label of each answered row, the audit's included."""
    records = _records(connection, campaign_id, _queries.label.is_not(None))
    return {record["row"]: record["answer"] for record in records if record["row"] is not None}


def _records(connection: Connection, campaign_id: str, condition: Any) -> list[Any]:
    statement = select(*_queries["record", "round", "label"]).filter_by(campaign_id=campaign_id)
    order = (_queries.round.nulls_last(), _queries.rank, _queries.id)
    return [
        row.record | {"round": row.round, "answer": from_json(row.label or "null")}
        for row in connection.execute(statement.where(condition).order_by(*order))
    ]


def count_open(connection: Connection, campaign: Row[Any]) -> int:
    """Queries that still lack an answer which the campaign needs: an audit's, or a repeat."""
    is_needed = (_queries.votes > 0) | (_queries.shelf == Shelf.AUDIT)
    lacking = select(func.count()).where(
        _queries.campaign_id == campaign.id, _queries.votes < campaign.repeats, is_needed
    )
    return connection.execute(lacking).scalar_one()
