"""The embedded default: worker processes beside the API, with no broker."""

import multiprocessing
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore
from typing import Self

import structlog

from askwell import logs
from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.work import work_until_idle
from askwell.execution.worker import Worker, name_prefix
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.usecases.service import Job, Messenger, Service
from askwell_workers.process import become_worker, exit_now

log = structlog.get_logger()

_IDLE_POLL_SECONDS = 2.0
_SHUTDOWN_SECONDS = 5.0


class LocalPool:
    """Keeps `size` workers alive and runs recovery, from `with` until its end."""

    def __init__(self, service: Service, size: int) -> None:
        self._service = service
        self._size = size
        self._context = multiprocessing.get_context("spawn")
        # Unlike an event or a queue, a semaphore survives the killing of one who waits on it.
        self._wake = self._context.Semaphore(0)
        # Children stop when this pipe closes, which it also does if we are killed.
        self._parent_alive, self._keep_alive = self._context.Pipe(duplex=False)
        self._children: list[BaseProcess] = []
        self._supervisor = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._service.messenger = _waker(self._wake)
        self._children = [self._spawn() for _ in range(self._size)]
        self._supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._keep_alive.close()
        self._supervisor.join()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for child in self._children:
            child.join(max(deadline - time.monotonic(), 0))
            child.kill()

    def _spawn(self) -> BaseProcess:
        arguments = (self._service.settings, self._wake, self._parent_alive)
        child = self._context.Process(target=_work, args=arguments, daemon=True)
        child.start()
        return child

    def _supervise(self) -> None:
        while not self._parent_alive.poll():
            try:
                self._replace_the_dead()
                recovery.recover(self._service)
            except Exception:
                log.exception("supervision failed; trying again")
            sentinels = [child.sentinel for child in self._children]
            if wait([self._parent_alive, *sentinels], recovery.interval(self._service.settings)):
                self._parent_alive.poll(0.2)  # A child that dies at once must not make us spin.

    def _replace_the_dead(self) -> None:
        for slot, child in enumerate(self._children):
            if child.pid and not child.is_alive():
                log.warning("worker process ended", pid=child.pid, exit_code=child.exitcode)
                with suppress(Unavailable):
                    recovery.bury(self._service, name_prefix(child.pid))
                self._children[slot] = self._spawn()


def _waker(wake: Semaphore) -> Messenger:
    def send(job: Job, count: int) -> None:
        with suppress(OSError):  # At the semaphore's ceiling, everybody has been woken.
            for _ in range(count):
                wake.release()

    return send


def _work(settings: Settings, wake: Semaphore, parent_alive: Connection) -> None:
    stopping = threading.Event()

    def stop_with_parent() -> None:
        parent_alive.poll(None)
        stopping.set()
        wake.release()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    threading.Thread(target=stop_with_parent, daemon=True).start()
    become_worker()
    logs.configure(settings.log_level)
    worker = Worker(Service(settings, Database(settings), _waker(wake)), stopping.is_set, exit_now)
    while not stopping.is_set():
        work_until_idle(worker)
        if wake.acquire(timeout=_IDLE_POLL_SECONDS) and stopping.is_set():
            wake.release()  # Pass on what may have been another child's call to stop.
    worker.close()
