"""The owner's side of a shared scoring step.

The owner works through the blocks itself while idle workers take others, and at the end computes
any that have not come back within the time of one block. So it cannot deadlock, and a helper's
death costs it next to nothing.
"""

import time
from collections.abc import Callable

from askwell.core.sharing import ScoringStep
from askwell.execution.checkpoints import ClaimedTrial
from askwell.execution.task import Task
from askwell.numerics.arrays import Floats
from askwell.store import experiments, steps, tasks, workers
from askwell.store.steps import StepKey
from askwell.store.tasks import Job, JobKind, Priority

WORTH_SHARING_SECONDS = 0.3
HANDOVER_SECONDS = 0.25
"""About what a shared step loses when one of its tasks ends and a new one takes over."""
POLL_SECONDS = 0.004
_CLAIM_SECONDS = 0.2
_LONGEST_WAIT_SECONDS = 1.0


def take_blocks(
    task: Task,
    key: StepKey,
    step: ScoringStep,
    unsent: dict[int, Floats],
    yield_if_due: Callable[[], None],
) -> dict[int, Floats]:
    """Store `unsent`, then claim, score and store blocks until none is left. Returns all those."""
    scored, wanted = dict(unsent), 1
    while claimed := _exchange(task, key, unsent, wanted):
        started = time.monotonic()
        unsent = {block: step.compute(block) for block in claimed}
        scored |= unsent
        # Claims shrink towards the end, so that everybody finishes together.
        fitting = int(len(claimed) * _CLAIM_SECONDS / (time.monotonic() - started))
        wanted = max(1, min(fitting, (step.block_count - claimed.stop) // 4))
        try:
            yield_if_due()
        except BaseException:
            _exchange(task, key, unsent, 0)
            raise
    return scored


def _exchange(task: Task, key: StepKey, scored: dict[int, Floats], wanted: int) -> range:
    with task.write() as connection:
        return steps.exchange(connection, key, task.worker.name, scored, wanted)


class ShardOwner:
    """Times a trial's scoring blocks, and offers the rest of any step that turns out slow."""

    def __init__(
        self,
        task: Task,
        trial: ClaimedTrial,
        checkpoint: Callable[[], None],
        checkpoint_or_yield: Callable[[], None],
    ) -> None:
        self.has_offered = False
        self._task = task
        self._trial = trial
        self._checkpoint = checkpoint
        self._checkpoint_or_yield = checkpoint_or_yield
        self._block_seconds: dict[int, float] = {}
        """The latest time of a block, for each of a round's steps."""
        self._round_started = time.monotonic()

    def begin_round(self) -> None:
        self._round_started = time.monotonic()

    def share(self, step: ScoringStep) -> list[Floats]:
        scored: dict[int, Floats] = {}
        started = time.monotonic()
        while (left := step.block_count - len(scored)) > 0:
            if left > 1 and left * self._block_seconds.get(step.call, 0) >= WORTH_SHARING_SECONDS:
                # A task that takes over within this step must first redo the round up to here.
                redone = time.monotonic() - self._round_started
                self._task.note_resume_cost(max(redone, HANDOVER_SECONDS))
                self._share_rest(step, scored)
                self.begin_round()
                break
            scored[len(scored)] = step.compute(len(scored))
            self._block_seconds[step.call] = (time.monotonic() - started) / len(scored)
        return [scored[block] for block in range(step.block_count)]

    def _share_rest(self, step: ScoringStep, scored: dict[int, Floats]) -> None:
        key = StepKey(self._trial.row.id, step.round, step.call)
        self._checkpoint()  # Helpers replay the log.
        self._offer(key, step.block_count, len(scored))
        started, alone = time.monotonic(), len(scored)
        scored |= take_blocks(self._task, key, step, scored, self._checkpoint_or_yield)
        if len(scored) > alone:
            self._block_seconds[step.call] = (time.monotonic() - started) / (len(scored) - alone)
        # A block under way elsewhere is usually back sooner than it could be computed here.
        deadline = time.monotonic() + min(self._block_seconds[step.call], _LONGEST_WAIT_SECONDS)
        while missing := self._collect(key, step, scored):
            if time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                continue
            last = {missing[-1]: step.compute(missing[-1])}
            scored |= last
            if len(missing) > 1:
                _exchange(self._task, key, last, 0)
                self._checkpoint_or_yield()

    def _offer(self, key: StepKey, block_count: int, next_block: int) -> None:
        task, self.has_offered = self._task, True
        job = Job(JobKind.SCORE_BLOCKS, key.trial_id, task.queue, Priority.SPARE_TIME, task.subject)
        with task.write() as connection:
            experiments.lock(connection, task.subject, shared=True)
            steps.offer(connection, key, block_count, next_block)
            slots, idle = workers.capacity(connection, task.queue)
            messages = tasks.fill_window(connection, job, idle, min(slots, block_count) - 1)
        task.service.broker.send(messages)

    def _collect(self, key: StepKey, step: ScoringStep, scored: dict[int, Floats]) -> list[int]:
        """Add what helpers have stored, and return the blocks that are still missing."""
        missing = [block for block in range(step.block_count) if block not in scored]
        if missing:
            with self._task.service.database.read() as connection:
                for block, (worker_name, scores) in steps.stored(connection, key, missing).items():
                    scored.setdefault(block, scores)
                    self._trial.workers[worker_name] = None
        return [block for block in missing if block not in scored]
