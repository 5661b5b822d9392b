"""Finding what would work on stored data sets."""

from askwell.trials.pairings import Draft, Pairings, pairings
from askwell.usecases import datasets
from askwell.usecases.service import Service


def find(service: Service, draft: Draft) -> Pairings:
    """Which components would work in `draft`, on its stored data sets."""
    linear = service.settings.default_learner == "linear"
    return pairings(draft, datasets.load_all(service, draft.datasets), linear)
