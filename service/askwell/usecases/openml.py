"""OpenML's data sets by id. A worker fetches one, and it is then stored like an upload."""

import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Row

from askwell.datasets.openml import number_in
from askwell.store import datasets, workers
from askwell.store.tables import DatasetStatus
from askwell.store.tasks import INTERACTIVE_QUEUE, Job, JobKind
from askwell.usecases.replies import found
from askwell.usecases.service import Service

_WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.1


def request(service: Service, dataset_id: str) -> tuple[Row[Any], bool]:
    """Have a set fetched, unless it is stored or on its way. One that failed is tried again.

    The flag says whether this request began it.
    """
    with service.database.write() as connection:
        earlier = datasets.get(connection, dataset_id)
        if earlier and earlier.status == DatasetStatus.FAILED:
            datasets.remove(connection, dataset_id)
        own = {"id": dataset_id, "name": dataset_id, "status": DatasetStatus.PROCESSING}
        is_new = datasets.add(connection, [], built_in=False, hints={}, **own)
        row = found(datasets.get(connection, dataset_id), "data set", dataset_id)
    if is_new:
        service.enqueue(Job(JobKind.READ_DATASET, dataset_id))
    return row, is_new


def wait_for(
    service: Service, references: Iterable[object], seconds: float = _WAIT_SECONDS
) -> None:
    """Request the OpenML sets among a specification's data sets, and wait while workers fetch."""
    wanted = [one for one in references if isinstance(one, str) and number_in(one)]
    if not [one for one in wanted if request(service, one)[0].status == DatasetStatus.PROCESSING]:
        return
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with service.database.read() as connection:
            is_awaited = not set(wanted).isdisjoint(datasets.waiting(connection))
            if not (is_awaited and workers.capacity(connection, INTERACTIVE_QUEUE).slots):
                return
        time.sleep(_POLL_SECONDS)
