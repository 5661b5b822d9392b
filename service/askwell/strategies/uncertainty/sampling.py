"""Uncertainty sampling: ask where the model is least sure."""

from collections.abc import Callable, Iterable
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
    return measured([model], points, lambda rows: measure(model.predict_proba(rows)))


def measured(models: Iterable[Model], points: Points, score: Callable[[Points], Floats]) -> Floats:
    """`score(points)`, picked from the scores of all rows where `models` find that quicker."""
    rows = scored_rows(models, points)
    return score(points) if rows is points else points.pick_from(score(rows))


def scored_rows(models: Iterable[Model], points: Points) -> Points:
    """`points`, or their whole if it is quicker for `models` to predict."""
    is_most = 2 * len(points.rows) > len(points.whole.rows)
    return points.whole if is_most and all(model.predicts_whole for model in models) else points
