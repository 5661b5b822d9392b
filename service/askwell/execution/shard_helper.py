"""The task that helps with a shared scoring step: replay the trial's log, then score its blocks."""

import time
from contextlib import suppress
from typing import Any

from sqlalchemy import Row

from askwell.core.sharing import ScoringStep
from askwell.execution.resuming import InputsUnavailable, TrialCache
from askwell.execution.shard_owner import HANDOVER_SECONDS, POLL_SECONDS, take_blocks
from askwell.execution.task import Interrupted, Task
from askwell.numerics.arrays import Floats
from askwell.store import steps
from askwell.store.steps import StepKey
from askwell.store.tables import ACTIVE
from askwell.versions import engine_version

_LINGER_SECONDS = 1.0
"""How long to wait for the trial's next step, which saves a message and a replay for each."""


class _StepDone(BaseException):
    """Leaves the strategy once its step has no more blocks; only the owner goes on to pick."""


def score_blocks(task: Task) -> None:
    """Score the blocks that the trial `task.subject` offers, until no more are offered."""
    task.note_resume_cost(HANDOVER_SECONDS)
    last_needed = time.monotonic()
    while (waited := time.monotonic() - last_needed) < _LINGER_SECONDS:
        with task.service.database.read() as connection:
            trial = steps.trial_with_offer(connection, task.subject)
        if trial is None or trial.status not in ACTIVE or trial.engine != engine_version():
            return
        if trial.untaken_blocks:
            try:
                _help(task, trial, StepKey(trial.id, trial.round, trial.call))
            except InputsUnavailable:
                return
            last_needed = time.monotonic()
        else:
            time.sleep(POLL_SECONDS + waited / 10)
            _yield_if_needed(task)


def _yield_if_needed(task: Task) -> None:
    """Helping is for spare time, so any other job comes first."""
    if task.others_are_waiting(0.25) or task.should_yield():
        raise Interrupted


def _help(task: Task, trial: Row[Any], key: StepKey) -> None:
    def share(step: ScoringStep) -> list[Floats]:
        if step.call != key.call:
            return _earlier_scores(task, key, step)
        task.note_resume_cost(time.monotonic() - started)
        take_blocks(task, key, step, {}, lambda: _yield_if_needed(task))
        raise _StepDone

    cache, started = task.worker.cache(TrialCache), time.monotonic()
    simulation = cache.resume(task, trial, key.round - 1)
    simulation.run.state.sharer = share
    try:
        with suppress(_StepDone):
            simulation.run.ask()
    except Interrupted:
        cache.pause(trial.id, simulation)
        raise
    cache.pause(trial.id, simulation)


def _earlier_scores(task: Task, key: StepKey, step: ScoringStep) -> list[Floats]:
    """The scores of an earlier step of the same round."""
    blocks = range(step.block_count)
    with task.service.database.read() as connection:
        stored = steps.stored(connection, key._replace(call=step.call), blocks)
    return [stored[at].scores if at in stored else step.compute(at) for at in blocks]
