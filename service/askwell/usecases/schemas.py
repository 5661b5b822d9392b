"""How a stored data set's file was read."""

from askwell.core.input_schema import InputSchema
from askwell.datasets import archive
from askwell.errors import Conflict, InvalidInput
from askwell.usecases import datasets
from askwell.usecases.service import Service


class NoSchema(Conflict):
    """A data set's rows cannot be read again."""


def of(service: Service, dataset_id: str) -> InputSchema:
    """The stored schema or, for built-in data and older uploads, one that is worked out now."""
    from askwell.ingest.new_rows import recovered_schema  # The readers take a while to import.

    dataset = service.cache.dataset(dataset_id)
    if dataset.schema:
        return dataset.schema
    table = archive.load_table(service.cache.folder(dataset_id))
    if table is None and len(dataset.blocks) > 1:
        raise NoSchema("this matrix was stored without its reading; upload its file again")
    stored = datasets.get(service, dataset_id)
    try:
        return recovered_schema(dataset, table, stored, stored.hints or {}, service.settings)
    except InvalidInput as error:
        raise NoSchema(f"its reading cannot be recovered ({error}); upload it again") from None
