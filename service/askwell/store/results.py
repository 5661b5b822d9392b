"""Reading what many trials found, in a number of statements that does not grow with them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, FromClause, LargeBinary, Row, func, literal, select

from askwell.store.tables import Status, arms, curves, trials


def arms_of(connection: Connection, experiment_id: str) -> list[Row[Any]]:
    own = select(arms).filter_by(experiment_id=experiment_id)
    return list(connection.execute(own.order_by(arms.c.position)))


def trials_of(connection: Connection, experiment_id: str) -> list[Row[Any]]:
    columns = trials.c["id", "position", "dataset_id", "arm", "repeat", "status", "rounds", "error"]
    own = select(*columns).filter_by(experiment_id=experiment_id)
    return list(connection.execute(own.order_by(trials.c.position)))


def series_names(connection: Connection, trial_ids: Sequence[str]) -> list[str]:
    names = select(curves.c.series).distinct().where(curves.c.trial_id.in_(trial_ids))
    return list(connection.scalars(names))


def points(connection: Connection, trial_id: str, names: Sequence[str]) -> dict[str, bytes]:
    own = select(curves.c.series, curves.c.points).filter_by(trial_id=trial_id)
    return dict(connection.execute(own.where(curves.c.series.in_(names))).all())


def scores(
    connection: Connection,
    experiment_id: str,
    positions: tuple[int, int],
    metric: str,
    usual_axes: dict[str, bytes],
) -> list[Row[Any]]:
    """The succeeded trials from one position through another, each with one metric.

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
        select(*trials.c["position", "selection_seconds", "stops", "reference"])
        .add_columns(*joined[0].c["points", "area", "final"], *axes)
        .select_from(source)
        .where(trials.c.experiment_id == experiment_id, trials.c.status == Status.SUCCEEDED)
        .where(trials.c.position.between(*positions))
    )
    return list(connection.execute(statement.order_by(trials.c.position)))
