"""Rules that stop once the model is sure of the pool."""

from abc import abstractmethod
from math import log
from typing import Literal

from pydantic import Field

from askwell.core.capabilities import CLASSES, PROBABILITIES
from askwell.core.state import State
from askwell.core.uncertainty import entropy, least_confidence
from askwell.numerics.arrays import Floats
from askwell.stopping.checkpoints import Every, GuardedRule


class ConfidenceRule(GuardedRule):
    """Base class of rules that stop once the model's mean uncertainty is below a threshold."""

    needs = frozenset({CLASSES, PROBABILITIES})

    every: Every = 1
    """The fewest labels between two checkpoints. Skips and irrelevant words do not count."""
    threshold: float = Field(0.05, gt=0, le=1)
    """The mean doubt below which to stop."""

    @abstractmethod
    def doubts(self, probabilities: Floats) -> Floats:
        """Between 0 and 1 for each row."""

    def is_met(self, state: State) -> bool:
        rows = self.sampled(state)
        probabilities = state.this_round(rows, lambda: state.model.predict_proba(rows))
        doubts = self.doubts(probabilities)[state.history.is_unasked[rows.rows]]
        return bool(len(doubts) and doubts.mean() < self.threshold)


class OverallUncertainty(ConfidenceRule):
    """Stop when the pool's mean entropy is a small share of the most (Zhu and others, 2008).

    A checkpoint costs one prediction for each sampled row.
    """

    name: Literal["overall_uncertainty"] = "overall_uncertainty"

    threshold: float = Field(0.15, gt=0, le=1)
    """The mean entropy, as a share of the most possible, below which to stop."""

    def doubts(self, probabilities: Floats) -> Floats:
        return entropy(probabilities) / log(probabilities.shape[1])


class MinExpectedError(ConfidenceRule):
    """Stop when the model expects to get few pool rows wrong (Zhu and others, 2008).

    A checkpoint costs one prediction for each sampled row.
    """

    name: Literal["min_expected_error"] = "min_expected_error"

    def doubts(self, probabilities: Floats) -> Floats:
        return least_confidence(probabilities)
