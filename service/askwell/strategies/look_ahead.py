"""Strategies that ask what the model would predict after each possible answer."""

from typing import Literal

from askwell.core.arrays import Floats
from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.learner import Learner, Reduction
from askwell.core.points import Points
from askwell.core.shape import Shape
from askwell.core.state import State
from askwell.core.strategy import SampleSize, Strategy, sample_size


class ExpectedErrorReduction(Strategy):
    """Prefer the query expected to leave the least error (Roy and McCallum, 2001)."""

    name: Literal["eer"] = "eer"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    loss: Literal["log", "zero_one"] = "log"
    """How a prediction's error is measured: its entropy, or `1 - p1`."""
    candidates: SampleSize = 256
    """Pool rows that are scored each round."""
    targets: SampleSize = 2048
    """Pool rows on which future error is estimated."""

    def offer(self, state: State, count: int) -> Points:
        size: SampleSize = "all" if self.candidates == "all" else max(self.candidates, count)
        return state.sample_pool(size, "candidates")

    def score(self, state: State, candidates: Points) -> Floats:
        model, loss = state.model, Reduction(self.loss)
        targets = state.sample_pool(self.targets, "targets")
        now = model.predict_proba(targets)
        # Both are shaped (candidates, classes).
        belief = model.predict_proba(candidates)
        risk_after = model.look_ahead(candidates, targets, loss)
        scores: Floats = loss.mean(now, now) - (belief * risk_after).sum(axis=1)
        return scores

    def candidate_seconds(self, shape: Shape, learner: Learner) -> float:
        return learner.look_ahead_seconds(shape, sample_size(self.targets, shape.rows))

    def round_seconds(self, shape: Shape, learner: Learner) -> float:
        return sample_size(self.candidates, shape.rows) * self.candidate_seconds(shape, learner)
