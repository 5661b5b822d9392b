"""Reading what many trials found, in a number of statements that does not grow with them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    LargeBinary,
    Row,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from askwell.store.tables import (
    Status,
    arms,
    curves,
    datasets,
    experiment_datasets,
    experiments,
    trial_logs,
    trials,
)

_ROUNDS_WORTH_A_TRIAL = 10


def arms_of(connection: Connection, experiment_id: str) -> list[Row[Any]]:
    own = select(arms).filter_by(experiment_id=experiment_id)
    return list(connection.execute(own.order_by(arms.c.position)))


def descriptions(connection: Connection, experiment_id: str) -> dict[str, dict[str, Any]]:
    """The description of each of the experiment's data sets, by id."""
    own = select(datasets.c.id, datasets.c.description).join_from(experiment_datasets, datasets)
    own = own.where(experiment_datasets.c.experiment_id == experiment_id)
    return dict(connection.execute(own).all())


def trials_of(connection: Connection, experiment_id: str) -> list[Row[Any]]:
    own = select(*trials.c["id", "position", "dataset_id", "arm", "repeat", "status", "rounds"])
    own = own.add_columns(*trials.c["error", "stop_reason", "seconds"])
    own = own.filter_by(experiment_id=experiment_id)
    return list(connection.execute(own.order_by(trials.c.position)))


def in_batches(listed: Sequence[Row[Any]], rounds: int) -> Iterator[dict[int, Row[Any]]]:
    """Trials by position, with about that many rounds in each batch."""
    batch, size = {}, 0
    for trial in listed:
        batch[trial.position] = trial
        size += trial.rounds + _ROUNDS_WORTH_A_TRIAL
        if size >= rounds:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def series_names(connection: Connection, succeeded: Sequence[Row[Any]]) -> list[str]:
    """The trials of one arm on one data set all record the same series."""
    trial_ids = list({(trial.dataset_id, trial.arm): trial.id for trial in succeeded}.values())
    names = select(curves.c.series).distinct().where(curves.c.trial_id.in_(trial_ids))
    return list(connection.scalars(names))


def points(connection: Connection, trial_id: str, names: Sequence[str]) -> dict[str, bytes]:
    """A trial's packed curve for each of the series `names`."""
    own = select(curves.c.series, curves.c.points).filter_by(trial_id=trial_id)
    return dict(connection.execute(own.where(curves.c.series.in_(names))).all())


def scores(
    connection: Connection,
    experiment_id: str,
    positions: Collection[int],
    metric: str,
    usual_axes: dict[str, bytes],
) -> list[Row[Any]]:
    """The succeeded trials within the span of `positions`, each with one metric.

    A column follows for each axis, null where it is the usual one. Most are, and are not sent.
    """
    source: FromClause = trials
    joined = [curves.alias() for _ in range(1 + len(usual_axes))]
    for table, name in zip(joined, (metric, *usual_axes), strict=True):
        is_wanted = (table.c.trial_id == trials.c.id) & (table.c.series == name)
        source = source.outerjoin(table, is_wanted)
    axes = [
        func.nullif(table.c.points, literal(usual, LargeBinary), type_=LargeBinary)
        for table, usual in zip(joined[1:], usual_axes.values(), strict=True)
    ]
    statement = (
        select(*trials.c["position", "selection_seconds", "stops", "reference", "reliance"])
        .add_columns(*joined[0].c["points", "area", "final", "constant"], *axes)
        .select_from(source)
        .where(_succeeded_among(experiment_id, positions))
    )
    return list(connection.execute(statement.order_by(trials.c.position)))


def _succeeded_among(experiment_id: str, positions: Collection[int]) -> ColumnElement[bool]:
    is_among = trials.c.position.between(min(positions), max(positions))
    is_own = trials.c.experiment_id == experiment_id
    return is_own & (trials.c.status == Status.SUCCEEDED) & is_among


def series_of(
    connection: Connection, experiment_id: str, positions: Collection[int], *columns: str
) -> list[Row[Any]]:
    """A trial's position, the name of a series and its `columns`, for each series."""
    statement = select(trials.c.position, curves.c.series, *curves.c[columns])
    statement = statement.join_from(trials, curves)
    return list(connection.execute(statement.where(_succeeded_among(experiment_id, positions))))


def logs_of(
    connection: Connection, experiment_id: str, positions: Collection[int]
) -> list[Row[Any]]:
    """The stored queries of the succeeded trials at `positions`, in order."""
    statement = select(trials.c.position, trial_logs.c.queries).join_from(trials, trial_logs)
    statement = statement.where(_succeeded_among(experiment_id, positions))
    return list(connection.execute(statement.order_by(trials.c.position, trial_logs.c.first_round)))


def areas(connection: Connection, experiment_id: str, metric: str) -> list[float | None]:
    """One for every trial, by position."""
    of_metric = (curves.c.trial_id == trials.c.id) & (curves.c.series == metric)
    statement = select(curves.c.area).select_from(trials).outerjoin(curves, of_metric)
    own = statement.where(trials.c.experiment_id == experiment_id)
    return list(connection.scalars(own.order_by(trials.c.position)))


def arms_across(
    connection: Connection,
    limit: int,
    after: tuple[str, int, int] | None,
    of_experiments: Sequence[ColumnElement[bool]],
    of_rows: Sequence[ColumnElement[bool]],
) -> list[Row[Any]]:
    """A row for each experiment, data set and arm, the newest experiment first."""
    own, used = experiments.c, experiment_datasets.c
    # Every experiment gives at least one row, bar the one at the cursor, so these are enough.
    newest = select(own.id).where(*of_experiments).order_by(own.id.desc()).limit(limit + 1)
    conditions = list(of_rows)
    if after:
        newest = newest.where(own.id <= after[0])
        is_later = tuple_(used.position, arms.c.position) > tuple_(*map(literal, after[1:]))
        conditions.append(or_(own.id < after[0], is_later))
    statement = (
        select(own.id.label("experiment"), own.name, own.status, own.created_at)
        .add_columns(own.spec["metric"].as_string().label("metric"))
        .add_columns(used.dataset_id.label("dataset"), datasets.c.name.label("dataset_name"))
        .add_columns(used.position.label("dataset_position"), arms.c.position.label("arm"))
        .add_columns(*arms.c["label", "strategy", "learner"])
        .join_from(experiments, experiment_datasets)
        .join(datasets)
        .join(arms, arms.c.experiment_id == own.id)
        .where(own.id.in_(list(connection.scalars(newest))), *conditions)
        .order_by(own.id.desc(), used.position, arms.c.position)
    )
    return list(connection.execute(statement.limit(limit)))


def summaries(connection: Connection, metric: str, experiment_ids: Sequence[str]) -> list[Row[Any]]:
    """The area and final score of each succeeded trial that has them."""
    statement = (
        select(*trials.c["experiment_id", "dataset_id", "arm"], *curves.c["area", "final"])
        .join_from(trials, curves)
        .where(trials.c.experiment_id.in_(experiment_ids), trials.c.status == Status.SUCCEEDED)
        .where(curves.c.series == metric, curves.c.area.is_not(None), curves.c.final.is_not(None))
    )
    return list(connection.execute(statement))
