"""Finding trials that have run before, in any experiment, and reading what they stored."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from askwell.execution.task import Task
from askwell.spec import ExperimentSpec
from askwell.store import datasets, encodings, trials
from askwell.store.encoding_tables import RequestStatus
from askwell.trials.encoder_choice import fine_tuned_models
from askwell.trials.identity import arm_settings, digest_of, trial_key


class TrialKeys:
    """The keys of one experiment's trials, for as long as its specification stands."""

    def __init__(self, spec: ExperimentSpec, codes: Sequence[str]) -> None:
        self.spec = spec
        self._codes = codes
        self._arm_keys: dict[tuple[str, int], str] = {}

    def of(self, task: Task, trial: Row[Any]) -> str:
        """A hash of all that the trial's result depends on, but for its budget."""
        place = trial.dataset_id, trial.arm
        if place not in self._arm_keys:
            self._arm_keys[place] = self._arm_key(task, trial)
        return trial_key(self.spec, self._arm_keys[place], trial.repeat)

    def _arm_key(self, task: Task, trial: Row[Any]) -> str:
        arm = self.spec.strategies[trial.arm]
        settings = arm_settings(self.spec, arm, task.service.cache.dataset(trial.dataset_id))
        models = {settings["encoder"], *fine_tuned_models(self.spec, arm)}
        with task.service.database.read() as connection:
            stored = datasets.get(connection, trial.dataset_id)
            requests = encodings.requests_of(connection, trial.experiment_id)
        pinned = {
            one.model: one.pinned if one.status == RequestStatus.ATTACHED else one.status
            for one in requests
            if one.dataset_id == trial.dataset_id and one.model in models
        }
        return digest_of(settings, self._codes[trial.arm], stored and stored.content_hash, pinned)


def stored_work(task: Task, source: Row[Any]) -> tuple[list[Any], list[dict[str, Any]]] | None:
    """A trial's queries and series. None if it was deleted or changed while they were read."""
    with task.service.database.read() as connection:
        queries = trials.queries(connection, source.id, 0, source.rounds)
        series = trials.series(connection, source.id)
        now = trials.get(connection, source.id)
    compared = ("status", "key", "budget", "rounds")
    is_unchanged = now and all(getattr(now, name) == getattr(source, name) for name in compared)
    return (queries, series) if is_unchanged else None
