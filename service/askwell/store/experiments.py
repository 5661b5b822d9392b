"""Experiments, and changes to all of an experiment's trials at once.

Whoever changes a trial's status calls `lock` first: workers share that lock, and anything that
changes all trials at once takes it alone. That one order rules out deadlocks.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Row,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from askwell.store import steps, tasks
from askwell.store.database import upsert
from askwell.store.search import caseless_pattern
from askwell.store.tables import (
    ACTIVE,
    Status,
    arms,
    datasets,
    experiment_datasets,
    experiments,
    trials,
    utc_now,
)
from askwell.store.tables import tasks as task_rows
from askwell.store.trials import erase_all


def add(connection: Connection, **values: Any) -> bool:
    """Store an experiment, for `grow` to fill. False if its idempotency key is taken."""
    values |= {name: values["spec"][name] for name in ("queue", "priority")}
    statement = upsert(connection, experiments).values(
        status=Status.QUEUED, repeats=0, total=0, created_at=utc_now(), **values
    )
    return bool(connection.scalar(statement.on_conflict_do_nothing().returning(experiments.c.id)))


def revision(connection: Connection, experiment_id: str) -> int | None:
    """A number that rises whenever the specification or the provenance changes."""
    own = select(experiments.c.revision).filter_by(id=experiment_id)
    number: int | None = connection.scalar(own)
    return number


def get(connection: Connection, experiment_id: str) -> Row[Any] | None:
    return connection.execute(select(experiments).filter_by(id=experiment_id)).first()


def is_active(connection: Connection, experiment_id: str) -> bool:
    """Whether it exists, and has not ended."""
    return connection.scalar(select(experiments.c.status).filter_by(id=experiment_id)) in ACTIVE


def lock(connection: Connection, experiment_id: str, shared: bool = False) -> int | None:
    """Lock an experiment until the commit. Returns about how many trials are unfinished, if any."""
    locking = _locking(connection.dialect.name, shared)
    unfinished: int | None = connection.scalar(locking, {"experiment": experiment_id})
    return unfinished


@cache
def _locking(dialect: str, shared: bool) -> Select[Any]:
    own = experiments.c
    statement = select(own.total - own.done - own.failed).where(own.id == bindparam("experiment"))
    if dialect != "postgresql":  # SQLite has only one writer at a time.
        return statement
    # Unlike a row lock, this is granted in turn, so many workers cannot starve a cancel.
    take = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    return statement.add_columns(take(func.hashtextextended(own.id, 0)))


def with_idempotency_key(connection: Connection, key: str) -> Row[Any] | None:
    return connection.execute(select(experiments).filter_by(idempotency_key=key)).first()


def matching(
    status: Status | None,
    dataset: str | None,
    strategy: str | None,
    name: str | None,
    since: datetime | None,
    until: datetime | None,
) -> list[ColumnElement[bool]]:
    """A condition on experiments for each filter that is given."""
    own = experiments.c
    conditions: list[ColumnElement[bool]] = []
    if status:
        conditions.append(own.status == status)
    if dataset:
        users = select(experiment_datasets.c.experiment_id).where(uses_dataset(dataset))
        conditions.append(own.id.in_(users))
    if strategy:
        conditions.append(own.id.in_(select(arms.c.experiment_id).where(has_strategy(strategy))))
    if name:
        conditions.append(own.name.regexp_match(caseless_pattern(name)))
    if since:
        conditions.append(own.created_at >= since)
    if until:
        conditions.append(own.created_at < until)
    return conditions


def uses_dataset(name_or_id: str) -> ColumnElement[bool]:
    """A SQL condition on `experiment_datasets`."""
    is_meant = or_(datasets.c.id == name_or_id, datasets.c.name == name_or_id)
    meant = select(datasets.c.id).where(is_meant).correlate(None)
    return experiment_datasets.c.dataset_id.in_(meant)


def has_strategy(name_or_label: str) -> ColumnElement[bool]:
    """A SQL condition on `arms`."""
    return or_(arms.c.strategy == name_or_label, arms.c.label == name_or_label)


def page(
    connection: Connection, limit: int, after: str | None, *conditions: ColumnElement[bool]
) -> list[Row[Any]]:
    """Newest first."""
    statement = select(experiments).where(*conditions)
    if after:
        statement = statement.where(experiments.c.id < after)
    return list(connection.execute(statement.order_by(experiments.c.id.desc()).limit(limit)))


def change(connection: Connection, experiment_id: str, **values: Any) -> None:
    if values.keys() & {"spec", "provenance"}:
        values["revision"] = experiments.c.revision + 1
    connection.execute(update(experiments).filter_by(id=experiment_id).values(**values))


def remove(connection: Connection, experiment_id: str) -> None:
    steps.withdraw_all(connection, experiment_id)
    tasks.cancel(connection, experiment_id)
    connection.execute(delete(experiments).filter_by(id=experiment_id))


def grow(
    connection: Connection,
    experiment_id: str,
    repeats: int,
    new_dataset_ids: Sequence[str] = (),
    new_arms: Sequence[dict[str, str]] = (),
) -> int:
    """Add data sets and arms, raise the repeats, and queue the new trials. Returns how many.

    The database makes the trials' rows itself. Earlier trials keep their ids.
    """
    own = select(*experiments.c["repeats", "total"]).filter_by(id=experiment_id)
    old_repeats, old_total = connection.execute(own).one()
    dataset_rows = [{"dataset_id": dataset_id} for dataset_id in new_dataset_ids]
    old_datasets = _append(connection, experiment_datasets, experiment_id, dataset_rows)
    old_arms = _append(connection, arms, experiment_id, new_arms)
    dataset_count, arm_count = old_datasets + len(dataset_rows), old_arms + len(new_arms)

    def position(repeat: Any, dataset: Any, arm: Any) -> Any:
        return (repeat * dataset_count + dataset) * arm_count + arm

    is_wider = bool(dataset_rows or new_arms)
    if old_total and is_wider:
        earlier, at = update(trials).filter_by(experiment_id=experiment_id), trials.c.position
        moved = position(trials.c.repeat, at // old_arms % old_datasets, trials.c.arm)
        # By way of negative numbers, because positions must be unique at every moment.
        connection.execute(earlier.values(position=-1 - moved))
        connection.execute(earlier.values(position=-1 - at))

    first = cast(literal(0 if is_wider else old_repeats), Integer)
    numbers = select(first.label("number")).cte("numbers", recursive=True)
    numbers = numbers.union_all(select(numbers.c.number + 1).where(numbers.c.number + 1 < repeats))
    repeat, used = numbers.c.number, experiment_datasets.c
    place = position(repeat, used.position, arms.c.position)
    number = func.row_number().over(order_by=place) + (old_total - 1)
    columns = {
        "id": used.experiment_id + "-" + cast(number, Text),
        "experiment_id": used.experiment_id,
        "position": place,
        "dataset_id": used.dataset_id,
        "arm": arms.c.position,
        "repeat": repeat,
    }
    is_new = or_(repeat >= old_repeats, used.position >= old_datasets, arms.c.position >= old_arms)
    rows = (
        select(*columns.values())
        .select_from(numbers)
        .join(experiment_datasets, used.experiment_id == experiment_id)
        .join(arms, arms.c.experiment_id == experiment_id)
        .where(is_new, repeat < repeats)
    )
    connection.execute(insert(trials).from_select(list(columns), rows))
    total = repeats * dataset_count * arm_count
    change(connection, experiment_id, repeats=repeats, total=total)
    return int(total - old_total)


def _append(
    connection: Connection, table: Table, experiment_id: str, rows: Sequence[dict[str, str]]
) -> int:
    """Add rows after an experiment's others, and return how many those were."""
    own = select(func.count()).select_from(table).filter_by(experiment_id=experiment_id)
    count = connection.execute(own).scalar_one()
    if rows:
        placed = [{"position": position, **row} for position, row in enumerate(rows, count)]
        connection.execute(insert(table).values(experiment_id=experiment_id), placed)
    return count


