"""What every use case is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from askwell.settings import Settings
from askwell.store import workers
from askwell.store.database import Database
from askwell.usecases.cache import Cache


class JobKind(StrEnum):
    PREPARE_QUERIES = "prepare_queries"
    READ_DATASET = "read_dataset"
    RUN_TRIALS = "run_trials"
    SCORE_BLOCKS = "score_blocks"


class Job(NamedTuple):
    kind: JobKind
    subject: str
    """The id of the campaign, data set, experiment or trial."""


Messenger: TypeAlias = Callable[[Job, int], None]
"""Wakes that many idle workers for a job. It may lose messages: the database holds the truth."""


@dataclass
class Service:
    settings: Settings
    database: Database
    messenger: Messenger = lambda job, count: None
    cache: Cache = field(init=False)

    def __post_init__(self) -> None:
        self.cache = Cache(self.settings, self.database)

    def announce(self, job: Job, most: int = 1) -> None:
        """Wake up to `most` workers. Call it after the commit that made the job due."""
        with self.database.read() as connection:
            slots, _ = workers.count_live(connection)
        self.messenger(job, max(1, min(slots, most)))
