"""Timings of specifications on samples. They are kept while somebody asks for them."""

from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from askwell.store.database import now, upsert
from askwell.store.tables import probes

_KEPT_SECONDS = 600
_ABANDONED_SECONDS = 10


def ask(connection: Connection, probe_id: str) -> None:
    """Add the probe, or note that it is still wanted; and forget those that no longer are."""
    old = select(probes.c.id).where(probes.c.asked_at < now() - _KEPT_SECONDS)
    connection.execute(delete(probes).where(probes.c.id.in_(old.with_for_update(skip_locked=True))))
    new = upsert(connection, probes).values(id=probe_id, seconds=[], asked_at=now())
    again = {"asked_at": now(), "error": None}
    connection.execute(new.on_conflict_do_update(index_elements=["id"], set_=again))


def get(connection: Connection, probe_id: str) -> Row[Any] | None:
    """The row, with `is_abandoned` if nobody has asked for it lately."""
    is_abandoned = (probes.c.asked_at < now() - _ABANDONED_SECONDS).label("is_abandoned")
    return connection.execute(select(probes, is_abandoned).where(probes.c.id == probe_id)).first()


def save(connection: Connection, probe_id: str, seconds: list[float]) -> None:
    connection.execute(update(probes).filter_by(id=probe_id).values(seconds=seconds))


def give_up(connection: Connection, probe_id: str, error: str) -> None:
    """Record a failure. Once the probe counts as abandoned, asking again retries it."""
    connection.execute(update(probes).filter_by(id=probe_id).values(error=error, asked_at=now()))
