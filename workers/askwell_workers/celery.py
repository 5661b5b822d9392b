"""The Celery app: `celery -A askwell_workers worker`, `beat`, `inspect` or `flower`."""

import atexit
import json
import logging
import os
import shutil
import signal
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from billiard.process import active_children
from celery import beat, signals

from askwell import logs
from askwell.errors import Unavailable
from askwell.execution import recovery
from askwell.execution.process import become_worker, exit_now
from askwell.execution.worker import Worker
from askwell.settings import load_settings
from askwell.spec import DEFAULT_QUEUE
from askwell.store.database import Database
from askwell.store.tasks import INTERACTIVE_QUEUE, JobKind
from askwell.usecases.service import Service
from askwell_workers.broker import CeleryBroker, celery_app, task_name

settings = load_settings()
app = celery_app(settings, health_check_interval=10, socket_keepalive=True, socket_timeout=10)
app.conf.update(
    task_queues={name: {} for name in (INTERACTIVE_QUEUE, DEFAULT_QUEUE)},
    # Leases recover lost work. Late acknowledgement would rerun long tasks and loop on crashes.
    task_acks_late=False,
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=60,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    beat_scheduler=f"{__name__}:InProcessScheduler",
    beat_schedule={
        "recover": {"task": task_name("recover"), "schedule": recovery.interval(settings)}
    },
)

_QUEUES_FILE = "_ASKWELL_QUEUES_FILE"
"""Names a file that lists the node's queues, and is removed to ask its processes to stop.
Unlike shared memory, that reaches a pool that spawns as well as one that forks."""
_KILL_AFTER_SECONDS = 10
_workers: dict[int, Worker] = {}
"""By thread, as each thread of a thread pool needs leases of its own."""


@cache
def _service(process_id: int, thread_id: int = 0) -> Service:
    """Connections do not survive a fork."""
    return Service(settings, Database(settings), CeleryBroker(settings))


def _queues_file() -> Path:
    return Path(os.environ[_QUEUES_FILE])


def _worker() -> Worker:
    if (thread := threading.get_ident()) not in _workers:
        become_worker()
        file, queues = _queues_file(), []
        with suppress(FileNotFoundError):
            queues = json.loads(file.read_text())
        service = _service(os.getpid(), thread)
        _workers[thread] = Worker(service, lambda: not file.exists(), exit_now, queues)
    return _workers[thread]


def _register(kind: JobKind) -> None:
    @app.task(name=task_name(kind), bind=True)
    def run(self: Any, subject: str) -> None:
        if threading.current_thread() is threading.main_thread():
            # Celery's own handler would raise at any line. This one waits for a checkpoint.
            signal.signal(signal.SIGUSR1, _on_soft_time_limit)
        _worker().run(self.request.id)


for _kind in JobKind:
    _register(_kind)


def _on_soft_time_limit(*_: Any) -> None:
    if task := _worker().task:
        task.is_out_of_time = True


class InProcessScheduler(beat.Scheduler):
    """Runs recovery itself, since it must go on with no broker and with no worker free."""

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        recovery.recover(_service(os.getpid()))

    @property
    def producer(self) -> Any:
        return None


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    logs.configure(settings.log_level)
    for name in ("celery.worker.strategy", "celery.app.trace"):  # Two lines for every task.
        logging.getLogger(name).setLevel("DEBUG" if settings.log_level == "DEBUG" else "WARNING")


@signals.celeryd_after_setup.connect
def _publish_queues(instance: Any, **_: Any) -> None:
    file = Path(mkdtemp(prefix="celery-askwell-"), "queues.json")
    file.write_text(json.dumps(sorted(instance.app.amqp.queues.consume_from)))
    os.environ[_QUEUES_FILE] = str(file)
    atexit.register(shutil.rmtree, file.parent, ignore_errors=True)


@signals.worker_process_init.connect
def _start_worker(**_: Any) -> None:
    _worker().own_process()


@signals.task_failure.connect
@signals.task_revoked.connect
def _reap_killed_process(task_id: str | None = None, request: Any = None, **_: Any) -> None:
    """The main process sees a child die, so its task need not wait for the lease to expire."""
    if not _workers:
        service = _service(os.getpid())
        failure = recovery.DIED if _queues_file().exists() else None  # A shutdown is no failure.
        with suppress(Unavailable):
            recovery.reap_task(service, task_id or request.id, failure)
        service.database.engine.dispose()  # No connection may be open at the next fork.


@signals.worker_shutting_down.connect
def _ask_processes_to_stop(**_: Any) -> None:
    _queues_file().unlink(missing_ok=True)
    signal.signal(signal.SIGALRM, _kill_processes)
    signal.alarm(_KILL_AFTER_SECONDS)
    atexit.register(signal.alarm, 0)  # Python drops its handlers while it exits.


def _kill_processes(*_: Any) -> None:
    """A step that keeps the GIL never sees the request to stop, and Celery would wait for it."""
    for process_id in filter(None, (process.pid for process in active_children())):
        with suppress(ProcessLookupError):
            os.kill(process_id, signal.SIGKILL)


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def _sign_off(**_: Any) -> None:
    for worker in _workers.values():
        worker.close()
