"""Runs tasks on this machine with no broker, for `askwell serve` and `askwell.run`.

Each worker process has a loky executor of its own, because a death breaks the whole executor.
loky never imports the user's script, so that needs no `__main__` guard.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Self

import structlog
from threadpoolctl import threadpool_limits

from askwell import logs
from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.process import ONE_THREAD, become_worker, exit_now
from askwell.execution.worker import Worker
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.store import tasks
from askwell.store.database import Database
from askwell.store.tasks import Message
from askwell.usecases.service import Broker, Service

log = structlog.get_logger()

_POLL_SECONDS = 0.03
"""How soon an idle process gets a task that a busy one has enqueued."""
_SHUTDOWN_SECONDS = 5.0


@dataclass
class _Slot:
    executor: Any
    run: Callable[[str], None]
    started: Future[str]
    """Gives the worker's name."""
    current: Future[Any]
    task_id: str | None = None


class LocalPool(Broker):
    """Feeds tasks to its workers and runs recovery, from `with` until its end.

    It starts `processes` workers. `in_thread` adds one in this process, which is ready at once.
    """

    def __init__(self, service: Service, processes: int = 0, in_thread: bool = False) -> None:
        self.processes = processes
        """May be raised at any time."""
        self._service = service
        self._slots: list[_Slot] = []
        self._wake, self._stopping = threading.Event(), threading.Event()
        # Children stop when this pipe closes, which it also does if this process is killed.
        self._parent_alive, self._keep_alive = Pipe(duplex=False)
        self._thread_worker = Worker(service, self._stopping.is_set) if in_thread else None
        self._dispatcher = threading.Thread(target=self._dispatch, name="dispatcher", daemon=True)

    def __enter__(self) -> Self:
        self._service.broker = self
        if worker := self._thread_worker:
            executor = ThreadPoolExecutor(1, "askwell")
            self._add(executor, _single_threaded(worker.run), executor.submit(str, worker.name))
        self._dispatcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._keep_alive.close()
        self._wake.set()
        self._dispatcher.join()
        if not self._thread_worker:  # Otherwise the database is about to be deleted.
            wait([slot.current for slot in self._slots], _SHUTDOWN_SECONDS)
        for slot in self._slots:
            self._remove(slot, failure=None)
        if self._thread_worker:
            self._thread_worker.close()
        self._parent_alive.close()

    def send(self, messages: Sequence[Message]) -> None:
        self._wake.set()

    def terminate(self, task_id: str) -> None:
        for slot in self._slots.copy():
            if slot.task_id == task_id and _is_process(slot):
                self._slots.remove(slot)
                self._remove(slot)

    def _dispatch(self) -> None:
        next_recovery = 0.0
        while not self._stopping.is_set():
            self._wake.clear()
            try:
                self._replace_dead_processes()
                self._hand_out_tasks()
            except Exception as error:
                log.warning("dispatching failed; trying again", cause=repr(error))
                self._stopping.wait(1)
            if time.monotonic() > next_recovery:
                recovery.recover(self._service)
                next_recovery = time.monotonic() + recovery.interval(self._service.settings)
            is_mixed = len({slot.current.done() for slot in self._slots}) > 1
            self._wake.wait(_POLL_SECONDS if is_mixed else 0.25)

    def _replace_dead_processes(self) -> None:
        for slot in [one for one in self._slots if _is_process(one) and _is_dead(one)]:
            log.warning("worker process ended", cause=str(slot.current.exception()))
            self._slots.remove(slot)
            self._remove(slot)
            if slot.started.exception():
                # It could not load the specification, say, so the thread is left to do the work.
                self.processes -= bool(self._thread_worker)
                self._stopping.wait(0.2)
        for _ in range(self.processes - sum(map(_is_process, self._slots))):
            from joblib.externals.loky import ProcessPoolExecutor

            setup = (self._parent_alive, bool(self._thread_worker))
            executor = ProcessPoolExecutor(1, initializer=_set_up, initargs=setup, env=ONE_THREAD)
            arguments = (self._service.settings, self._service.cache.pinned)
            self._add(executor, _run_in_process, executor.submit(_start_worker, *arguments))

    def _hand_out_tasks(self) -> None:
        busy = {slot.task_id for slot in self._slots if not slot.current.done()}
        free = [slot for slot in self._slots if slot.current.done() and not _is_dead(slot)]
        if not free:
            return
        with self._service.database.read() as connection:
            waiting = tasks.waiting(connection, len(self._slots))
        new = [task.id for task in waiting if task.id not in busy]
        for slot, task_id in zip(free, new, strict=False):
            slot.task_id = task_id
            try:
                slot.current = slot.executor.submit(slot.run, task_id)
            except RuntimeError as broken:  # It died while idle.
                slot.current = Future()
                slot.current.set_exception(broken)
            slot.current.add_done_callback(lambda _: self._wake.set())

    def _add(self, executor: Any, run: Callable[[str], None], started: Future[str]) -> None:
        self._slots.append(_Slot(executor, run, started, started))
        started.add_done_callback(lambda _: self._wake.set())

    def _remove(self, slot: _Slot, failure: str | None = recovery.DIED) -> None:
        slot.executor.shutdown(**{"kill_workers": True} if _is_process(slot) else {})
        if slot.started.done() and not slot.started.exception():
            with suppress(Unavailable):
                recovery.remove_worker(self._service, slot.started.result(), failure)


def _is_process(slot: _Slot) -> bool:
    return slot.run is _run_in_process


def _is_dead(slot: _Slot) -> bool:
    return _is_process(slot) and slot.current.done() and slot.current.exception() is not None


def _single_threaded(run: Callable[[str], None]) -> Callable[[str], None]:
    def limited(task_id: str) -> None:
        with threadpool_limits(1):
            run(task_id)

    return limited


# The rest runs in the worker processes.
_workers: list[Worker] = []
_parent_has_gone = threading.Event()


def _set_up(parent_alive: Connection, is_silent: bool) -> None:
    from joblib.externals.loky import process_executor

    def stop_with_parent() -> None:
        parent_alive.poll(None)
        _parent_has_gone.set()
        for worker in _workers:
            while worker.task:
                time.sleep(0.05)
            worker.close()
        exit_now()

    # loky would take a loaded data set for a leak, and restart the process.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # The parent says when to stop.
    for descriptor in (1, 2) if is_silent else ():
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    threading.Thread(target=stop_with_parent, daemon=True).start()


def _start_worker(settings: Settings, pinned: dict[str, ExperimentSpec]) -> str:
    become_worker()
    logs.configure(settings.log_level)
    service = Service(settings, Database(settings))
    service.cache.pinned |= pinned
    _workers.append(Worker(service, _parent_has_gone.is_set, exit_now))
    with suppress(Unavailable):
        recovery.resend(service)  # There is room for one more task now.
    return _workers[0].name


def _run_in_process(task_id: str) -> None:
    _workers[0].run(task_id)
