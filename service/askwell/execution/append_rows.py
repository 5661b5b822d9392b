"""The task that appends a file's rows to a campaign, where either is large."""

from pathlib import Path

from askwell.errors import Conflict, InvalidInput, NotFound, TooLarge
from askwell.execution.task import Task
from askwell.ingest.hints import Hints
from askwell.store import datasets
from askwell.store.tables import DatasetStatus
from askwell.temporary import temporary_folder
from askwell.usecases.campaigns.appending import grow


def append_rows(task: Task) -> None:
    with temporary_folder() as scratch:
        with task.service.database.read() as connection:
            row = datasets.get(connection, task.subject)
            if row is None or row.status != DatasetStatus.PROCESSING:
                return
            datasets.download(connection, row.id, scratch, original=True)
        pending = {key: getattr(row, key) for key in ("id", "built_in", "appended_to")}
        path, hints = Path(scratch, datasets.ORIGINAL), Hints(**row.hints)
        try:
            grow(task.service, pending, path, row.file_name, hints, task.write)
        except (Conflict, InvalidInput, NotFound, TooLarge) as refusal:
            with task.write() as connection:
                datasets.give_up(connection, row.id, str(refusal))
