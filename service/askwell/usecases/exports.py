"""An experiment's results as tidy tables. No connection is held while a batch is being sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import to_json
from sqlalchemy import Row

from askwell.core.capabilities import REAL_TARGETS
from askwell.evaluation.metrics import METRICS
from askwell.results import formats
from askwell.store import experiments, results
from askwell.store.tables import Status
from askwell.store.trials import unpack
from askwell.usecases import dashboard
from askwell.usecases.replies import found
from askwell.usecases.service import Service

_ROUNDS_AT_ONCE = 20_000
_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_ARM = {"dataset": _TEXT, "dataset_name": _TEXT, "strategy": _TEXT}
_TRIAL = _ARM | {"repeat": _WHOLE}
_TO_TARGET = dict.fromkeys(["to_target_labels", "to_target_low", "to_target_high"], _WHOLE) | {
    "to_target_extrapolated": pa.bool_(),
    "to_target_chance": _REAL,
}

_Table = tuple[pa.Schema, Iterator[pa.Table]]


def stream(service: Service, experiment_id: str, query: dashboard.ExportQuery) -> Iterator[bytes]:
    """Any refusal is raised here, before the first byte."""
    if query.table == "summary":
        table = _summary(service, experiment_id, query)
    else:
        table = getattr(_TrialTables(service, experiment_id), query.table)()
    return formats.encode(*table, query.format)


def _summary(service: Service, experiment_id: str, query: dashboard.DashboardQuery) -> _Table:
    board = in_labels = dashboard.get(service, experiment_id, query)
    if any(dataset.unit != "labels" for dataset in board.datasets):
        in_labels = dashboard.get(service, experiment_id, query.model_copy(update={"x": "labels"}))
    area, final, labels_saved, saved = (
        [name, f"{name}_low", f"{name}_high"] for name in ("area", "final", "labels_saved", "saved")
    )
    schema = pa.schema(
        _ARM
        | dict.fromkeys(["learner", "metric"], _TEXT)
        | dict.fromkeys(["rank", "trials", "failed", "missing"], _WHOLE)
        | dict.fromkeys(area + final, _REAL)
        | dict.fromkeys(["baseline", "versus_baseline"], _TEXT)
        | dict.fromkeys([*labels_saved, "seconds_per_query", *saved], _REAL)
        | {"saved_unit": _TEXT, "constant_score": _REAL, "predicts": _TEXT, "notes": _TEXT}
        | (_TO_TARGET if query.target is not None else {})
        | {f"setting_{key}": _TEXT for own in board.settings.values() for key in own}
    )
    rows = []
    for dataset, by_labels in zip(board.datasets, in_labels.datasets, strict=True):
        shared = {
            "dataset": dataset.dataset,
            "dataset_name": dataset.name,
            "metric": board.metric,
            "saved_unit": dataset.unit,
            "constant_score": dataset.constant_score,
            "predicts": ", ".join(dataset.predicts),
            "notes": " ".join(dataset.notes) or None,
        }
        for arm in dataset.ranked_arms():
            row = dict(arm) | shared | {"strategy": arm.label, "labels_saved": None}
            row |= zip(area + final, (value for _, value in (*arm.area, *arm.final)), strict=True)
            for names, along in ((saved, arm), (labels_saved, by_labels.arms[arm.position])):
                if saving := along.labels_saved:
                    row |= zip(names, (saving.saved, saving.low, saving.high), strict=True)
            row |= {f"to_target_{key}": value for key, value in arm.to_target or ()}
            row |= {f"setting_{key}": at for key, at in board.settings.get(arm.label, {}).items()}
            rows.append(row)
    return schema, iter([pa.Table.from_pylist(rows, schema)])


class _TrialTables:
    """The tables of the trials that had succeeded when the export began."""

    def __init__(self, service: Service, experiment_id: str) -> None:
        self._database, self._id = service.database, experiment_id
        with self._database.read() as connection:
            row = found(experiments.get(connection, experiment_id), "experiment", experiment_id)
            self._labels = [arm.label for arm in results.arms_of(connection, experiment_id)]
            self._trials = results.trials_of(connection, experiment_id)
            self._succeeded = [one for one in self._trials if one.status == Status.SUCCEEDED]
            recorded = results.series_names(connection, self._succeeded)
        self._metrics, self._axes = dashboard.metrics_and_axes(recorded, row.spec["metric"])
        self._names = {one["id"]: one["name"] for one in row.provenance["datasets"]}
        self._is_real = REAL_TARGETS in METRICS[row.spec["metric"]].needs

    def curves(self) -> _Table:
        series = dict.fromkeys(["labels", *self._axes, *self._metrics], _REAL) | {"labels": _WHOLE}
        schema = pa.schema(_TRIAL | {"round": _WHOLE} | series)

        def batches() -> Iterator[pa.Table]:
            for listed, rows in self._batches(self._succeeded, results.series_of, "points"):
                lines = {(position, name): unpack(points) for position, name, points in rows}
                sizes = {position: trial.rounds + 1 for position, trial in listed.items()}
                keys = pa.Table.from_pylist([self._key(trial) for trial in listed.values()])
                columns = keys.take(np.repeat(np.arange(len(sizes)), list(sizes.values()))).columns
                columns.append(np.concatenate([np.arange(size) for size in sizes.values()]))
                for name, kind in series.items():
                    parts = [
                        lines.get((at, name), np.full(size, np.nan)) for at, size in sizes.items()
                    ]
                    columns.append(pa.array(np.concatenate(parts), from_pandas=True).cast(kind))
                yield pa.table(columns, schema=schema)

        return schema, batches()

    def queries(self) -> _Table:
        schema = pa.schema(
            _TRIAL
            | {"round": _WHOLE, "kind": _TEXT, "row": _WHOLE}
            | {"answer": _REAL if self._is_real else _TEXT, "cost": _REAL, "score": _REAL}
            | {"cold_start": pa.bool_(), "words": _TEXT, "point": _TEXT, "votes": _TEXT}
        )

        def flat(query: dict[str, Any]) -> dict[str, Any]:
            nested = {
                key: to_json(value).decode()
                for key, value in query.items()
                if isinstance(value, list | dict)
            }
            return {"cold_start": False, **query, **nested}

        def batches() -> Iterator[pa.Table]:
            for listed, rows in self._batches(self._succeeded, results.logs_of):
                keys = {position: self._key(trial) for position, trial in listed.items()}
                records = [keys[at] | flat(query) for at, queries in rows for query in queries]
                yield pa.Table.from_pylist(records, schema)

        return schema, batches()

    def trials(self) -> _Table:
        """Every trial, finished or not."""
        scores = [f"{metric}_{part}" for metric in self._metrics for part in ("area", "final")]
        schema = pa.schema(
            _TRIAL
            | dict.fromkeys(["id", "status", "stop_reason", "error"], _TEXT)
            | {"rounds": _WHOLE}
            | dict.fromkeys(["seconds", "labels", "cost", *scores], _REAL)
        )

        def batches() -> Iterator[pa.Table]:
            for listed, rows in self._batches(self._trials, results.series_of, "area", "final"):
                scored: dict[int, dict[str, float]] = defaultdict(dict)
                for at, name, area, final in rows:
                    scored[at] |= {name: final, f"{name}_area": area, f"{name}_final": final}
                records = [
                    {**trial._mapping, **self._key(trial), **scored[at]}
                    for at, trial in listed.items()
                ]
                yield pa.Table.from_pylist(records, schema)

        return schema, batches()

    def _key(self, trial: Row[Any]) -> dict[str, Any]:
        dataset = trial.dataset_id
        values = dataset, self._names[dataset], self._labels[trial.arm], trial.repeat
        return dict(zip(_TRIAL, values, strict=True))

    def _batches(
        self, trials: list[Row[Any]], read: Callable[..., list[Row[Any]]], *columns: str
    ) -> Iterator[tuple[dict[int, Row[Any]], list[Any]]]:
        for listed in results.in_batches(trials, _ROUNDS_AT_ONCE):
            with self._database.read() as connection:
                rows = read(connection, self._id, listed, *columns)
                # The export of an experiment that is deleted meanwhile must break, not look whole.
                found(experiments.get(connection, self._id), "experiment", self._id)
            done = {at for at, trial in listed.items() if trial.status == Status.SUCCEEDED}
            yield listed, [row for row in rows if row.position in done]
