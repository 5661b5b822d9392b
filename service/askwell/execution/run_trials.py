"""Running an experiment's queued trials, for as long as that is the fair use of a worker."""

import gc
import time
from collections import deque
from typing import Any

import structlog
from sqlalchemy import Connection, Row

from askwell.errors import Unavailable
from askwell.execution import queue
from askwell.execution.checkpoints import HeldTrial
from askwell.execution.recovery import MOST_LOSSES
from askwell.execution.resuming import Interrupted, Resumer, Unequipped
from askwell.execution.shard_owner import StepOwner
from askwell.execution.worker import Declined, Worker, describe_failure
from askwell.store import experiments, steps, trials, workers
from askwell.store.tables import Status
from askwell.trials.reference import whole_pool_scores
from askwell.usecases.experiments import count_finished
from askwell.usecases.service import Job, JobKind
from askwell.versions import engine_version

log = structlog.get_logger()

CHECKPOINT_SECONDS = 1.0
SLICE_SECONDS = 2.0
"""The least time on one experiment before another that has already started gets its turn."""
_LONGEST_CHECKPOINT_GAP = 2.0
_BATCH_SECONDS = 0.25
_LARGEST_BATCH = 64


def run_trials(worker: Worker, experiment_id: str) -> None:
    _Turn(worker, experiment_id).run()


