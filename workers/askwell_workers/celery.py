"""The Celery app: `celery -A askwell_workers worker`, or `beat`.

A task begins with the job that it names and then takes whatever is most due, until nothing is.
Fairness is thus decided by the database, and a busy worker needs no broker at all.
"""

import multiprocessing
import os
import threading
from functools import cache
from typing import Any

from celery import beat, signals

from askwell import logs
from askwell.execution import recovery
from askwell.execution.work import work_until_idle
from askwell.execution.worker import Worker
from askwell.settings import load_settings
from askwell.store.database import Database
from askwell.usecases.service import Job, JobKind, Service
from askwell_workers.broker import CeleryMessenger, celery_app, task_name
from askwell_workers.process import become_worker, exit_now

settings = load_settings()
app = celery_app(settings, health_check_interval=10, socket_keepalive=True, socket_timeout=10)
app.conf.update(
    # Leases recover lost work. Late acknowledgement would rerun long tasks and loop on crashes.
    task_acks_late=False,
    worker_disable_prefetch=True,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=30,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    beat_scheduler=f"{__name__}:InProcessScheduler",
    beat_schedule={
        "recover": {"task": task_name("recover"), "schedule": recovery.interval(settings)}
    },
)

# Made before the pool forks, so that the children see the main process set it.
_stopping = multiprocessing.RawValue("b", 0)


def _slot() -> tuple[int, int]:
    """Connections do not survive a fork, and the threads of a thread pool each need a lease."""
    return os.getpid(), threading.get_ident()


@cache
def _service(slot: tuple[int, int]) -> Service:
    return Service(settings, Database(settings), CeleryMessenger(settings))


@cache
def _worker(slot: tuple[int, int]) -> Worker:
    become_worker()
    return Worker(_service(slot), lambda: bool(_stopping.value), exit_now)


def _register(kind: JobKind) -> None:
    @app.task(name=task_name(kind))
    def work(subject_id: str) -> None:
        work_until_idle(_worker(_slot()), Job(kind, subject_id))


for _kind in JobKind:
    _register(_kind)


@app.task(name=task_name("catch_up"))
def catch_up() -> None:
    """Take up whatever became due while this worker was away."""
    work_until_idle(_worker(_slot()))


class InProcessScheduler(beat.Scheduler):
    """Runs recovery itself, since it must go on with no broker and with no worker free."""

    def apply_entry(self, entry: beat.ScheduleEntry, producer: Any = None) -> None:
        recovery.recover(_service(_slot()))

    @property
    def producer(self) -> Any:
        return None


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    logs.configure(settings.log_level)


@signals.worker_process_init.connect
def _join(**_: Any) -> None:
    _worker(_slot())


@signals.worker_ready.connect
def _catch_up(sender: Any, **_: Any) -> None:
    for _slot in range(sender.pool.num_processes):
        catch_up.delay()


@signals.worker_shutting_down.connect
def _hand_work_back(**_: Any) -> None:
    _stopping.value = 1


@signals.worker_process_shutdown.connect
def _leave(**_: Any) -> None:
    _worker(_slot()).close()
