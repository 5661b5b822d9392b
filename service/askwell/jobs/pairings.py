"""Finding what would work on stored data sets."""

from askwell.jobs import datasets
from askwell.jobs.service import Service
from askwell.trials.pairings import Draft, Pairings, pairings


def find(service: Service, draft: Draft) -> Pairings:
    rows = [
        datasets.resolve(service, reference, f"datasets.{position}")
        for position, reference in enumerate(draft.datasets)
    ]
    return pairings(draft, [service.cache.dataset(row.id) for row in rows])
