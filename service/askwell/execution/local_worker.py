"""What runs in a process of the local pool."""

import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from askwell import logs
from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.process import become_worker, exit_now
from askwell.execution.worker import Worker
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.store.database import Database
from askwell.usecases.service import Service

_workers: list[Worker] = []
_parent_has_gone = threading.Event()


def stop_with_parent(parent_alive: Connection) -> None:
    """End this process, after its task, once the other end of the pipe is closed."""

    def watch() -> None:
        parent_alive.poll(None)
        _parent_has_gone.set()
        for worker in _workers:
            while worker.task:
                time.sleep(0.05)
            worker.close()
        exit_now()

    threading.Thread(target=watch, daemon=True).start()


def start(settings: Settings, pinned: dict[str, ExperimentSpec]) -> str:
    """Make this process's worker, and return its name."""
    become_worker()
    logs.configure(settings.log_level)
    service = Service(settings, Database(settings))
    service.cache.pinned |= pinned
    _workers.append(Worker(service, _parent_has_gone.is_set, exit_now))
    _workers[0].own_process()
    with suppress(Unavailable):
        recovery.resend(service)  # There is room for one more task now.
    return _workers[0].name


def run(task_id: str) -> None:
    _workers[0].run(task_id)
