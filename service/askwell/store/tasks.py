"""The record of tasks that were sent to the broker, and the leases on those that run.

A task's id is its Celery id and its lease token. Each further slice or attempt gets a new one, so
a late or doubled message claims nothing, and a worker that was given up for dead writes nothing.
Lock a task's row after the rows of whatever it is about.
"""

from enum import IntEnum, StrEnum
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, Select, bindparam, delete, exists, func, select, update

from askwell.store.database import new_id, now, upsert
from askwell.store.tables import tasks, workers

INTERACTIVE_QUEUE = "askwell-interactive"
"""For work that a person waits on."""

Message: TypeAlias = Row[Any]
"""A row of `tasks`, to be sent to the broker once the transaction that made it has committed."""

_IS_WAITING = tasks.c.worker.is_(None)


class JobKind(StrEnum):
    """The names of the tasks. `execution/handlers.py` says what each runs."""

    APPEND_ROWS = "append_rows"
    ENCODE_ROWS = "encode_rows"
    FILL_CURVE = "fill_curve"
    FIT_MODEL = "fit_model"
    PREDICT_ROWS = "predict_rows"
    PREPARE_QUERIES = "prepare_queries"
    READ_DATASET = "read_dataset"
    REMOVE_DATASET = "remove_dataset"
    RUN_TRIALS = "run_trials"
    SCORE_BLOCKS = "score_blocks"
    SCORE_LABELS = "score_labels"
    TIME_TRIALS = "time_trials"


class Priority(IntEnum):
    """Lower numbers go first, across all of a worker's queues."""

    INTERACTIVE = 0
    HIGH = 1
    NORMAL = 2
    LOW = 3
    SPARE_TIME = 4


class Job(NamedTuple):
    """Work that tasks carry out, one time slice each. Its kind and subject identify it."""

    kind: JobKind
    subject: str
    """The id of what it is about, such as an experiment."""
    queue: str = INTERACTIVE_QUEUE
    priority: Priority = Priority.INTERACTIVE
    parent: str | None = None
    """The id by which `cancel` finds it; by default the subject."""
    payload: Any = None
    """Further arguments, as JSON."""


def enqueue(connection: Connection, job: Job) -> list[Message]:
    """Have the job run at least once from now on, and never on two workers at once."""
    statement = upsert(connection, tasks).values(_new_row(job, 0))
    statement = statement.on_conflict_do_update(
        index_elements=["kind", "subject", "lane"], set_={"run_again": ~_IS_WAITING}
    )
    row = connection.execute(statement.returning(tasks)).one()
    return [] if row.worker else [row]


def is_pending(connection: Connection, job: Job) -> bool:
    """Whether the job is already bound to run once more."""
    pending = select(tasks.c.id).filter_by(kind=job.kind, subject=job.subject, lane=0)
    return connection.scalar(pending.where(_IS_WAITING | tasks.c.run_again)) is not None


def fill_window(connection: Connection, job: Job, waiting: int, limit: int) -> list[Message]:
    """Add parallel tasks of one job, until `waiting` of them wait or there are `limit` in all."""
    own = select(tasks.c.lane, tasks.c.worker).filter_by(kind=job.kind, subject=job.subject)
    lanes = dict(connection.execute(own.filter_by(cancelled_at=None)).all())
    count = min(waiting - list(lanes.values()).count(None), limit - len(lanes))
    if count <= 0:
        return []
    rows = [_new_row(job, lane) for lane in range(limit) if lane not in lanes][:count]
    statement = upsert(connection, tasks).values(rows).on_conflict_do_nothing()
    return list(connection.execute(statement.returning(tasks)))


def _new_row(job: Job, lane: int) -> dict[str, Any]:
    own = {"id": new_id(), "lane": lane, "parent": job.parent or job.subject, "sent_at": now()}
    return job._asdict() | own | {"run_again": False}


def claim(connection: Connection, task_id: str, worker: str) -> Row[Any] | None:
    """Lease a task to a worker. None if it was taken, replaced or cancelled."""
    waiting = update(tasks).filter_by(id=task_id, worker=None)
    return connection.execute(waiting.values(worker=worker).returning(tasks)).first()


def holds_lease(connection: Connection, task_id: str) -> bool:
    """Whether a claimed task may still write. If so, that lasts until the transaction ends."""
    own = select(tasks.c.id).filter_by(id=task_id, cancelled_at=None)
    return connection.scalar(own.with_for_update()) is not None


