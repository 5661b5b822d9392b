"""The loop that every worker runs, under Celery or in the embedded pool."""

import time
from collections.abc import Callable

from structlog.contextvars import bound_contextvars

from askwell.errors import Unavailable
from askwell.execution.prepare_queries import prepare_queries
from askwell.execution.queue import due
from askwell.execution.run_trials import run_trials
from askwell.execution.shard_helper import score_blocks
from askwell.execution.worker import RETRY_SECONDS, Worker
from askwell.usecases.service import Job, JobKind
from askwell.usecases.uploads import read_dataset
from askwell.versions import engine_version

_HANDLERS: dict[JobKind, tuple[Callable[[Worker, str], None], str]] = {
    JobKind.PREPARE_QUERIES: (prepare_queries, "campaign"),
    JobKind.READ_DATASET: (read_dataset, "dataset"),
    JobKind.RUN_TRIALS: (run_trials, "experiment"),
    JobKind.SCORE_BLOCKS: (score_blocks, "trial"),
}


def work_until_idle(worker: Worker, first: Job | None = None) -> None:
    """Do `first` if it is still due, then whatever is most due, until nothing is."""
    while job := _next_job(worker, first):
        first = None
        handler, noun = _HANDLERS[job.kind]
        with bound_contextvars(worker=worker.name, **{noun: job.subject}), worker.leased(job):
            handler(worker, job.subject)
    worker.parked.clear()


def _next_job(worker: Worker, preferred: Job | None) -> Job | None:
    while not worker.should_stop():
        try:
            with worker.service.database.read() as connection:
                jobs = [entry.job for entry in worker.takes(due(connection, engine_version()))]
        except Unavailable:
            time.sleep(RETRY_SECONDS)
        else:
            return preferred if preferred in jobs else next(iter(jobs), None)
    return None
