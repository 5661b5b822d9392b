"""Campaigns. Whoever changes a campaign's queries or answers locks its row first."""

from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from askwell.store import encodings, tasks
from askwell.store.campaign_tables import campaigns
from askwell.store.tables import utc_now

_LIGHT = select(*(column for column in campaigns.c if column.name != "spec"))
"""A specification may list thousands of rows, and most statements do not need it."""


def add(connection: Connection, **values: Any) -> None:
    connection.execute(insert(campaigns).values(created_at=utc_now(), **values))


def get(connection: Connection, campaign_id: str) -> Row[Any] | None:
    return connection.execute(select(campaigns).filter_by(id=campaign_id)).first()


def with_idempotency_key(connection: Connection, key: str) -> Row[Any] | None:
    return connection.execute(_LIGHT.filter_by(idempotency_key=key)).first()


def peek(connection: Connection, campaign_id: str) -> Row[Any] | None:
    """A campaign's row without its specification, which may be large."""
    return connection.execute(_LIGHT.filter_by(id=campaign_id)).first()


def watched(connection: Connection, campaign_id: str) -> list[dict[str, Any]]:
    """The stopping rules of the specification."""
    return (
        connection.scalar(select(campaigns.c.spec["watch"]).where(campaigns.c.id == campaign_id))
        or []
    )


def lock(connection: Connection, campaign_id: str) -> Row[Any] | None:
    """`peek`, locking the row until the transaction ends."""
    locking = _LIGHT.filter_by(id=campaign_id).with_for_update(key_share=True)
    return connection.execute(locking).first()


def page(connection: Connection, limit: int, after: str | None) -> list[Row[Any]]:
    statement = select(campaigns).order_by(campaigns.c.id.desc()).limit(limit)
    return list(connection.execute(statement.where(campaigns.c.id < after) if after else statement))


def change(connection: Connection, campaign_id: str, *raised: str, **values: Any) -> None:
    """Set `values`, and add 1 to each of the `raised` counters."""
    values |= {name: campaigns.c[name] + 1 for name in raised}
    connection.execute(update(campaigns).filter_by(id=campaign_id).values(**values))


def remove(connection: Connection, campaign_id: str) -> None:
    connection.execute(delete(campaigns).filter_by(id=campaign_id))
    tasks.cancel(connection, campaign_id)


def waiting(connection: Connection) -> list[str]:
    """The ids of campaigns whose prepared queries are out of date, and that need no
    encoding first."""
    outdated = select(campaigns.c.id).where(campaigns.c.revision > campaigns.c.prepared_revision)
    return list(connection.scalars(outdated.where(~encodings.is_waiting(campaigns.c.id))))


def give_up(connection: Connection, campaign_id: str, error: str) -> None:
    """Note why its queries cannot be prepared. The next answer tries again."""
    change(connection, campaign_id, error=error, prepared_revision=campaigns.c.revision)