def interrupt(connection: Connection, experiment_id: str) -> None:
    """End an experiment's tasks. Its running trials are queued, to go on from their logs."""
    running = update(trials).filter_by(experiment_id=experiment_id, status=Status.RUNNING)
    connection.execute(running.values(status=Status.QUEUED, lease=None))
    steps.withdraw_all(connection, experiment_id)
    tasks.cancel(connection, experiment_id)


def restart_arms(connection: Connection, experiment_id: str, positions: Sequence[int]) -> int:
    """Erase and queue the trials of some arms. Returns how many of them had succeeded."""
    of_arms = (trials.c.experiment_id == experiment_id) & trials.c.arm.in_(positions)
    succeeded = select(func.count()).where(of_arms, trials.c.status == Status.SUCCEEDED)
    count = connection.execute(succeeded).scalar_one()
    erase_all(connection, of_arms, status=Status.QUEUED, error=None, losses=0)
    recount(connection, experiment_id)
    return count


def recount(connection: Connection, experiment_id: str) -> None:
    """Set the experiment's counters from its trials, after many of those have changed."""
    is_done = trials.c.status == Status.SUCCEEDED
    counts = select(
        func.count().filter(is_done).label("done"),
        func.count().filter(trials.c.status == Status.FAILED).label("failed"),
        func.count(trials.c.reused_from).filter(is_done).label("reused"),
        func.coalesce(func.sum(trials.c.seconds).filter(is_done), 0).label("done_seconds"),
    )
    counted = connection.execute(counts.where(trials.c.experiment_id == experiment_id)).one()
    change(connection, experiment_id, **counted._asdict())


