"""Rebuilding a trial from its stored log."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Row

from askwell.errors import InvalidInput
from askwell.execution.kept_campaigns import KeptCampaigns
from askwell.execution.task import Task
from askwell.spec import ExperimentSpec
from askwell.store import trials
from askwell.trials.encoder_choice import have_same_inputs
from askwell.trials.memory import arm_bytes
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.usecases.encodings import encoded

_MOST_PAUSED = 2
_PAUSED_MEMORY_SHARE = 0.1
_BYTES_PER_VALUE = 20


class InputsUnavailable(Exception):
    """This worker cannot load a trial's inputs, as with a full disk or a missing plug-in."""


@contextmanager
def loading_inputs(task: Task) -> Iterator[None]:
    """Raise `InputsUnavailable` for a failure in the block that another worker might not have."""
    try:
        yield
    except (OSError, InvalidInput) as error:
        raise InputsUnavailable(f"worker {task.worker.name} cannot load it: {error}") from error


class TrialCache:
    """What a worker keeps between tasks, so that the next slice starts quickly."""

    def __init__(self) -> None:
        self.paused: dict[str, Simulation] = {}
        """Unfinished trials by id, which need no replay."""
        self.batch_sizes: dict[str, int] = {}
        """How many trials to claim at once, by experiment."""
        self.unloadable: dict[str, tuple[float, object]] = {}
        """When loading an experiment first failed, and its progress then."""
        self._next_collection = time.monotonic() + 1
        self._repeat: Repeat | None = None
        self._repeat_key: tuple[str, str, int] | None = None
        self._arm = 0
        self._spec_of_task: tuple[str, ExperimentSpec] | None = None
        self._specs: WeakKeyDictionary[Simulation, ExperimentSpec] = WeakKeyDictionary()

    def spec(self, task: Task, experiment_id: str) -> ExperimentSpec:
        """Read once a task. Whatever changes an experiment's trials also ends its tasks."""
        if self._spec_of_task is None or self._spec_of_task[0] != task.id:
            with loading_inputs(task):
                self._spec_of_task = task.id, task.service.cache.spec(experiment_id)
        return self._spec_of_task[1]

    def resume(self, task: Task, trial: Row[Any], rounds: int) -> Simulation:
        """Return the trial as it stood after `rounds` stored rounds."""
        started = time.monotonic()
        simulation = self.paused.pop(trial.id, None)
        spec = self.spec(task, trial.experiment_id)
        if not simulation or simulation.rounds > rounds or self._specs[simulation] is not spec:
            self.drop_large_trials(task.service.settings.max_trial_bytes)
            repeat = self.repeat_of(task, trial)
            if task.worker.cache(KeptCampaigns):
                arm = repeat.spec.strategies[trial.arm]
                make_room(task, arm_bytes(repeat.spec, arm, repeat.dataset, repeat.split))
            simulation = Simulation(repeat, repeat.spec.strategies[trial.arm])
            self._specs[simulation] = spec
        if simulation.rounds < rounds:
            with task.service.database.read() as connection:
                queries = trials.queries(connection, trial.id, simulation.rounds, rounds)
                curve = trials.curve(connection, trial.id, rounds)
            simulation.replay(queries, curve)
        task.note_resume_cost(time.monotonic() - started)
        return simulation

    def pause(self, trial_id: str, simulation: Simulation) -> None:
        """Cache a simulation whose rounds are all stored, so that resuming it needs no replay."""
        self.paused[trial_id] = simulation
        if len(self.paused) > _MOST_PAUSED:
            del self.paused[next(iter(self.paused))]

    def collect_garbage(self) -> None:
        """Free finished runs. They hold reference cycles, and large arrays never trigger the
        collector."""
        if (started := time.monotonic()) > self._next_collection:
            gc.collect()
            self._next_collection = started + 30 * (time.monotonic() - started)

    def drop_large_trials(self, limit: int) -> None:
        """The memory limit is for one trial, so only small ones are kept beside another."""
        share = _PAUSED_MEMORY_SHARE * limit
        large = [key for key, one in self.paused.items() if _bytes_held(one) > share]
        for trial_id in large:
            del self.paused[trial_id]
        if large:
            gc.collect()

    def repeat_of(self, task: Task, trial: Row[Any]) -> Repeat:
        """The split and features of a trial's repeat, reused by consecutive trials."""
        key = (trial.experiment_id, trial.dataset_id, trial.repeat)
        spec, last = self.spec(task, trial.experiment_id), self._repeat
        is_alike = (
            last and last.spec is spec and self._repeat_key and key[:2] == self._repeat_key[:2]
        )
        if last and is_alike and have_same_inputs(last.spec, trial.arm, self._arm):
            if key == self._repeat_key:
                return last
            dataset = last.dataset
        else:
            with loading_inputs(task):
                dataset = task.service.cache.dataset(trial.dataset_id)
            self._repeat, self._arm, arm = None, trial.arm, spec.strategies[trial.arm]
            dataset = encoded(
                task.service, trial.experiment_id, spec, arm, trial.dataset_id, dataset
            )
        self._repeat, self._repeat_key = Repeat(spec, dataset, trial.repeat), key
        return self._repeat


def make_room(task: Task, needed_bytes: float) -> None:
    """Drop what the worker keeps for other jobs, until `needed_bytes` more fit within the limit."""
    limit = task.service.settings.max_trial_bytes
    task.worker.cache(TrialCache).drop_large_trials(limit)
    task.worker.cache(KeptCampaigns).shrink_to(limit - needed_bytes)


def _bytes_held(simulation: Simulation) -> float:
    state = simulation.run.state
    features: int = state.problem.points.matrix.size * _BYTES_PER_VALUE
    parts = (state.learner, simulation.run.plan.strategy)
    return features + sum(part.memory_bytes(state.shape) for part in parts)
