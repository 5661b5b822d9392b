"""The task that removes a generated data set that nothing uses."""

from contextlib import suppress

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError

from askwell.execution.task import Task
from askwell.store import datasets
from askwell.store.tables import utc_now
from askwell.usecases.generated import KEPT_UNUSED


def unused_datasets(connection: Connection) -> list[str]:
    """The ids of generated data sets that nothing has used for `KEPT_UNUSED`."""
    return datasets.unused_generated(connection, utc_now() - KEPT_UNUSED)


def remove_dataset(task: Task) -> None:
    """Delete the generated data set `task.subject`, unless it has come back into use."""
    # The foreign keys keep a data set that something has begun to use meanwhile.
    with suppress(IntegrityError), task.service.database.deleting() as connection:
        datasets.remove_if_older(connection, task.subject, utc_now() - KEPT_UNUSED)
    task.service.cache.prune()
