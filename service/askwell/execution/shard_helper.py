"""The helper's side of a shared scoring step: replay the trial's log, then score its blocks."""

import time
from contextlib import suppress
from typing import Any, NoReturn

from sqlalchemy import Row

from askwell.core.sharing import ScoringStep
from askwell.execution.preemption import Lookout
from askwell.execution.resuming import Interrupted, Resumer
from askwell.execution.shard_owner import take_blocks
from askwell.execution.worker import Worker
from askwell.numerics.arrays import Floats
from askwell.store import steps, trials
from askwell.store.steps import StepKey
from askwell.versions import engine_version

_LINGER_SECONDS = 1.0
"""How long to wait for the trial's next step, which saves waking up and replaying for each."""
_POLL_SECONDS = 0.01


class _StepDone(BaseException):
    """Leaves the strategy once its step has no more blocks; only the owner goes on to pick."""


def score_blocks(worker: Worker, trial_id: str) -> None:
    with suppress(Interrupted):
        _Helper(worker, trial_id).run()


class _Helper:
    def __init__(self, worker: Worker, trial_id: str) -> None:
        self._worker = worker
        self._database = worker.service.database
        self._trial_id = trial_id
        self._resumer = Resumer(worker)
        self._attend = Lookout(worker).attend

    def run(self) -> None:
        last_needed = time.monotonic()
        while (waited := time.monotonic() - last_needed) < _LINGER_SECONDS:
            with self._database.read() as connection:
                offers = steps.on_offer(connection, engine_version(), self._trial_id)
                trial = trials.get(connection, self._trial_id) if offers else None
            if trial:
                self._help(trial, StepKey(trial.id, offers[0].round, offers[0].call))
                last_needed = time.monotonic()
            else:
                time.sleep(_POLL_SECONDS + waited / 10)
                self._attend()

    def _help(self, trial: Row[Any], key: StepKey) -> None:
        def share(step: ScoringStep) -> list[Floats]:
            return self._take_part(key, step) if step.call == key.call else self._recall(key, step)

        simulation = self._resumer.resume(trial, key.round - 1)
        simulation.run.state.sharer = share
        with suppress(_StepDone):
            simulation.run.ask()
        self._resumer.park(trial.id, simulation)

    def _take_part(self, key: StepKey, step: ScoringStep) -> NoReturn:
        take_blocks(self._worker, key, step, {}, self._attend)
        raise _StepDone

    def _recall(self, key: StepKey, step: ScoringStep) -> list[Floats]:
        """The scores of an earlier step of the same round."""
        blocks = range(step.block_count)
        with self._database.read() as connection:
            stored = steps.stored(connection, key._replace(call=step.call), blocks)
        return [stored[at].scores if at in stored else step.compute(at) for at in blocks]