def reopen(connection: Connection, experiment_id: str, **values: Any) -> None:
    """Queue a finished experiment again, and set `values` on its row."""
    one = update(experiments).filter_by(id=experiment_id)
    connection.execute(one.where(experiments.c.status.not_in(ACTIVE)).values(status=Status.QUEUED))
    change(connection, experiment_id, finished_at=None, **values)


def cancel(connection: Connection, experiment_id: str) -> None:
    """Cancel an experiment with its unfinished trials and its tasks."""
    unfinished = update(trials).filter_by(experiment_id=experiment_id)
    unfinished = unfinished.where(trials.c.status.in_(ACTIVE))
    connection.execute(unfinished.values(status=Status.CANCELLED, lease=None))
    steps.withdraw_all(connection, experiment_id)
    tasks.cancel(connection, experiment_id)
    change(connection, experiment_id, status=Status.CANCELLED, finished_at=utc_now())


def requeue(connection: Connection, experiment_id: str, statuses: Sequence[Status]) -> int:
    """Queue again the trials that have one of `statuses`, and return how many."""
    stopped = update(trials).filter_by(experiment_id=experiment_id)
    stopped = stopped.where(trials.c.status.in_(statuses))
    queued = stopped.values(status=Status.QUEUED, error=None, losses=0, stop_reason=None)
    return connection.execute(queued).rowcount


def count_finished(connection: Connection, experiment_id: str, **added: float) -> Row[Any]:
    """Add to the experiment's counters, and return them."""
    amounts = {f"more_{name}": amount for name, amount in added.items()}
    return connection.execute(_adding(*added), amounts | {"experiment": experiment_id}).one()


@cache
def _adding(*counters: str) -> Executable:
    values = {name: experiments.c[name] + bindparam(f"more_{name}") for name in counters}
    counted = update(experiments).filter_by(id=bindparam("experiment")).values(**values)
    return counted.returning(*experiments.c["id", "status", "repeats", "total", "done", "failed"])


def routing(connection: Connection, experiment_id: str) -> Row[Any] | None:
    """Its `queue` and `priority`."""
    columns = experiments.c["queue", "priority"]
    return connection.execute(select(*columns).filter_by(id=experiment_id)).first()


def short_of_tasks(connection: Connection, idle_queues: Sequence[str]) -> list[str]:
    """Experiments with queued trials that have no task, or whose queue has an idle worker."""
    own = experiments.c
    has_queued = exists().where(trials.c.experiment_id == own.id, trials.c.status == Status.QUEUED)
    has_task = exists().where(task_rows.c.subject == own.id, task_rows.c.cancelled_at.is_(None))
    short = select(own.id).where(own.status.in_(ACTIVE), ~has_task | own.queue.in_(idle_queues))
    return list(connection.scalars(short.where(has_queued).order_by(own.id)))


def count_by_status(connection: Connection) -> dict[str, int]:
    counts = select(experiments.c.status, func.count()).group_by(experiments.c.status)
    return dict(connection.execute(counts).all())


def set_first_estimate(connection: Connection, experiment_id: str, trial_seconds: float) -> None:
    """Record how long a trial is expected to take, unless that is known already."""
    unknown = update(experiments).filter_by(id=experiment_id, estimated_trial_seconds=0)
    connection.execute(unknown.values(estimated_trial_seconds=trial_seconds))


def count_active(connection: Connection, queue: str) -> int:
    active = select(func.count()).where(experiments.c.status.in_(ACTIVE))
    return connection.execute(active.where(experiments.c.queue == queue)).scalar_one()
