"""Uncertainty sampling: ask where the model is least sure."""

from collections.abc import Callable
from typing import Literal

from askwell.core import uncertainty
from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.learner import Model
from askwell.core.points import Points
from askwell.core.state import State
from askwell.core.strategy import Strategy, vectorized
from askwell.numerics.arrays import Floats


class UncertaintySampling(Strategy):
    """Base class of strategies that score a row from its predicted class probabilities."""

    needs = frozenset({POOL, CLASSES, PROBABILITIES})


class LeastConfidence(UncertaintySampling):
    """Prefer the row whose likeliest class is least likely (Lewis and Gale, 1994)."""

    name: Literal["least_confidence"] = "least_confidence"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return _measured(state.model, candidates, uncertainty.least_confidence)


class Margin(UncertaintySampling):
    """Prefer the row whose two likeliest classes are closest (Scheffer and others, 2001)."""

    name: Literal["margin"] = "margin"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return _measured(state.model, candidates, uncertainty.margin)


class Entropy(UncertaintySampling):
    """Prefer the row whose class probabilities have the most entropy (Shannon, 1948)."""

    name: Literal["entropy"] = "entropy"

    @vectorized
    def score(self, state: State, candidates: Points) -> Floats:
        return _measured(state.model, candidates, uncertainty.entropy)


def _measured(model: Model, points: Points, measure: Callable[[Floats], Floats]) -> Floats:
    whole = points.whole
    if model.predicts_whole and 2 * len(points.rows) > len(whole.rows):
        return points.pick_from(measure(model.predict_proba(whole)))
    return measure(model.predict_proba(points))
