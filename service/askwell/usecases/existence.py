"""Whether the subject of a request is still there."""

from askwell.errors import NotFound
from askwell.store import campaigns, datasets, experiments, trials
from askwell.usecases.service import Service
from askwell.validation import quoted

_COLLECTIONS = {
    "campaigns": ("campaign", campaigns.get),
    "datasets": ("data set", datasets.get),
    "experiments": ("experiment", experiments.get),
    "trials": ("trial", trials.get),
}


def absence(service: Service, collection: str, subject_id: str) -> NotFound | None:
    """The error to report if the collection, named as in URLs, has nothing with this id."""
    if collection not in _COLLECTIONS:
        return None
    noun, get = _COLLECTIONS[collection]
    with service.database.read() as connection:
        is_there = get(connection, subject_id) is not None
    return None if is_there else NotFound(f"no {noun} has the id {quoted(subject_id)}")
