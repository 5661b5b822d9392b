"""Runs tasks on this machine with no broker, for `askwell serve` and `askwell.run`."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import structlog
from threadpoolctl import threadpool_limits

from askwell.errors import Unavailable
from askwell.execution import local_worker, recovery
from askwell.execution.spawner import Spawner
from askwell.execution.worker import Worker
from askwell.store import tasks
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

    def __init__(
        self,
        service: Service,
        processes: int = 0,
        in_thread: bool = False,
        spawner: Spawner | None = None,
    ) -> None:
        self.processes = processes
        """May be raised at any time."""
        self._service = service
        self._slots: list[_Slot] = []
        self._wake, self._stopping = threading.Event(), threading.Event()
        self.spawner = spawner or Spawner(is_silent=in_thread)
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
        self.spawner.ask_to_stop()
        self._wake.set()
        self._dispatcher.join()
        if not self._thread_worker:  # Otherwise the database is about to be deleted.
            wait([slot.current for slot in self._slots], _SHUTDOWN_SECONDS)
        for slot in self._slots:
            self._remove(slot, failure=None)
        if self._thread_worker:
            self._thread_worker.close()
        self.spawner.close()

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
            executor = self.spawner.take()
            arguments = (self._service.settings, self._service.cache.pinned)
            self._add(executor, local_worker.run, executor.submit(local_worker.start, *arguments))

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
            slot.current.add_done_callback(self._task_ended)

    def _task_ended(self, _: Future[Any]) -> None:
        self._service.waiting_room.announce()
        self._wake.set()

    def _add(self, executor: Any, run: Callable[[str], None], started: Future[str]) -> None:
        self._slots.append(_Slot(executor, run, started, started))
        started.add_done_callback(lambda _: self._wake.set())

    def _remove(self, slot: _Slot, failure: str | None = recovery.DIED) -> None:
        slot.executor.shutdown(**{"kill_workers": True} if _is_process(slot) else {})
        if slot.started.done() and not slot.started.exception():
            with suppress(Unavailable):
                recovery.remove_worker(self._service, slot.started.result(), failure)


def _is_process(slot: _Slot) -> bool:
    return slot.run is local_worker.run


def _is_dead(slot: _Slot) -> bool:
    return _is_process(slot) and slot.current.done() and slot.current.exception() is not None


def _single_threaded(run: Callable[[str], None]) -> Callable[[str], None]:
    def limited(task_id: str) -> None:
        with threadpool_limits(1):
            run(task_id)

    return limited
