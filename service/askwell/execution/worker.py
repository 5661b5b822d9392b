"""One worker slot: its heartbeat, and the lease under which it does a job."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import structlog

from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.queue import Due
from askwell.store import workers
from askwell.store.database import explain
from askwell.trials.simulation import Simulation
from askwell.usecases.service import Job, Service
from askwell.versions import engine_version

if TYPE_CHECKING:
    from askwell.execution.prepare_queries import Replica

log = structlog.get_logger()

RETRY_SECONDS = 0.5
_GRACE_SECONDS = 2.5
_TICK_SECONDS = 0.1


def name_prefix(process_id: int) -> str:
    return f"{socket.gethostname()}:{process_id}:"


class Declined(NamedTuple):
    until: float
    progress: float | None
    """The time that had by then been spent on the job, which tells whether others took it up."""


class Worker:
    def __init__(
        self,
        service: Service,
        should_stop: Callable[[], bool] = lambda: False,
        when_stuck: Callable[[], None] = lambda: None,
    ) -> None:
        """`when_stuck` is called, the work handed back, if a job overstays a request to stop."""
        self.service = service
        self.should_stop = should_stop
        # Containers that share a host name can share process ids too.
        self.name = name_prefix(os.getpid()) + secrets.token_hex(2)
        self.lease = ""
        self.parked: dict[str, Simulation] = {}
        """Interrupted trials by id, kept so that taking one up again needs no replay."""
        self.replicas: dict[str, Replica] = {}
        """The runs of recent campaigns by id, kept between their answers."""
        self.declined: dict[Job, Declined] = {}
        """Jobs that it could not do, and leaves to others for a while."""
        self._job: Job | None = None
        self._outage: str | None = None
        self._when_stuck = when_stuck
        self._beating = threading.Lock()
        self._closed = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)
        self._heart.start()

    def takes(self, due: list[Due]) -> list[Due]:
        paused = {job for job, (until, _) in self.declined.items() if time.monotonic() < until}
        return [entry for entry in due if entry.job not in paused]

    def close(self) -> None:
        self._closed.set()
        self._heart.join()
        self._sign_off()

    def _sign_off(self) -> None:
        with suppress(Unavailable):
            recovery.release(self.service, self.lease)
            with self.service.database.write() as connection:
                workers.remove_named(connection, self.name)

    @contextmanager
    def leased(self, job: Job) -> Iterator[None]:
        """Hold a new lease for one job. Whatever it still holds at the end is handed back."""
        self.lease, self._job = secrets.token_hex(8), job
        failure = None
        try:
            self._beat()
            yield
        except Unavailable as outage:
            log.warning("job interrupted", cause=str(outage))
        except Exception as error:
            log.exception("job crashed")
            failure = describe_failure(error)
        finally:
            self._end_lease(failure)
        if failure:
            time.sleep(RETRY_SECONDS)

    def _end_lease(self, failure: str | None) -> None:
        # Waiting out an outage with the lease alive keeps it from counting as a crash.
        while True:
            try:
                if failure:
                    recovery.reap(self.service, self.lease, failure)
                recovery.release(self.service, self.lease)
                self.lease, self._job = "", None
                return self._beat()
            except Unavailable:
                if self.should_stop():
                    return None
                time.sleep(RETRY_SECONDS)

    def _beat(self) -> None:
        with self._beating, self.service.database.write() as connection:
            job, subject = self._job or (None, None)
            workers.beat(
                connection,
                self.name,
                self.service.settings.lease_seconds,
                engine=engine_version(),
                lease=self.lease or None,
                job=job,
                subject=subject,
            )

    def _keep_beating(self) -> None:
        next_beat = last_running = time.monotonic()
        while not self._closed.is_set():
            if not self.should_stop():
                last_running = time.monotonic()
            elif self._job and time.monotonic() > last_running + _GRACE_SECONDS:
                self._sign_off()
                return self._when_stuck()
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + self.service.settings.lease_seconds / 6
                recovery.show_life(self.service.settings)
                if not self._try_beat():
                    next_beat = min(next_beat, time.monotonic() + RETRY_SECONDS)
            self._closed.wait(_TICK_SECONDS)

    def _try_beat(self) -> bool:
        """No failure may end the heartbeat. Each new cause is logged once."""
        earlier, self._outage = self._outage, None
        try:
            self._beat()
        except Exception as error:
            self._outage = explain(error)
            if self._outage != earlier:
                log.warning("waiting for the database", worker=self.name, cause=self._outage)
        return self._outage is None


def describe_failure(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".replace("\0", "")[:2000]
