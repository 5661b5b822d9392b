"""Trials: reading them, and claiming, saving and releasing them under a lease."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Insert,
    Row,
    Select,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
    update,
)

from askwell.numerics.arrays import Floats
from askwell.store import encodings
from askwell.store.database import upsert
from askwell.store.tables import (
    ACTIVE,
    MAX_LOSSES,
    Status,
    arms,
    block_scores,
    curves,
    experiments,
    scoring_steps,
    trial_logs,
    trials,
    utc_now,
)


def pack(values: Sequence[float] | Floats) -> bytes:
    """Floats as little-endian bytes, for storing a curve."""
    return np.asarray(values, "<f8").tobytes()


def unpack(packed: bytes) -> Floats:
    """The inverse of `pack`."""
    return np.frombuffer(packed, "<f8")


def _labelled() -> Select[Any]:
    of_arm = (arms.c.experiment_id == trials.c.experiment_id) & (arms.c.position == trials.c.arm)
    return select(trials, arms.c.label).join(arms, of_arm)


def get(connection: Connection, trial_id: str) -> Row[Any] | None:
    return connection.execute(_labelled().where(trials.c.id == trial_id)).first()


def page(
    connection: Connection,
    experiment_id: str,
    limit: int,
    after: int,
    status: Status | None,
    dataset_id: str | None = None,
    label: str | None = None,
) -> list[Row[Any]]:
    later = _labelled().where(trials.c.experiment_id == experiment_id, trials.c.position > after)
    if status:
        later = later.where(trials.c.status == status)
    if dataset_id:
        later = later.where(trials.c.dataset_id == dataset_id)
    if label:
        later = later.where(arms.c.label == label)
    return list(connection.execute(later.order_by(trials.c.position).limit(limit)))


def queries(connection: Connection, trial_id: str, after: int, through: int) -> list[Any]:
    """The logged queries of rounds `after + 1` to `through`."""
    own = trial_logs.c.trial_id == trial_id
    start = select(func.coalesce(func.max(trial_logs.c.first_round), 0)).where(
        own, trial_logs.c.first_round <= after + 1
    )
    chunks = select(trial_logs.c.queries).where(
        own, trial_logs.c.first_round.between(start.correlate(None).scalar_subquery(), through)
    )
    return [
        query
        for chunk in connection.scalars(chunks.order_by(trial_logs.c.first_round))
        for query in chunk
        if after < query["round"] <= through
    ]


def curve(connection: Connection, trial_id: str, through: int) -> dict[str, list[float]]:
    """Each series of a trial's curve, up to round `through`."""
    series = select(curves.c.series, curves.c.points).filter_by(trial_id=trial_id)
    return {
        name: unpack(points)[: through + 1].tolist()
        for name, points in connection.execute(series.order_by(curves.c.series))
    }


def series(connection: Connection, trial_id: str) -> list[dict[str, Any]]:
    """A trial's stored curves, in the form that a `Checkpoint` takes."""
    own = select(*(column for column in curves.c if column is not curves.c.trial_id))
    return [row._asdict() for row in connection.execute(own.where(curves.c.trial_id == trial_id))]


def count_active(connection: Connection) -> dict[str, int]:
    active = select(experiments.c.id).where(experiments.c.status.in_(ACTIVE))
    counts = select(trials.c.status, func.count()).where(
        trials.c.experiment_id.in_(active), trials.c.status.in_(ACTIVE)
    )
    return dict(connection.execute(counts.group_by(trials.c.status)).all())


def count_queued(connection: Connection, experiment_id: str, limit: int) -> int:
    """Counts no further than `limit`."""
    queued = select(trials.c.position).filter_by(experiment_id=experiment_id, status=Status.QUEUED)
    return len(connection.execute(queued.limit(limit)).all())


def count_leases(connection: Connection, experiment_id: str) -> int:
    """How many tasks are running trials of an experiment."""
    leases = select(func.count(trials.c.lease.distinct()))
    running = leases.filter_by(experiment_id=experiment_id, status=Status.RUNNING)
    return connection.execute(running).scalar_one()


# Statements of every batch are built once: building one takes longer than running it.
_QUEUED = (
    select(trials)
    .filter_by(experiment_id=bindparam("experiment"), status=Status.QUEUED)
    .where(~encodings.is_waiting(bindparam("experiment")))
    .order_by(trials.c.position)
    .limit(bindparam("count"))
    .with_for_update(skip_locked=True, key_share=True, of=trials)
)
_LEASE = (
    update(trials)
    .where(trials.c.id.in_(bindparam("ids")))
    .values(status=Status.RUNNING, lease=bindparam("holder"))
)
_START_EXPERIMENT = (
    update(experiments)
    .filter_by(id=bindparam("experiment"), status=Status.QUEUED)
    .values(
        status=Status.RUNNING,
        started_at=func.coalesce(
            experiments.c.started_at, bindparam("moment", type_=experiments.c.started_at.type)
        ),
    )
)
_SAVE = update(trials).where(trials.c.id == bindparam("trial_id"))


