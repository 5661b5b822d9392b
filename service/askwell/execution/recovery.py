"""Ending leases, and making up for dead workers and lost messages."""

from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import Row

from askwell.errors import Unavailable
from askwell.execution.handlers import HANDLERS
from askwell.settings import Settings
from askwell.store import experiments, tasks, trials, workers
from askwell.store.database import explain
from askwell.store.tables import MAX_LOSSES
from askwell.store.tasks import Job, JobKind
from askwell.usecases import encodings
from askwell.usecases.experiments import count_finished, send_tasks
from askwell.usecases.service import Service

log = structlog.get_logger()

CANCEL_GRACE_SECONDS = 1.5
"""How long a cancelled task has to stop by itself, before its process is killed."""
_DELIVERY_SECONDS = 2.0
DIED = "its worker died or froze, as when memory runs out"


def interval(settings: Settings) -> float:
    """Seconds between two passes of `recover`."""
    return min(settings.lease_seconds / 6, 1.0)


def touch_liveness_file(settings: Settings) -> None:
    """For a container's liveness probe. A database outage is no reason to be restarted."""
    with suppress(OSError):
        (settings.home / "heartbeat").touch()


def end_lease(
    service: Service, task: Row[Any], unfinished: bool = True, failure: str | None = None
) -> None:
    """Release what a task holds, and send an `unfinished` job on as a new task.

    A `failure` counts against the job and its trials, which fail at `MAX_LOSSES` in a row.
    """
    error = f"given up after {MAX_LOSSES} lost leases in a row with no progress: {failure}"
    losses = task.losses + 1 if failure else 0
    with service.database.write() as connection:
        if task.kind == JobKind.RUN_TRIALS:
            experiments.lock(connection, task.subject, shared=not failure)
            if failed := trials.release(connection, task.id, error if failure else None):
                count_finished(connection, task.subject, failed=failed)
        handler = HANDLERS.get(task.kind)
        if losses >= MAX_LOSSES and handler and handler.give_up:
            handler.give_up(connection, task.subject, error)
            if not tasks.holds_lease(connection, task.id):
                connection.rollback()
                return
        messages = tasks.release(connection, task.id, unfinished and losses < MAX_LOSSES, losses)
    service.broker.send(messages)
    if task.kind == JobKind.RUN_TRIALS and unfinished:
        send_tasks(service, task.subject)
    if failure:
        log.warning("lease lost", job=task.kind, subject=task.subject, cause=failure)


def remove_worker(service: Service, name: str, failure: str | None = DIED) -> None:
    """Release the task of a worker that has gone, without waiting for its lease to expire."""
    with service.database.write() as connection:
        workers.remove(connection, name)
        held = tasks.held_by(connection, name)
    for task in held:
        end_lease(service, task, failure=None if task.cancelled_at else failure)


def reap_task(service: Service, task_id: str, failure: str | None = DIED) -> None:
    """Replace a task whose process was seen to die, or whose message Celery has revoked."""
    with service.database.read() as connection:
        task = tasks.get(connection, task_id)
    if task and task.worker:
        remove_worker(service, task.worker, failure)
    elif task:
        end_lease(service, task)


def recover(service: Service) -> None:
    """Make one pass, which never raises. Any number of processes may make them at once."""
    touch_liveness_file(service.settings)
    try:
        _reap(service)
        resend(service)
    except Unavailable as outage:
        log.warning("recovery is waiting", cause=explain(outage))
    except Exception:
        log.exception("recovery failed; trying again")


def _reap(service: Service) -> None:
    lease_seconds = service.settings.lease_seconds
    with service.database.write() as connection:
        # After an outage every lease looks expired, so live workers get one lease to renew theirs.
        is_steady = workers.steady_seconds(connection, lease_seconds / 2) >= lease_seconds
        expired = tasks.expired(connection) if is_steady else []
        if is_steady:
            workers.remove_expired(connection)
        stuck = tasks.still_running_after_cancel(connection, CANCEL_GRACE_SECONDS)
    for task in expired:
        end_lease(service, task, failure=None if task.cancelled_at else DIED)
    for task in stuck:
        log.warning("killing a cancelled task", job=task.kind, subject=task.subject)
        service.broker.terminate(task.id)


def resend(service: Service) -> None:
    """Send again what the broker has lost, and send tasks for work that has too few."""
    with service.database.write() as connection:
        idle_queues = workers.queues_with_idle_workers(connection)
        messages = tasks.lost_messages(connection, idle_queues, _DELIVERY_SECONDS)
        for kind, handler in HANDLERS.items():
            for subject in handler.due(connection) if handler.due else ():
                messages += tasks.fill_window(connection, Job(kind, subject), 1, 1)
        messages += encodings.new_tasks(connection)
        short_of_tasks = experiments.short_of_tasks(connection, idle_queues)
    service.broker.send(messages)
    for experiment_id in short_of_tasks:
        send_tasks(service, experiment_id)