class _Turn:
    """Short trials are claimed and stored in batches; long ones are checkpointed as they go."""

    def __init__(self, worker: Worker, experiment_id: str) -> None:
        self._worker = worker
        self._database = worker.service.database
        self._experiment_id = experiment_id
        self._resumer = Resumer(worker)
        self._claimed: deque[Row[Any]] = deque()
        self._finished: list[HeldTrial] = []
        self._next_collection = time.monotonic() + _BATCH_SECONDS
        self._slice_ends = time.monotonic() + SLICE_SECONDS
        self._next_checkpoint = self._next_look = time.monotonic() + CHECKPOINT_SECONDS
        self._is_hopeless = False

    def run(self) -> None:
        self._exchange(claim=1)
        try:
            while self._claimed:
                started, count = time.monotonic(), 0
                while self._claimed and time.monotonic() < started + 2 * _BATCH_SECONDS:
                    self._run_trial(self._claimed.popleft())
                    count += 1
                fitting = int(count * _BATCH_SECONDS / (time.monotonic() - started))
                batch = max(1, min(fitting, 4 * count, _LARGEST_BATCH))
                self._exchange(claim=0 if self._should_leave() else batch)
                self._next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
                self._collect_garbage()
        except Interrupted:
            pass

    def _collect_garbage(self) -> None:
        """A finished run is full of cycles, and large arrays never trigger the collector."""
        # While trials wait it can wait a little too, so that a short experiment is not held up.
        grace = 3 * _BATCH_SECONDS if self._claimed else 0
        if (started := time.monotonic()) > self._next_collection + grace:
            gc.collect()
            self._next_collection = started + 30 * (time.monotonic() - started)

    def _run_trial(self, row: Row[Any]) -> None:
        if row.engine not in (None, engine_version()):
            row = self._start_again(row)
        trial = HeldTrial(row, self._worker.name, self._worker.lease)
        owner = StepOwner(
            self._worker, trial, lambda: self._save(trial), lambda: self._attend(trial)
        )
        try:
            started = time.monotonic()
            simulation = trial.simulation = self._resumer.resume(row, row.rounds)
            # A slice outlasts the cost of resuming, so that taking turns stays cheap.
            self._slice_ends += 3 * (time.monotonic() - started) if row.rounds else 0
            simulation.selection_seconds = 0.0
            simulation.run.state.sharer = owner.share
            while simulation.step():
                self._attend(trial)
            trial.reference = self._reference(row)
            trial.status = Status.SUCCEEDED
        except Unavailable:
            raise
        except Exception as error:
            if isinstance(error, Unequipped):
                self._leave_to_others(error)
            log.exception("trial failed", trial=row.id)
            trial.status, trial.error = Status.FAILED, describe_failure(error)
        trial.clock()
        self._finished.append(trial)
        if owner.has_offered or row.engine:
            with self._database.write() as connection:
                steps.withdraw(connection, row.id, before_round=2**31 - 1)

    def _leave_to_others(self, cause: Unequipped) -> None:
        """Raise `Interrupted`, unless the other workers have had their chance and done nothing."""
        if self._is_hopeless:
            return
        job, worker = Job(JobKind.RUN_TRIALS, self._experiment_id), self._worker
        with self._database.read() as connection:
            experiment = experiments.get(connection, self._experiment_id)
            has_others = experiments.count_workers(connection, self._experiment_id) > 1
            slots, _ = workers.count_live(connection)
        progress, earlier = experiment and experiment.spent_seconds, worker.declined.get(job)
        is_unchanged = earlier is not None and earlier.progress == progress and not has_others
        self._is_hopeless = slots == 1 or is_unchanged
        if not self._is_hopeless:
            log.warning("leaving the experiment to other workers", cause=str(cause))
            until = time.monotonic() + worker.service.settings.lease_seconds
            worker.declined[job] = Declined(until, progress)
            raise Interrupted

    def _reference(self, row: Row[Any]) -> dict[str, float] | None:
        """An extra: it fails no trial, and is not risked in a trial's last attempt."""
        if row.losses + 1 >= MOST_LOSSES:
            return None
        try:
            return whole_pool_scores(self._resumer.repeat_of(row), row.arm)
        except Exception:
            log.exception("no whole-pool reference", trial=row.id)
            return None

    def _start_again(self, row: Row[Any]) -> Row[Any]:
        """Another version's rounds may not be those that this one would have chosen."""
        self._worker.parked.pop(row.id, None)
        with self._database.write() as connection:
            if row.id not in self._lock(connection):
                raise Interrupted
            log.info("trial starts again", trial=row.id, begun_by=row.engine)
            return trials.erase(connection, row.id)

    def _attend(self, trial: HeldTrial) -> None:
        """Between rounds and blocks: checkpoint when that is due, and leave if we must."""
        is_leaving = self._should_leave()
        if is_leaving or time.monotonic() >= self._next_checkpoint:
            self._save(trial)
        if is_leaving:
            assert trial.simulation is not None
            self._resumer.park(trial.row.id, trial.simulation)
            raise Interrupted

    def _save(self, trial: HeldTrial) -> None:
        started = time.monotonic()
        trial.clock()
        if trial.row.id not in self._exchange(running=trial):
            log.info("trial cancelled or taken over", trial=trial.row.id)
            raise Interrupted
        now = time.monotonic()
        self._next_checkpoint = now + min(
            max(CHECKPOINT_SECONDS, 20 * (now - started)), _LONGEST_CHECKPOINT_GAP
        )

    def _should_leave(self) -> bool:
        now = time.monotonic()
        if self._worker.should_stop() or now < self._next_look:
            return self._worker.should_stop()
        self._next_look = now + CHECKPOINT_SECONDS
        with self._database.read() as connection:
            others = [
                entry
                for entry in self._worker.takes(queue.unattended(connection, engine_version()))
                if entry.job.subject != self._experiment_id
                and (entry.is_urgent or now > self._slice_ends)
            ]
            ours = experiments.count_workers(connection, self._experiment_id) if others else 0
        return any(entry.workers == 0 or entry.workers < ours - 1 for entry in others)

    def _lock(self, connection: Connection) -> set[str]:
        """Lock the experiment, and return the trials that our lease still holds."""
        experiments.lock(connection, self._experiment_id)
        return {row.id for row in trials.held(connection, self._worker.lease)}

    def _exchange(self, running: HeldTrial | None = None, claim: int = 0) -> set[str]:
        """In one transaction: store progress, hand back what was not started, and claim more."""
        with self._database.write() as connection:
            held = self._lock(connection)
            stored = [one for one in (*self._finished, running) if one and one.row.id in held]
            added = self._store(connection, stored) if stored else 0
            if self._claimed:
                trials.release(connection, self._worker.lease, [row.id for row in self._claimed])
            lease, engine = self._worker.lease, engine_version()
            claimed = trials.claim(connection, self._experiment_id, lease, engine, claim)
        for one in stored:
            if one.status is Status.SUCCEEDED:
                log.info("trial succeeded", trial=one.row.id, seconds=round(one.seconds, 3))
        if queued := len(self._claimed) + added:
            self._worker.service.announce(Job(JobKind.RUN_TRIALS, self._experiment_id), queued)
        self._finished, self._claimed = [], deque(claimed)
        return held

    def _store(self, connection: Connection, stored: list[HeldTrial]) -> int:
        """Returns how many trials `repeats: auto` has added."""
        done = [one for one in stored if one.status is Status.SUCCEEDED]
        counts = {
            "done": len(done),
            "failed": sum(one.status is Status.FAILED for one in stored),
            "done_seconds": sum(one.seconds for one in done),
            "spent_seconds": sum(one.unsaved_seconds for one in stored),
        }
        trials.save(connection, [one.checkpoint() for one in stored])
        return count_finished(connection, self._experiment_id, **counts)
