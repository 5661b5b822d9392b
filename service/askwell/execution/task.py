"""What a task's handler is given: its subject, its lease and its time slice."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Connection, Row

from askwell.store import tasks
from askwell.usecases.service import Service

SLICE_SECONDS = 2.0
_LONGEST_EXTENSION_SECONDS = 30.0

T = TypeVar("T")


class Interrupted(BaseException):
    """Ends a task whose job is unfinished. No plug-in's `except Exception` can catch it."""


@dataclass
class WorkerState:
    """What one worker process keeps from task to task."""

    name: str
    queues: list[str] | None
    """None for a local worker, which serves them all."""
    should_stop: Callable[[], bool]
    caches: dict[type, Any] = field(default_factory=dict)

    def cache(self, kind: type[T]) -> T:
        """This worker's one instance of `kind`."""
        instance: T = self.caches.setdefault(kind, kind())
        return instance


class Task:
    """One time slice of a job, under a lease.

    A handler stores results through `write`, and returns when the job is done. A long one calls
    `yield_if_due` wherever it could resume, and a new task then continues the job.
    """

    def __init__(self, service: Service, worker: WorkerState, row: Row[Any]) -> None:
        self.service = service
        self.worker = worker
        self.id: str = row.id
        self.subject: str = row.subject
        self.queue: str = row.queue
        self.payload: Any = row.payload
        self.is_out_of_time = False
        """Set by Celery's soft time limit."""
        self._started = self._polled_at = time.monotonic()
        self._resume_seconds = 0.0
        self._others_wait = False

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits only if the lease is still held."""
        with self.service.database.write() as connection:
            yield connection
            self.check_lease(connection)

    def check_lease(self, connection: Connection) -> None:
        if not tasks.holds_lease(connection, self.id):
            raise Interrupted

    def note_resume_cost(self, seconds: float) -> None:
        """Lengthen the slice, so that what each new task must redo stays a small part of it."""
        self._resume_seconds = max(self._resume_seconds, seconds)

    def must_stop(self) -> bool:
        return self.is_out_of_time or self.worker.should_stop()

    def should_yield(self) -> bool:
        """Whether the slice is over. Cheap enough for an inner loop. Raises if cancelled."""
        factor = 2 if self.others_are_waiting(0.5) else 20
        extension = min(factor * self._resume_seconds, _LONGEST_EXTENSION_SECONDS)
        return self.must_stop() or time.monotonic() > self._started + SLICE_SECONDS + extension

    def yield_if_due(self) -> None:
        if self.should_yield():
            raise Interrupted

    def others_are_waiting(self, max_age: float = 0.1) -> bool:
        """Whether other jobs need this worker, as of `max_age` seconds ago. Raises if cancelled."""
        if time.monotonic() > self._polled_at + max_age:
            with self.service.database.read() as connection:
                answer = tasks.poll(connection, self.id, self.worker.queues)
            if answer is None:
                raise Interrupted
            self._others_wait, self._polled_at = answer, time.monotonic()
        return self._others_wait


def describe_failure(error: Exception) -> str:
    """An exception's type and message, in a form that the database can store."""
    return f"{type(error).__name__}: {error}".replace("\0", "")[:2000]
