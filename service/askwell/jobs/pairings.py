"""Finding what would work on stored data sets."""

from askwell.jobs import datasets
from askwell.jobs.service import Service
from askwell.trials.pairings import Draft, Pairings, pairings


def find(service: Service, draft: Draft) -> Pairings:
    return pairings(draft, datasets.load_all(service, draft.datasets))
