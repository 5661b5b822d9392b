"""The task that reads a large upload."""

from pathlib import Path

from askwell.errors import InvalidInput, TooLarge
from askwell.execution.task import Task
from askwell.ingest.hints import Hints
from askwell.store import datasets
from askwell.store.tables import DatasetStatus
from askwell.temporary import temporary_folder
from askwell.usecases.uploads import read_file


def read_dataset(task: Task) -> None:
    """Ingest the uploaded file of the data set `task.subject`; store the result or the error."""
    service = task.service
    with temporary_folder() as scratch:
        path, folder = Path(scratch, datasets.ORIGINAL), Path(scratch, "read")
        with service.database.read() as connection:
            row = datasets.get(connection, task.subject)
            if row is None or row.status != DatasetStatus.PROCESSING:
                return
            datasets.download(connection, row.id, scratch, original=True)
        try:
            columns = read_file(path, row.file_name, Hints(**row.hints), service.settings, folder)
            files = list(folder.iterdir())
        except (InvalidInput, TooLarge) as refusal:
            columns, files = {"status": DatasetStatus.FAILED, "error": str(refusal)}, []
        with task.write() as connection:
            datasets.conclude(connection, row.id, files, **columns)
