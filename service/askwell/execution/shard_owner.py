"""The owner's side of a shared scoring step.

The owner works through the blocks itself while idle workers take others, and at the end computes
any that have not come back. It waits for nobody, so it cannot deadlock or be held up by a death.
"""

import time
from collections.abc import Callable

from askwell.core.sharing import ScoringStep
from askwell.execution.checkpoints import HeldTrial
from askwell.execution.worker import Worker
from askwell.numerics.arrays import Floats
from askwell.store import steps, workers
from askwell.store.steps import StepKey
from askwell.usecases.service import Job, JobKind

WORTH_SHARING_SECONDS = 0.3
_CLAIM_SECONDS = 0.2


def take_blocks(
    worker: Worker,
    key: StepKey,
    step: ScoringStep,
    unsent: dict[int, Floats],
    attend: Callable[[], None],
) -> dict[int, Floats]:
    """Store `unsent`, then claim, score and store blocks until none is left. Returns all those."""
    scored, wanted = dict(unsent), 1
    while True:
        with worker.service.database.write() as connection:
            claimed = steps.exchange(connection, key, worker.name, unsent, wanted)
        if not claimed:
            return scored
        started = time.monotonic()
        unsent = {block: step.compute(block) for block in claimed}
        scored |= unsent
        # Claims shrink towards the end, so that everybody finishes together.
        fitting = int(len(claimed) * _CLAIM_SECONDS / (time.monotonic() - started))
        wanted = max(1, min(fitting, (step.block_count - claimed.stop) // 4))
        try:
            attend()
        except BaseException:
            with worker.service.database.write() as connection:
                steps.exchange(connection, key, worker.name, unsent, 0)
            raise


class StepOwner:
    def __init__(
        self, worker: Worker, trial: HeldTrial, save: Callable[[], None], attend: Callable[[], None]
    ) -> None:
        self.has_offered = False
        self._worker = worker
        self._database = worker.service.database
        self._trial = trial
        self._save = save
        self._attend = attend
        self._block_seconds = 0.0

    def share(self, step: ScoringStep) -> list[Floats]:
        scored: dict[int, Floats] = {}
        started = time.monotonic()
        while len(scored) < step.block_count:
            if self._block_seconds * (step.block_count - len(scored)) >= WORTH_SHARING_SECONDS:
                self._offer(step, scored)
                break
            scored[len(scored)] = step.compute(len(scored))
            self._block_seconds = (time.monotonic() - started) / len(scored)
        return [scored[block] for block in range(step.block_count)]

    def _offer(self, step: ScoringStep, scored: dict[int, Floats]) -> None:
        key = StepKey(self._trial.row.id, step.round, step.call)
        self._save()  # Helpers replay the log.
        self.has_offered = True
        with self._database.write() as connection:
            steps.offer(connection, key, step.block_count, len(scored))
            _, idle = workers.count_live(connection)
        if idle:
            job = Job(JobKind.SCORE_BLOCKS, key.trial_id)
            self._worker.service.messenger(job, min(idle, step.block_count))

        started, alone = time.monotonic(), len(scored)
        scored |= take_blocks(self._worker, key, step, scored, self._attend)
        if len(scored) > alone:
            self._block_seconds = (time.monotonic() - started) / (len(scored) - alone)
        while missing := self._collect(key, step, scored):
            last = {missing[-1]: step.compute(missing[-1])}
            scored |= last
            if len(missing) > 1:
                with self._database.write() as connection:
                    steps.exchange(connection, key, self._worker.name, last, 0)
                self._attend()

    def _collect(self, key: StepKey, step: ScoringStep, scored: dict[int, Floats]) -> list[int]:
        """Add what helpers have stored, and return the blocks that are still missing."""
        missing = [block for block in range(step.block_count) if block not in scored]
        if missing:
            with self._database.read() as connection:
                for block, (worker_name, scores) in steps.stored(connection, key, missing).items():
                    scored.setdefault(block, scores)
                    self._trial.workers[worker_name] = None
        return [block for block in missing if block not in scored]
