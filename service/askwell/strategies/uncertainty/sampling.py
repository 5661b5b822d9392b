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
    rows = scored_rows(points, model.predicts_whole)
    scores = measure(model.predict_proba(rows))
    return scores if rows is points else points.pick_from(scores)


def scored_rows(points: Points, predicts_whole: bool) -> Points:
    """`points`, or their whole if they are most of it and a model `predicts_whole`."""
    whole = points.whole
    return whole if predicts_whole and 2 * len(points.rows) > len(whole.rows) else points
