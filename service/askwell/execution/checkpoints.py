"""A claimed trial, and what there is to store of it."""

import time
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Row

from askwell.evaluation.areas import area
from askwell.store.tables import Status
from askwell.store.trials import Checkpoint, pack
from askwell.trials.simulation import Simulation
from askwell.versions import engine_version

_RESULT_COLUMNS = ("rounds", "selection_seconds", "stop_reason", "stops", "reliance")


class Copied(NamedTuple):
    """Another trial that succeeded, with all that it stored."""

    source: Row[Any]
    queries: list[Any]
    series: list[dict[str, Any]]


class ClaimedTrial:
    """A trial under this task's lease, with what has not been stored of it yet."""

    def __init__(self, row: Row[Any], worker_name: str, lease: str) -> None:
        self.row = row
        self.key: str | None = row.key
        self.budget: str | None = row.budget
        self.kept_rounds: int = row.kept_rounds
        self.copied: Copied | None = None
        self.status = Status.RUNNING
        self.error: str | None = None
        self.simulation: Simulation | None = None
        self.reference: dict[str, float] | None = None
        self.reliance: dict[str, float] = {}
        self.workers = dict.fromkeys([*row.workers, worker_name])
        self.seconds: float = row.seconds
        self.unsaved_seconds = 0.0
        self.has_shards = False
        """Whether it has ended, and may have left scoring blocks to delete."""
        self._selection_seconds: float = row.selection_seconds
        self._lease, self._worker_name = lease, worker_name
        self._saved_rounds: int = row.rounds
        self._timed_at = time.monotonic()

    def start_again(self, row: Row[Any]) -> None:
        """Go on from `row`, which is the trial's own once it has been erased."""
        self.row, self._saved_rounds, self._selection_seconds, self.kept_rounds = row, 0, 0.0, 0
        self.workers = dict.fromkeys([self._worker_name])

    def update_seconds(self) -> None:
        """Add the time since the last call to the trial's."""
        elapsed = time.monotonic() - self._timed_at
        self._timed_at += elapsed
        self.seconds += elapsed
        self.unsaved_seconds += elapsed

    def projected_seconds(self) -> float | None:
        """How long a running trial will have taken at its pace so far, once it has a pace."""
        simulation = self.simulation
        if self.status is not Status.RUNNING or simulation is None or not simulation.rounds:
            return None
        spent = simulation.run.state.history.spent
        return self.seconds * simulation.spendable / spent if spent else None

    def checkpoint(self) -> Checkpoint:
        """All that is new since the last checkpoint."""
        columns = {
            "status": self.status,
            "lease": self._lease if self.status is Status.RUNNING else None,
            "error": self.error,
            "engine": engine_version(),
            "key": self.key,
            "budget": self.budget,
            "reused_from": None,
            "kept_rounds": self.kept_rounds,
            "workers": list(self.workers),
            "seconds": self.seconds,
            "selection_seconds": self._selection_seconds,
            "rounds": self._saved_rounds,
            "losses": self.row.losses,
            "stop_reason": None,
            "stops": self.row.stops,
            "reference": self.reference,
            "reliance": self.reliance or None,
        }
        self.unsaved_seconds = 0.0
        if self.copied:
            source, queries, series = self.copied
            columns |= {name: getattr(source, name) for name in _RESULT_COLUMNS}
            return Checkpoint(self.row.id, columns | {"reused_from": source.id}, queries, series)
        simulation = self.simulation
        if simulation is None or not simulation.curve:
            return Checkpoint(self.row.id, columns)
        saved, rounds = self._saved_rounds, simulation.rounds
        self._saved_rounds = rounds
        labels = simulation.curve["labels"]
        columns |= {
            "selection_seconds": self._selection_seconds + simulation.selection_seconds,
            "rounds": rounds,
            "losses": 0 if rounds > self.row.rounds else self.row.losses,
            "stop_reason": simulation.run.stop_reason,
            "stops": {
                name: {**stop._asdict(), "labels": int(labels[stop.round])}
                for name, stop in simulation.run.stops.items()
                if stop.round <= rounds
            },
        }
        queries = [query for query in simulation.queries if saved < query["round"] <= rounds]
        return Checkpoint(self.row.id, columns, queries, _series(simulation))


def _series(simulation: Simulation) -> list[dict[str, Any]]:
    run, cost = simulation.run, np.array(simulation.curve["cost"], np.float64)
    stop = run.stops.get(run.stop_reason or "")
    span, constants, rows = float(simulation.spendable), simulation.constant_scores, []
    for name, points in simulation.curve.items():
        values = np.fromiter(points, np.float64, len(points))
        # A rule may keep an earlier model, but what was spent stays spent.
        final = values[stop.kept_round if stop and name not in simulation.axes else -1]
        summary = {
            "area": area(cost, values, span),
            "final": float(final),
            "constant": constants.get(name, np.nan),
        }
        defined = {key: value if isfinite(value) else None for key, value in summary.items()}
        rows.append({"series": name, "points": pack(values), **defined})
    return rows
