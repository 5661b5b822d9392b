"""Rebuilding a trial from its stored log."""

import gc
from typing import Any

from sqlalchemy import Row

from askwell.errors import InvalidInput
from askwell.execution.worker import Worker
from askwell.store import trials
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation

_MOST_PARKED = 2
_PARKED_SHARE = 0.1
_BYTES_A_VALUE = 20


class Interrupted(BaseException):
    """Leaves a trial between two rounds or blocks. No strategy's `except` can catch it."""


class Unequipped(Exception):
    """This worker cannot load a trial's inputs, as with a full disk or a missing plug-in."""


class Resumer:
    """Builds simulations. Trials of one repeat that follow each other share their features."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._repeat: Repeat | None = None
        self._dataset_key: tuple[str, str] | None = None

    def resume(self, trial: Row[Any], rounds: int) -> Simulation:
        """The trial as it stood after `rounds` stored rounds."""
        simulation = self._worker.parked.pop(trial.id, None)
        if simulation is None or simulation.rounds > rounds:
            self._make_room()
            repeat = self.repeat_of(trial)
            simulation = Simulation(repeat, repeat.spec.strategies[trial.arm])
        if simulation.rounds < rounds:
            with self._worker.service.database.read() as connection:
                queries = trials.queries(connection, trial.id, simulation.rounds, rounds)
                curve = trials.curve(connection, trial.id, rounds)
            simulation.replay(queries, curve)
        return simulation

    def park(self, trial_id: str, simulation: Simulation) -> None:
        """Keep a simulation all of whose rounds are stored."""
        parked = self._worker.parked
        parked[trial_id] = simulation
        if len(parked) > _MOST_PARKED:
            del parked[next(iter(parked))]

    def _make_room(self) -> None:
        """The limit on memory is for one trial, so only small ones stay parked beside another."""
        parked, limit = self._worker.parked, self._worker.service.settings.max_trial_bytes
        large = [key for key, one in parked.items() if _bytes_held(one) > _PARKED_SHARE * limit]
        for trial_id in large:
            del parked[trial_id]
        if large:
            gc.collect()

    def repeat_of(self, trial: Row[Any]) -> Repeat:
        cache, last = self._worker.service.cache, self._repeat
        key = (trial.experiment_id, trial.dataset_id)
        if last is None or key != self._dataset_key:
            try:
                spec, dataset = cache.spec(trial.experiment_id), cache.dataset(trial.dataset_id)
            except (OSError, InvalidInput) as error:
                raise Unequipped(f"worker {self._worker.name} cannot load it: {error}") from error
        elif last.randomness.repeat == trial.repeat:
            return last
        else:
            spec, dataset = last.spec, last.dataset
        self._repeat, self._dataset_key = Repeat(spec, dataset, trial.repeat), key
        return self._repeat


def _bytes_held(simulation: Simulation) -> float:
    state = simulation.run.state
    features: int = state.problem.points.matrix.size * _BYTES_A_VALUE
    parts = (state.learner, state.plan.strategy)
    return features + sum(part.memory_bytes(state.shape) for part in parts)
