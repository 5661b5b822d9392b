"""For jobs that may wait around, as long as nothing else needs the worker."""

import time

from askwell.execution import queue
from askwell.execution.resuming import Interrupted
from askwell.execution.worker import Worker
from askwell.versions import engine_version

_LOOK_SECONDS = 0.25


class Lookout:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._next_look = time.monotonic() + _LOOK_SECONDS

    def attend(self) -> None:
        """Raise `Interrupted` if the worker must stop, or there is work that has nobody."""
        if self._worker.should_stop():
            raise Interrupted
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + _LOOK_SECONDS
            with self._worker.service.database.read() as connection:
                if self._worker.takes(queue.unattended(connection, engine_version())):
                    raise Interrupted
