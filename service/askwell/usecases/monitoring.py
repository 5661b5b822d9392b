"""The state of the workers and the backlog."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.store import experiments, trials, workers
from askwell.store.tasks import INTERACTIVE_QUEUE, JobKind
from askwell.usecases.replies import Page, PageQuery, Reply, page_fields
from askwell.usecases.service import Service


class WorkerSlot(Reply):
    """One process that runs jobs, one at a time."""

    name: str
    engine: str
    """The version of askwell that it runs."""
    queues: list[str] | None
    """Null for a local worker, which serves them all."""
    job: JobKind | None
    """Null while it is idle."""
    subject: str | None
    """The id of what the job is about."""
    started_at: datetime
    seen_at: datetime


class WorkerPage(Page[WorkerSlot]):
    pass


class Load(NamedTuple):
    """Counts of experiments, trials and worker slots by status, for Prometheus."""

    experiments: dict[str, int]
    trials: dict[str, int]
    """Only the queued and the running."""
    slots: dict[str, int]


def stalled(connection: Connection, queue: str = INTERACTIVE_QUEUE) -> str | None:
    """Say so if no live worker serves a queue."""
    if workers.capacity(connection, queue).slots:
        return None
    return f"Waiting for a worker: none is alive for the queue '{queue}'."


def worker_page(service: Service, query: PageQuery) -> WorkerPage:
    with service.database.read() as connection:
        rows = workers.live(connection, query.limit + 1, query.cursor or "")
    return WorkerPage(**page_fields(rows, query, lambda row: dict(row._mapping), "name"))


def load(service: Service) -> Load:
    """Count the current experiments, trials and worker slots."""
    with service.database.read() as connection:
        slots, idle = workers.capacity(connection)
        by_state = {"busy": slots - idle, "idle": idle}
        return Load(
            experiments.count_by_status(connection), trials.count_active(connection), by_state
        )
