"""Look-ahead strategies: expected error reduction and expected model output change."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, POOL, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import NEGLIGIBLE, Learner, Model, Reduction
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.sharing import count_blocks
from askwell.core.state import State
from askwell.core.strategy import SampleSize, Strategy, sample_size
from askwell.core.uncertainty import margin
from askwell.numerics.arrays import Floats, blocks

_BLOCK_VALUES = 2**19
"""The most probabilities that an ensemble holds at a time, unless one answer has more."""


def expectation(model: Model, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
    """For each candidate, the mean `reduction` over `targets` expected after its answer."""
    probabilities = model.predict_proba(candidates)
    expected: Floats = (probabilities * model.look_ahead(candidates, targets, reduction)).sum(
        axis=1
    )
    return expected


def at_least(size: SampleSize, count: int) -> SampleSize:
    """A sample size that is large enough to fill a batch of `count`."""
    return "all" if size == "all" else max(size, count)


class ExpectedErrorReduction(Strategy):
    """Prefer the query expected to leave the least error (Roy and McCallum, 2001).

    The score is the mean loss on the targets now, less that expected after the answer. It trusts
    the model's own probabilities, so with a badly calibrated model it can lose to random.

    A round samples `candidates` and `targets` from the pool, and costs their product times the
    classes with a learner that looks ahead in closed form. Any other is refitted for each
    candidate and class. With `bags`, the cost is `bags × classes` times as much.
    """

    name: Literal["eer"] = "eer"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    loss: Literal["log", "zero_one"] = "log"
    """How a prediction's error is measured: its entropy, or `1 - p1`."""
    candidates: SampleSize = 256
    """Pool rows that are scored each round."""
    targets: SampleSize = 2048
    """Pool rows on which future error is estimated."""
    bags: Annotated[int, Field(ge=1, le=100)] = 1
    """Above 1, probabilities are the mean of this many models, each fitted on a bootstrap."""

    def offer(self, state: State, count: int) -> Points:
        return state.sample_pool(at_least(self.candidates, count), "candidates")

    def block_count(self, state: State, candidates: int) -> int:
        values = state.model.look_ahead_values(sample_size(self.targets, len(state.pool)))
        bagged = self.bags * state.evidence.class_count if self.bags > 1 else 1
        return count_blocks(candidates, bagged * values)

    def score(self, state: State, candidates: Points) -> Floats:
        loss, targets = Reduction(self.loss), state.sample_pool(self.targets, "targets")

        def begin() -> tuple[Model, float]:
            is_bagged = self.bags > 1
            model = _Bagged(state.learner, state.evidence, self.bags) if is_bagged else state.model
            now = model.predict_proba(targets)
            return model, loss.mean(now, now)

        model, risk = state.this_round(self, begin)
        return risk - expectation(model, candidates, targets, loss)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return _target_bytes(shape, self.targets, self.bags)


class _Bagged(Model):
    """The mean of models fitted on bootstraps. A look-ahead adds its label to each."""

    def __init__(self, learner: Learner, evidence: Evidence, bags: int) -> None:
        super().__init__(learner, evidence)
        self._members = [learner.fit_or_guess(evidence.bootstrap(bag + 1)) for bag in range(bags)]

    def predict_proba(self, points: Points) -> Floats:
        mean: Floats = np.add.reduce([member.predict_proba(points) for member in self._members])
        return mean / len(self._members)

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        before, probabilities = self.predict_proba(targets), self.predict_proba(candidates)
        positions, labels = np.nonzero(probabilities > NEGLIGIBLE)
        losses = np.zeros_like(probabilities)
        for block in blocks(len(labels), max(1, _BLOCK_VALUES // before.size)):
            arguments = (candidates[positions[block]], labels[block], targets)
            after = self._members[0].predict_proba_after(*arguments)
            for member in self._members[1:]:
                after += member.predict_proba_after(*arguments)
            after /= len(self._members)
            means = [reduction.mean(one, before) for one in after]
            losses[positions[block], labels[block]] = means
        return losses


class OutputChange(Strategy):
    """Prefer the query expected to change the predictions most (Freytag and others, 2014).

    The score is the expected L1 distance between the targets' class probabilities before and
    after the answer. This is our reading; the original's details were not available.

    A round scores the `shortlist` rows of smallest margin on a sample of `targets`, and costs
    their product times the classes with a learner that looks ahead in closed form. Any other is
    refitted for each of those rows and each class.
    """

    name: Literal["output_change"] = "output_change"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    shortlist: SampleSize = 80
    """How many rows of smallest margin are scored each round."""
    targets: SampleSize = 2048
    """Pool rows on which the change is measured."""

    def offer(self, state: State, count: int) -> Points:
        pool = state.pool
        size = sample_size(at_least(self.shortlist, count), len(pool))
        if size == len(pool):
            return pool
        return pool[np.sort(state.top(margin(state.model.predict_proba(pool)), size, "shortlist"))]

    def block_count(self, state: State, candidates: int) -> int:
        targets = sample_size(self.targets, len(state.pool))
        return count_blocks(candidates, state.model.look_ahead_values(targets))

    def score(self, state: State, candidates: Points) -> Floats:
        targets = state.sample_pool(self.targets, "targets")
        return expectation(state.model, candidates, targets, Reduction.CHANGE)

    def memory_bytes(self, shape: ProblemSize) -> float:
        return _target_bytes(shape, self.targets, 1)


def _target_bytes(shape: ProblemSize, targets: SampleSize, models: int) -> float:
    each_target = 40 * shape.row_values + (80 + 24 * models) * shape.outputs
    return sample_size(targets, shape.rows) * each_target + 8.0 * models * shape.dimensions
