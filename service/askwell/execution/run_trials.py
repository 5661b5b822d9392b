"""The task that runs an experiment's queued trials for one time slice."""

import time
from collections import deque
from functools import partial
from math import ceil
from typing import Any

import structlog
from sqlalchemy import Connection, Row

from askwell.errors import Unavailable
from askwell.execution.checkpoints import ClaimedTrial, Copied
from askwell.execution.resuming import InputsUnavailable, TrialCache, loading_inputs
from askwell.execution.reuse import TrialKeys, stored_work
from askwell.execution.shard_owner import ShardOwner
from askwell.execution.task import Interrupted, Task, describe_failure
from askwell.store import experiments, steps, trials, workers
from askwell.store.tables import ACTIVE, MAX_LOSSES, Status
from askwell.trials.continuation import continue_from
from askwell.trials.identity import arm_codes
from askwell.trials.reference import MOST_REPEATS, whole_pool_scores
from askwell.trials.simulation import Simulation
from askwell.usecases.code_changes import adopt_code
from askwell.usecases.experiments import count_finished, send_tasks
from askwell.versions import engine_version

log = structlog.get_logger()

CHECKPOINT_SECONDS = 1.0
_LONGEST_CHECKPOINT_GAP = 2.0
_BATCH_SECONDS = 0.5
_LARGEST_BATCH = 256


def run_trials(task: Task) -> None:
    """Claim and run trials of the experiment `task.subject` until the time slice ends."""
    TrialRunner(task).run()