def poll(connection: Connection, task_id: str, queues: list[str] | None) -> bool | None:
    """Whether other jobs wait for a worker of these queues. None if the lease is lost."""
    asking = _asking_for_others(tuple(queues or ()))
    row = connection.execute(asking, {"task": task_id}).first()
    return None if row is None else bool(row[1])


@cache
def _asking_for_others(queues: tuple[str, ...]) -> Select[Any, Any]:
    other = tasks.alias()
    is_waiting = exists().where(
        other.c.worker.is_(None),
        other.c.subject != tasks.c.subject,
        other.c.priority < int(Priority.SPARE_TIME),
        other.c.sent_at < now() - 0.1,  # An idle worker would have taken it by now.
        *([other.c.queue.in_(queues)] if queues else []),
    )
    own = select(tasks.c.id, is_waiting).where(tasks.c.id == bindparam("task"))
    return own.where(tasks.c.cancelled_at.is_(None))


def release(connection: Connection, task_id: str, unfinished: bool, losses: int) -> list[Message]:
    """End a lease. If the job is `unfinished`, or was enqueued again, a new task takes over."""
    own = update(tasks).filter_by(id=task_id, cancelled_at=None)
    own = own if unfinished else own.where(tasks.c.run_again)
    while True:
        renewed = own.values(
            id=new_id(), worker=None, run_again=False, losses=losses, sent_at=now()
        )
        if messages := list(connection.execute(renewed.returning(tasks))):
            return messages
        # The job may be enqueued again between these two statements.
        ended = delete(tasks).filter_by(id=task_id)
        ended = ended.where(~tasks.c.run_again | tasks.c.cancelled_at.is_not(None))
        if connection.execute(ended).rowcount or not holds_lease(connection, task_id):
            return []


def cancel(connection: Connection, parent: str) -> None:
    """Drop the waiting tasks of an experiment, campaign or data set, and stop the running ones."""
    own = update(tasks).filter_by(parent=parent, cancelled_at=None)
    connection.execute(own.values(cancelled_at=now(), lane=None))
    connection.execute(delete(tasks).filter_by(parent=parent, worker=None))


def waiting(connection: Connection, limit: int) -> list[Message]:
    """In the order in which a broker would deliver them."""
    ordered = select(tasks).where(_IS_WAITING).order_by(*tasks.c["priority", "sent_at", "id"])
    return list(connection.execute(ordered.limit(limit)))


def get(connection: Connection, task_id: str) -> Row[Any] | None:
    return connection.execute(select(tasks).filter_by(id=task_id)).first()


def held_by(connection: Connection, worker: str) -> list[Row[Any]]:
    return list(connection.execute(select(tasks).filter_by(worker=worker)))


def expired(connection: Connection) -> list[Row[Any]]:
    """Running tasks whose worker's heartbeat has stopped."""
    live = select(workers.c.name).where(workers.c.expires_at > now())
    return list(connection.execute(select(tasks).where(~_IS_WAITING, tasks.c.worker.not_in(live))))


def still_running_after_cancel(connection: Connection, seconds: float) -> list[Row[Any]]:
    return list(connection.execute(select(tasks).where(tasks.c.cancelled_at < now() - seconds)))


def lost_messages(connection: Connection, idle_queues: list[str], seconds: float) -> list[Message]:
    """Tasks that a worker would have had `seconds` ago, noted as sent again.

    Either their queue has an idle worker, or a message that was behind them has been delivered.
    """
    newest = select(tasks.c.queue, tasks.c.priority, func.max(tasks.c.sent_at).label("sent_at"))
    started = newest.where(~_IS_WAITING).group_by("queue", "priority").correlate(None).subquery()
    was_overtaken = exists().where(
        started.c.queue == tasks.c.queue,
        started.c.priority >= tasks.c.priority,
        started.c.sent_at > tasks.c.sent_at + seconds,
    )
    is_overdue = tasks.c.queue.in_(idle_queues) & (tasks.c.sent_at < now() - seconds)
    lost = select(tasks.c.id).where(_IS_WAITING, is_overdue | was_overtaken)
    ids = connection.scalars(lost.limit(1000).with_for_update(skip_locked=True, of=tasks)).all()
    resent = update(tasks).where(tasks.c.id.in_(ids)).values(sent_at=now())
    return list(connection.execute(resent.returning(tasks))) if ids else []
