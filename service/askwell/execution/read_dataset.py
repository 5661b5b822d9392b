"""The task that reads a large upload, or fetches and reads a data set of OpenML."""

from pathlib import Path
from typing import Any

from askwell.datasets.openml import number_in
from askwell.errors import InvalidInput, TooLarge
from askwell.execution.task import Task
from askwell.ingest.hints import Hints
from askwell.settings import Settings
from askwell.store import datasets
from askwell.store.tables import DatasetStatus
from askwell.temporary import temporary_folder
from askwell.usecases.uploads import read_file, upload_too_large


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
            fetched = _fetch(row.id, path, service.settings)
            given = {**row._mapping, **fetched}
            hints = Hints(**given["hints"])
            columns = read_file(path, given["file_name"], hints, service.settings, folder) | fetched
            files = [*folder.iterdir(), *([path] if fetched else [])]
        except (InvalidInput, TooLarge) as refusal:
            columns, files = {"status": DatasetStatus.FAILED, "error": str(refusal)}, []
        with task.write() as connection:
            datasets.conclude(connection, row.id, files, **columns)


def _fetch(dataset_id: str, path: Path, settings: Settings) -> dict[str, Any]:
    """Write a set of OpenML to `path`, and return the columns that an upload's row would have."""
    if not (number := number_in(dataset_id)):
        return {}
    from askwell.ingest.openml import fetch  # pandas takes a while to import.

    name, written, hints = fetch(number, path.parent)
    if written.stat().st_size > settings.max_upload_bytes:
        raise upload_too_large(settings)
    written.rename(path)
    stored_hints = Hints(**hints).model_dump(mode="json", exclude_defaults=True)
    return {"name": name, "file_name": dataset_id + written.suffix, "hints": stored_hints}
