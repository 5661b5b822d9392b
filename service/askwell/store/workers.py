"""Worker slots. A lease lives for as long as a slot's heartbeat names it."""

from typing import Any

from sqlalchemy import Connection, Row, delete, func, select, union, update

from askwell.store.database import now, upsert
from askwell.store.tables import metadata, recovery, utc_now, workers

_IS_LIVE = workers.c.expires_at > now()


def beat(connection: Connection, name: str, lease_seconds: float, **values: Any) -> None:
    values |= {"expires_at": now() + lease_seconds, "seen_at": utc_now()}
    statement = upsert(connection, workers).values(name=name, started_at=utc_now(), **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


def remove_named(connection: Connection, name_prefix: str) -> list[str]:
    """Returns the leases that those slots held."""
    named = delete(workers).where(workers.c.name.startswith(name_prefix, autoescape=True))
    return [lease for lease in connection.scalars(named.returning(workers.c.lease)) if lease]


def remove_expired(connection: Connection) -> None:
    expired = select(workers.c.name).where(~_IS_LIVE).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.name.in_(expired)))


def live(connection: Connection, limit: int, after: str) -> list[Row[Any]]:
    later = select(workers).where(_IS_LIVE, workers.c.name > after)
    return list(connection.execute(later.order_by(workers.c.name).limit(limit)))


def count_live(connection: Connection) -> tuple[int, int]:
    """All slots, and the idle ones."""
    counts = select(func.count(), func.count(workers.c.lease)).where(_IS_LIVE)
    slots, busy = connection.execute(counts).one()
    return slots, slots - busy


def lost_leases(connection: Connection) -> list[str]:
    """Leases that hold a row of any table, although no live slot names them."""
    living = select(workers.c.lease).where(_IS_LIVE, workers.c.lease.is_not(None))
    holding = [
        select(table.c.lease).where(table.c.lease.is_not(None), table.c.lease.not_in(living))
        for table in metadata.tables.values()
        if "losses" in table.c
    ]
    return list(connection.scalars(union(*holding)))


def steady_seconds(connection: Connection, longest_gap: float) -> float:
    """Note a pass of recovery, and say how long passes have followed each other without a gap."""
    first = upsert(connection, recovery).values(id=1, ran_at=now(), steady_since=now())
    connection.execute(first.on_conflict_do_nothing())
    after_gap = update(recovery).where(recovery.c.ran_at < now() - longest_gap)
    connection.execute(after_gap.values(steady_since=now()))
    noted = update(recovery).values(ran_at=now())
    return float(connection.execute(noted.returning(now() - recovery.c.steady_since)).scalar_one())
