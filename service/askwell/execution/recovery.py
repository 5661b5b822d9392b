"""Taking back the work of workers that died, and resending what is due."""

from contextlib import suppress

import structlog

from askwell.errors import Unavailable
from askwell.execution import queue
from askwell.settings import Settings
from askwell.store import campaigns, datasets, experiments, trials, workers
from askwell.store.database import explain
from askwell.store.tables import DatasetStatus
from askwell.usecases.experiments import count_finished
from askwell.usecases.service import Service

log = structlog.get_logger()

MOST_LOSSES = 3
_DIED = "its worker died or froze, as when memory runs out"


def interval(settings: Settings) -> float:
    """Seconds between two passes of `recover`."""
    return min(settings.lease_seconds / 6, 2.0)


def show_life(settings: Settings) -> None:
    """Touch the file that a container's liveness probe watches. An outage is no reason to die."""
    with suppress(OSError):
        (settings.home / "heartbeat").touch()


def recover(service: Service) -> None:
    """One pass, which never raises. Any number of processes may make them at once."""
    show_life(service.settings)
    lease_seconds = service.settings.lease_seconds
    try:
        with service.database.write() as connection:
            # After an outage every lease looks lost, so the living get one lease to speak up.
            is_steady = workers.steady_seconds(connection, lease_seconds / 2) >= lease_seconds
            lost = workers.lost_leases(connection) if is_steady else []
            if is_steady:
                workers.remove_expired(connection)
        for lease in lost:
            reap(service, lease, _DIED)
        _resend(service)
    except Unavailable as outage:
        log.warning("recovery is waiting", cause=explain(outage))
    except Exception:
        log.exception("recovery failed; trying again")


def bury(service: Service, name_prefix: str) -> None:
    """Reap a worker that is known to be dead, without waiting for its lease to run out."""
    with service.database.write() as connection:
        leases = workers.remove_named(connection, name_prefix)
    for lease in leases:
        reap(service, lease, _DIED)


def reap(service: Service, lease: str, cause: str) -> None:
    """Requeue what a lost lease held, or fail it if it has now lost too many."""
    error = f"given up after {MOST_LOSSES} lost leases in a row with no progress: {cause}"
    with service.database.write() as connection:
        held = trials.held(connection, lease)
        if held and experiments.lock(connection, held[0].experiment_id):
            failed = trials.reap(connection, lease, MOST_LOSSES, error)
            count_finished(connection, held[0].experiment_id, failed=failed)
        if datasets.lose(connection, lease) >= MOST_LOSSES:
            datasets.conclude(connection, lease, [], status=DatasetStatus.FAILED, error=error)
        datasets.release(connection, lease)
        campaigns.reap(connection, lease, MOST_LOSSES, error)
    for trial in held:
        log.warning("lease lost", experiment=trial.experiment_id, trial=trial.id, cause=cause)


def release(service: Service, lease: str) -> None:
    """Hand back whatever a lease still holds. This counts as no loss."""
    with service.database.write() as connection:
        held = trials.held(connection, lease)
        if held and experiments.lock(connection, held[0].experiment_id):
            trials.release(connection, lease, [trial.id for trial in held])
        datasets.release(connection, lease)
        campaigns.release(connection, lease)
    if held:
        _resend(service)


def _resend(service: Service) -> None:
    """Busy workers find what is due by themselves, so only idle ones need a message."""
    with service.database.read() as connection:
        _, idle = workers.count_live(connection)
        waiting = queue.due(connection) if idle else []
    for entry in waiting:
        if count := min(entry.room, idle):
            service.messenger(entry.job, count)
            idle -= count
