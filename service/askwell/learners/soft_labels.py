"""One step of EM for naive Bayes, kept from giving the whole pool to one class."""

import numpy as np

from askwell.core.arrays import Floats

_BENDING_STEPS = 10
_LEAST_BELIEF = 1e-9


def bend(beliefs: Floats, weights: Floats) -> None:
    """Scale each class's probabilities until their sums are about proportional to `weights`."""
    beliefs += _LEAST_BELIEF
    factors = np.ones(len(weights))
    for _ in range(_BENDING_STEPS):
        factors = weights / (1 / (beliefs @ factors) @ beliefs)
    beliefs *= factors
    beliefs /= beliefs.sum(axis=1, keepdims=True)


def topped_up(counts: Floats, background: Floats) -> Floats:
    """Add words in the proportions of `background` until every class has as many.

    Smoothing handicaps a class with fewer counts on each common word; this evens that out.
    """
    totals = np.ones(len(counts)) @ counts
    added: Floats = np.outer(background / (background.sum() or 1), totals.max() - totals)
    return counts + added