class TrialRunner:
    """Short trials are claimed and stored in batches; long ones are checkpointed as they go."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._database = task.service.database
        self._cache = task.worker.cache(TrialCache)
        self._claimed: deque[Row[Any]] = deque()
        self._finished: list[ClaimedTrial] = []
        self._keys: TrialKeys | None = None
        self._sources: dict[str, Row[Any] | None] = {}
        self._next_checkpoint = self._trial_started = 0.0
        with self._database.read() as connection:
            self._slots = workers.capacity(connection, task.queue).slots

    def run(self) -> None:
        batch_sizes, experiment_id = self._cache.batch_sizes, self._task.subject
        if not self._has_current_code():
            return
        self._sync(claim=batch_sizes.pop(experiment_id, 1))
        while self._claimed:
            self._cache.collect_garbage()
            started, count = time.monotonic(), 0
            self._next_checkpoint = started + CHECKPOINT_SECONDS
            while self._claimed and time.monotonic() < started + 2 * _BATCH_SECONDS:
                self._run_trial(self._claimed.popleft())
                count += 1
            fitting = round(count * _BATCH_SECONDS / (time.monotonic() - started))
            size = max(1, min(fitting, 8 * count, _LARGEST_BATCH))
            is_over = self._task.should_yield()
            self._sync(claim=0 if is_over else size)
            if is_over:
                batch_sizes[experiment_id] = size
                raise Interrupted

    def _has_current_code(self) -> bool:
        """Whether this worker may run the experiment now. It takes one over whose code has gone.

        While a worker has the code that began an experiment, others leave it alone. Otherwise two
        versions would keep starting each other's trials again.
        """
        task = self._task
        with self._database.read() as connection:
            row = experiments.get(connection, task.subject)
        if row is None:
            return False
        try:
            spec = self._cache.spec(task, task.subject)
        except InputsUnavailable:
            return True  # Each trial reports it.
        # A pinned specification's objects may have changed themselves since they were submitted.
        recorded = row.provenance.get("code")
        codes = recorded if task.subject in task.service.cache.pinned else arm_codes(spec)
        self._keys = TrialKeys(spec, codes)
        if codes == recorded:
            return True
        with self._database.write() as connection:
            experiments.lock(connection, task.subject)
            task.check_lease(connection)
            row = experiments.get(connection, task.subject)
            if row is None or row.status not in ACTIVE:
                return False
            engine = row.provenance["versions"]["askwell"]
            if engine != engine_version() and workers.has_engine(connection, engine, row.queue):
                return False
            log.info("taking over with other code", begun_by=engine)
            adopt_code(connection, row, codes)
        send_tasks(task.service, task.subject)
        return False

    def _run_trial(self, row: Row[Any]) -> None:
        trial = ClaimedTrial(row, self._task.worker.name, self._task.id)
        checkpoint_or_yield = partial(self._checkpoint_or_yield, trial)
        owner = ShardOwner(self._task, trial, partial(self._checkpoint, trial), checkpoint_or_yield)
        try:
            self._trial_started = time.monotonic()
            if simulation := self._prepare(trial):
                simulation.run.state.sharer = owner.share
                while simulation.step():
                    owner.begin_round()
                    checkpoint_or_yield()
                trial.reliance = simulation.reliance
            trial.reference = self._reference(row, trial.copied and trial.copied.source.reference)
            trial.status = Status.SUCCEEDED
        except Unavailable:
            raise
        except Exception as error:
            if isinstance(error, InputsUnavailable) and self._others_may_succeed():
                log.warning("leaving the experiment to other workers", cause=str(error))
                time.sleep(_BATCH_SECONDS)  # The next task may well come back here.
                raise Interrupted from None
            log.exception("trial failed", trial=row.id)
            trial.status, trial.error = Status.FAILED, describe_failure(error)
        trial.update_seconds()
        trial.has_shards = owner.has_offered or bool(row.engine)
        self._finished.append(trial)

    def _others_may_succeed(self) -> bool:
        """False once other workers have had a whole lease in which to advance the experiment."""
        experiment_id, now = self._task.subject, time.monotonic()
        with self._database.read() as connection:
            experiment = experiments.get(connection, experiment_id)
            has_others = trials.count_leases(connection, experiment_id) > 1
        progress = experiment and (experiment.done, experiment.spent_seconds)
        since, earlier = self._cache.unloadable.setdefault(experiment_id, (now, progress))
        if now > since + self._task.service.settings.lease_seconds:
            if not (has_others or progress != earlier) or (experiment and experiment.failed):
                return False
            del self._cache.unloadable[experiment_id]
        return self._slots > 1

    def _reference(self, row: Row[Any], known: dict[str, float] | None) -> dict[str, float] | None:
        """An extra: it fails no trial, and is not risked in a trial's last attempt."""
        if row.repeat >= MOST_REPEATS or row.losses + 1 >= MAX_LOSSES:
            return None
        try:
            return whole_pool_scores(self._cache.repeat_of(self._task, row), row.arm, known)
        except Exception:
            log.exception("no whole-pool reference", trial=row.id)
            return None

    def _prepare(self, trial: ClaimedTrial) -> Simulation | None:
        """The trial, as far as stored work takes it. None if it is a copy of an equal one."""
        task, row = self._task, trial.row
        spec = self._cache.spec(task, task.subject)
        assert self._keys is not None
        with loading_inputs(task):
            key, budget = self._keys.of(task, row), str(spec.budget)
        is_resumed = (row.key, row.budget) == (key, budget)
        source = None if is_resumed else self._source(row, key, budget)
        work = source and stored_work(task, source)
        if row.engine and not is_resumed:
            self._cache.paused.pop(row.id, None)
            with self._database.write() as connection:
                experiments.lock(connection, task.subject, shared=True)
                task.check_lease(connection)
                trial.start_again(trials.erase(connection, row.id))
        trial.key, trial.budget = key, budget
        if source and work and source.budget == budget:
            trial.copied = Copied(source, *work)
            return None
        simulation = self._cache.resume(task, row, trial.row.rounds)
        simulation.selection_seconds = 0.0
        if source and work:
            curve = {one["series"]: trials.unpack(one["points"]).tolist() for one in work[1]}
            continue_from(simulation, spec, spec.strategies[row.arm], work[0], curve)
            trial.kept_rounds = simulation.rounds
            kept_share = simulation.rounds / max(source.rounds, 1)
            simulation.selection_seconds = kept_share * source.selection_seconds
        trial.simulation = simulation
        return simulation

    def _source(self, row: Row[Any], key: str, budget: str) -> Row[Any] | None:
        """An equal trial or, failing that, a log to go on from: the trial's own comes first."""
        assert self._keys is not None
        task = self._task
        if (
            key not in self._sources
            and self._keys.spec.reuse
            and task.service.settings.reuse_trials
        ):
            # The rest of the batch is looked up too, as far as it needs no other data set.
            alike = (one for one in self._claimed if one.dataset_id == row.dataset_id)
            keys = [key, *(self._keys.of(task, one) for one in alike)]
            with self._database.read() as connection:
                found = trials.succeeded_with_key(connection, keys, budget, task.subject)
            self._sources |= dict.fromkeys(keys) | found
        other = self._sources.pop(key, None)
        if row.key != key or not row.rounds or (other and other.budget == budget):
            return other
        with self._database.read() as connection:
            return trials.get(connection, row.id)

    def _checkpoint_or_yield(self, trial: ClaimedTrial) -> None:
        """Called between rounds and blocks. A short trial is finished even if the slice is over."""
        now, task = time.monotonic(), self._task
        is_long = now > self._trial_started + _BATCH_SECONDS
        is_leaving = task.should_yield() if is_long else task.must_stop()
        if is_leaving or now >= self._next_checkpoint:
            self._checkpoint(trial)
        if is_leaving:
            assert trial.simulation is not None
            self._cache.pause(trial.row.id, trial.simulation)
            raise Interrupted

    def _checkpoint(self, trial: ClaimedTrial) -> None:
        started = time.monotonic()
        trial.update_seconds()
        self._sync(running=trial)
        now = time.monotonic()
        gap = max(CHECKPOINT_SECONDS, 20 * (now - started))
        self._next_checkpoint = now + min(gap, _LONGEST_CHECKPOINT_GAP)

    def _sync(self, running: ClaimedTrial | None = None, claim: int = 0) -> None:
        """In one transaction: store progress, hand back what was not started, and claim more."""
        task, claimed = self._task, []
        stored = [*self._finished, *([running] if running else [])]
        with self._database.write() as connection:
            unfinished = experiments.lock(connection, task.subject, shared=True) or 0
            task.check_lease(connection)
            if self._claimed:
                trials.release(connection, task.id, only=[row.id for row in self._claimed])
            if claim:
                # Batches shrink towards the end, so that all workers finish together.
                fair = ceil((unfinished - len(stored)) / max(2 * self._slots - 1, 1))
                count, paused = max(1, min(claim, fair)), list(self._cache.paused)
                claimed = trials.claim(connection, task.subject, task.id, count, paused)
            has_grown = bool(stored) and self._store(connection, stored)
        for one in stored:
            if one.status is Status.SUCCEEDED:
                log.info("trial succeeded", trial=one.row.id, seconds=round(one.seconds, 3))
        if self._claimed or has_grown:
            send_tasks(task.service, task.subject)
        self._finished, self._claimed = [], deque(claimed)
        if has_grown and claim and not claimed:  # The new trials came after the claim.
            self._sync(claim=claim)

    def _store(self, connection: Connection, stored: list[ClaimedTrial]) -> bool:
        """Return whether `repeats: auto` has added trials."""
        done = [one for one in stored if one.status is Status.SUCCEEDED]
        counts = {
            "done": len(done),
            "reused": sum(one.copied is not None for one in done),
            "failed": sum(one.status is Status.FAILED for one in stored),
            "done_seconds": sum(one.seconds for one in done),
            "spent_seconds": sum(one.unsaved_seconds for one in stored),
        }
        for one in stored:
            if one.has_shards:
                steps.withdraw(connection, one.row.id)
        trials.save(connection, [one.checkpoint() for one in stored])
        # Last, because all of the experiment's workers queue for its row from here to the commit.
        if seconds := stored[-1].projected_seconds():
            experiments.set_first_estimate(connection, self._task.subject, seconds)
        return count_finished(connection, self._task.subject, **counts) > 0