def claim(
    connection: Connection,
    experiment_id: str,
    lease: str,
    count: int,
    preferred: Sequence[str],
) -> list[Row[Any]]:
    """Lease one of the `preferred` trials, or else the experiment's first `count` queued ones."""
    of_experiment = {"experiment": experiment_id}
    claimed: Sequence[Row[Any]] = []
    if preferred:
        own = _QUEUED.where(trials.c.id.in_(preferred))
        claimed = connection.execute(own, of_experiment | {"count": 1}).all()
    claimed = claimed or connection.execute(_QUEUED, of_experiment | {"count": count}).all()
    if not claimed:
        return []
    if any(trial.losses for trial in claimed):
        claimed = claimed[:1]  # Alone, so that a crash is blamed on the trial that caused it.
    connection.execute(_LEASE, {"ids": [trial.id for trial in claimed], "holder": lease})
    connection.execute(_START_EXPERIMENT, of_experiment | {"moment": utc_now()})
    return list(claimed)


@dataclass
class Checkpoint:
    """What a worker has to store of one trial."""

    trial_id: str
    columns: dict[str, Any]
    queries: Sequence[Any] = ()
    """Those not stored yet."""
    series: Sequence[Mapping[str, Any]] = field(default_factory=list)


def save(connection: Connection, checkpoints: Sequence[Checkpoint]) -> None:
    """Store checkpoints of trials that the caller still holds, in three statements."""
    connection.execute(
        _SAVE,
        [{"trial_id": point.trial_id, **point.columns} for point in checkpoints],
    )
    if logs := [
        {"trial_id": at.trial_id, "first_round": at.queries[0]["round"], "queries": at.queries}
        for at in checkpoints
        if at.queries
    ]:
        connection.execute(insert(trial_logs), logs)
    if series := [{"trial_id": at.trial_id, **one} for at in checkpoints for one in at.series]:
        connection.execute(_replacing_curves(connection.dialect.name), series)


@cache
def _replacing_curves(dialect: str) -> Insert:
    statement = upsert(dialect, curves)
    replacing = {one.name: one for one in statement.excluded if not one.primary_key}
    return statement.on_conflict_do_update(index_elements=curves.primary_key, set_=replacing)


def erase(connection: Connection, trial_id: str) -> Row[Any]:
    """Drop all that a trial has stored, so that it starts again, and return its row."""
    erase_all(connection, trials.c.id == trial_id)
    return connection.execute(select(trials).filter_by(id=trial_id)).one()


def erase_all(connection: Connection, condition: ColumnElement[bool], **values: Any) -> None:
    """Drop all that the matching trials have stored, and set `values` on them."""
    matching = select(trials.c.id).where(condition)
    for table in (trial_logs, curves, scoring_steps, block_scores):
        connection.execute(delete(table).where(table.c.trial_id.in_(matching)))
    unknown = ("engine", "key", "budget", "reused_from", "stop_reason", "reference", "reliance")
    blank = update(trials).where(condition).values(**dict.fromkeys(unknown), **values)
    connection.execute(
        blank.values(rounds=0, kept_rounds=0, selection_seconds=0, workers=[], stops={})
    )


def succeeded_with_key(
    connection: Connection, keys: Collection[str], budget: str, outside: str
) -> dict[str, Row[Any]]:
    """By key, a trial of an experiment other than `outside`: with `budget`, or else the longest."""
    given = {"keys": list(keys), "wanted_budget": budget, "outside": outside}
    return {row.key: row for row in connection.execute(_best_of_each_key(), given)}


@cache
def _best_of_each_key() -> Select[Any]:
    has_budget = trials.c.budget == bindparam("wanted_budget")
    best_first = (has_budget.desc(), trials.c.rounds.desc(), trials.c.id)
    rank = func.row_number().over(partition_by=trials.c.key, order_by=best_first)
    ranked = select(trials, rank.label("rank")).where(
        trials.c.key.in_(bindparam("keys")),
        trials.c.status == Status.SUCCEEDED,
        trials.c.experiment_id != bindparam("outside"),
    )
    found = ranked.subquery()
    return select(found).where(found.c.rank == 1)


def release(
    connection: Connection, lease: str, error: str | None = None, only: Sequence[str] = ()
) -> int:
    """Queue a lease's trials again, or `only` some of them. Returns how many failed instead.

    With an `error` the lease counts as lost, and a trial that has lost too many fails with it.
    """
    held = update(trials).filter_by(lease=lease).values(lease=None, status=Status.QUEUED)
    if only:
        held = held.where(trials.c.id.in_(only))
    if error:
        is_last = trials.c.losses + 1 >= MAX_LOSSES
        held = held.values(
            losses=trials.c.losses + 1,
            attempts=trials.c.attempts + 1,
            status=case((is_last, Status.FAILED), else_=Status.QUEUED),
            error=case((is_last, error)),
        )
    return list(connection.scalars(held.returning(trials.c.status))).count(Status.FAILED)
