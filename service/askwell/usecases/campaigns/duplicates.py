"""Which rows a campaign with `find` asks about only once."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.datasets.same_work import work_codes
from askwell.numerics.arrays import Indices
from askwell.usecases.service import Service


def with_works(service: Service, dataset_id: str, dataset: Dataset) -> Dataset:
    """The data set with `copies` that are equal for the rows of one work.

    Without titles, those are the copies of a text or image that has no other column beside it.
    Equal rows of a table, such as two payments, are different things.
    """
    if dataset.modality is None:
        return dataset if dataset.copies is None else replace(dataset, copies=None)
    copies = _codes_in(service.cache.folder(dataset_id)) if not dataset.images else None
    if copies is None and len(dataset.blocks) == 1:
        return dataset
    return replace(dataset, copies=copies)


@lru_cache(8)
def _codes_in(folder: Path) -> Indices | None:
    """A folder is named by the hash of its content, so kept codes are never out of date."""
    table = archive.load_table(folder)
    return None if table is None else work_codes(table)
