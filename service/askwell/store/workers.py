"""Worker processes. Each holds the lease on its task for as long as its heartbeat goes on."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select, update

from askwell.store.database import now, upsert
from askwell.store.tables import recovery, tasks, utc_now, workers

_IS_LIVE = workers.c.expires_at > now()
_LIVE = (
    select(workers, tasks.c.kind.label("job"), tasks.c.subject)
    .outerjoin(tasks, tasks.c.worker == workers.c.name)
    .where(_IS_LIVE)
)


class Capacity(NamedTuple):
    """How many workers are alive, and how many of them are idle."""

    slots: int
    idle: int


def heartbeat(connection: Connection, name: str, lease_seconds: float, **values: Any) -> None:
    """Register a worker, or extend its lease by `lease_seconds` on the database's clock."""
    values |= {"expires_at": now() + lease_seconds, "seen_at": utc_now()}
    statement = upsert(connection, workers).values(name=name, started_at=utc_now(), **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=values))


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(workers).filter_by(name=name))


def remove_expired(connection: Connection) -> None:
    expired = select(workers.c.name).where(~_IS_LIVE).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.name.in_(expired)))


def live(connection: Connection, limit: int, after: str) -> list[Row[Any]]:
    """A page of the live workers, by name."""
    later = _LIVE.where(workers.c.name > after)
    return list(connection.execute(later.order_by(workers.c.name).limit(limit)))


def capacity(connection: Connection, queue: str | None = None) -> Capacity:
    """Count the live workers that serve `queue`, or all of them."""
    rows = connection.execute(_LIVE.with_only_columns(workers.c.queues, tasks.c.kind))
    jobs = [job for queues, job in rows if queue is None or queues is None or queue in queues]
    return Capacity(len(jobs), jobs.count(None))


def has_engine(connection: Connection, engine: str, queue: str) -> bool:
    """Whether a live worker of `queue` runs that version."""
    served = connection.scalars(
        select(workers.c.queues).where(_IS_LIVE, workers.c.engine == engine)
    )
    return any(queues is None or queue in queues for queues in served)


def queues_with_idle_workers(connection: Connection) -> list[str]:
    """A local worker serves every queue."""
    idle = _LIVE.with_only_columns(workers.c.queues).where(tasks.c.id.is_(None))
    served = list(connection.scalars(idle))
    if None in served:
        return list(connection.scalars(select(tasks.c.queue).distinct()))
    return sorted({queue for queues in served for queue in queues})


def steady_seconds(connection: Connection, longest_gap: float) -> float:
    """Note a pass of recovery, and say how long passes have followed each other without a gap."""
    first = upsert(connection, recovery).values(id=1, ran_at=now(), steady_since=now())
    connection.execute(first.on_conflict_do_nothing())
    after_gap = update(recovery).where(recovery.c.ran_at < now() - longest_gap)
    connection.execute(after_gap.values(steady_since=now()))
    noted = update(recovery).values(ran_at=now())
    return float(connection.execute(noted.returning(now() - recovery.c.steady_since)).scalar_one())
