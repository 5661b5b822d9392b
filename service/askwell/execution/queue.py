"""What is due, in the order in which workers take it. The database is the only queue."""

from typing import NamedTuple

from sqlalchemy import Connection

from askwell.store import campaigns, datasets, experiments, steps
from askwell.usecases.service import Job, JobKind

_MOST_EXPERIMENTS = 64


class Due(NamedTuple):
    job: Job
    room: int = 1
    """How many more workers it could use."""
    workers: int = 0
    """How many it has."""
    is_urgent: bool = True
    """Somebody is waiting for it to start."""


def due(connection: Connection, engine: str | None = None) -> list[Due]:
    """Campaigns, uploads, experiments from the least served, and then helping other workers.

    With `engine`, only what a worker of that version may take.
    """
    offers = steps.on_offer(connection, engine)
    helping = [Due(Job(JobKind.SCORE_BLOCKS, step.trial_id), step.untaken) for step in offers]
    return unattended(connection, engine) + helping


def unattended(connection: Connection, engine: str | None) -> list[Due]:
    """Work that stands still until a worker takes it."""
    awaited = [Job(JobKind.PREPARE_QUERIES, one) for one in campaigns.waiting(connection)]
    awaited += [Job(JobKind.READ_DATASET, one) for one in datasets.waiting(connection)]
    return [Due(job) for job in awaited] + [
        Due(Job(JobKind.RUN_TRIALS, row.id), row.unfinished, row.workers, row.served_at == 0)
        for row in experiments.waiting(connection, engine, _MOST_EXPERIMENTS)
    ]
