"""One worker process: its heartbeat, and running a task under a lease."""

import gc
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from sqlalchemy import Connection
from structlog.contextvars import bound_contextvars

from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.handlers import HANDLERS
from askwell.execution.rehearsals import FOR_A_WORKER
from askwell.execution.resuming import TrialCache
from askwell.execution.task import Interrupted, Task, WorkerState, describe_failure
from askwell.execution.warm_up import WarmUp
from askwell.store import tasks, workers
from askwell.store.database import explain
from askwell.usecases.service import Service
from askwell.versions import engine_version

log = structlog.get_logger()

_RETRY_SECONDS = 0.5
_SHUTDOWN_GRACE_SECONDS = 2.5
_KEEP_TRIALS_SECONDS = 10.0
_TICK_SECONDS = 0.1


class Worker:
    """Claims tasks by id and runs their handlers, while a heartbeat renews the lease."""

    def __init__(
        self,
        service: Service,
        should_stop: Callable[[], bool] = lambda: False,
        when_stuck: Callable[[], None] = lambda: None,
        queues: list[str] | None = None,
    ) -> None:
        """`when_stuck` is called, the task handed back, if that overstays a request to stop."""
        self.service = service
        # Containers that share a host name can share process ids too.
        self.name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
        self.state = WorkerState(self.name, queues, should_stop)
        self.task: Task | None = None
        self._outage: str | None = None
        self._when_stuck = when_stuck
        self._owns_process = False
        self._closed = threading.Event()
        self._try_heartbeat()
        self._thread = threading.Thread(target=self._keep_alive, name="heartbeat", daemon=True)
        self._thread.start()

    def run(self, task_id: str) -> None:
        """Run one task. A message that is stale or doubled does nothing."""
        row, unfinished, failure = None, True, None
        try:
            with self.service.database.write() as connection:
                self._heartbeat(connection)
                row = tasks.claim(connection, task_id, self.name)
            if row and not self.state.should_stop():
                handler, self.task = HANDLERS[row.kind], Task(self.service, self.state, row)
                if self.service.cache.was_damaged():
                    self.state.caches.clear()  # What is kept there maps the damaged files.
                with bound_contextvars(worker=self.name, **{handler.subject_name: row.subject}):
                    handler.run(self.task)
                unfinished = False
        except Interrupted:
            pass
        except Unavailable as outage:
            log.warning("task interrupted", cause=str(outage))
            time.sleep(_RETRY_SECONDS)
        except Exception as error:
            log.exception("task crashed", task=task_id)
            failure = describe_failure(error)
            time.sleep(_RETRY_SECONDS)
        except SystemExit:  # From a plug-in, or from a SIGTERM that went to every process.
            time.sleep(_RETRY_SECONDS)
            failure = None if self.state.should_stop() else "it called sys.exit"
            raise
        finally:
            # Waiting out an outage with the lease alive keeps it from counting as a crash.
            while row:
                with suppress(Unavailable):
                    recovery.end_lease(self.service, row, unfinished, failure)
                    break
                if self._closed.wait(_RETRY_SECONDS) or self.state.should_stop():
                    break
            self.task = None

    def own_process(self) -> None:
        """Say that the process is this worker's, to warm up and to keep quick while it is idle."""
        self._owns_process = True
        settings, closed = self.service.settings, self._closed
        WarmUp(FOR_A_WORKER, settings, closed, lambda: self.task is not None, self._collect)

    def _collect(self) -> None:
        """With no job in memory, also spare later collections what has been imported meanwhile."""
        gc.collect()
        if self._owns_process and not (self.task or any(self.state.caches.copy().values())):
            gc.freeze()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._sign_off()

    def _sign_off(self) -> None:
        with suppress(Unavailable):
            recovery.remove_worker(self.service, self.name, failure=None)

    def _keep_alive(self) -> None:
        period = self.service.settings.lease_seconds / 6
        last_wanted = last_busy = last_heartbeat = time.monotonic()
        while not self._closed.wait(_TICK_SECONDS):
            now = time.monotonic()
            last_wanted = last_wanted if self.state.should_stop() else now
            last_busy = now if self.task else last_busy
            if self.task and now > last_wanted + _SHUTDOWN_GRACE_SECONDS:
                self._sign_off()
                return self._when_stuck()
            if now > last_busy + _KEEP_TRIALS_SECONDS and self.state.caches.pop(TrialCache, None):
                self._collect()
            if now > last_heartbeat + (min(period, _RETRY_SECONDS) if self._outage else period):
                last_heartbeat = now
                self._try_heartbeat()

    def _heartbeat(self, connection: Connection) -> None:
        seconds, queues = self.service.settings.lease_seconds, self.state.queues
        workers.heartbeat(connection, self.name, seconds, engine=engine_version(), queues=queues)

    def _try_heartbeat(self) -> None:
        """No failure may end the heartbeat. Each new cause is logged once."""
        recovery.touch_liveness_file(self.service.settings)
        earlier, self._outage = self._outage, None
        try:
            with self.service.database.write() as connection:
                self._heartbeat(connection)
        except Exception as error:
            self._outage = explain(error)
            if self._outage != earlier:
                log.warning("waiting for the database", worker=self.name, cause=self._outage)
