"""What every use case is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from askwell.settings import Settings
from askwell.store import tasks
from askwell.store.database import Database
from askwell.store.tasks import Job, Message
from askwell.usecases.cache import Cache
from askwell.usecases.waiting import WaitingRoom


class Broker:
    """Delivers tasks to workers. This base class delivers none: they wait in the database."""

    def send(self, messages: Sequence[Message]) -> None:
        """Publish tasks after their commit. It never raises, as recovery resends what is lost."""

    def terminate(self, task_id: str) -> None:
        """Kill the process that runs this task, if one still does."""


@dataclass
class Service:
    """The settings, database, broker and cache of one process."""

    settings: Settings
    database: Database
    broker: Broker = field(default_factory=Broker)
    cache: Cache = field(init=False)
    waiting_room: WaitingRoom = field(init=False, default_factory=WaitingRoom)

    def __post_init__(self) -> None:
        self.cache = Cache(self.settings, self.database)

    def enqueue(self, job: Job) -> None:
        """Have a worker run the job. Call it after the commit that made the job necessary."""
        with self.database.read() as connection:
            if tasks.is_pending(connection, job):
                return
        with self.database.write() as connection:
            messages = tasks.enqueue(connection, job)
        self.broker.send(messages)
