"""Stopping once further labels are no longer worth their price."""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from askwell.core.capabilities import PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.core.ranking import tolerance
from askwell.core.state import State
from askwell.core.uncertainty import least_confidence
from askwell.core.validation_context import ValidationContext
from askwell.numerics.arrays import Indices, Mask
from askwell.stopping.checkpoints import CheckpointRule, is_constant, kappa

_FOLDS = 5


class _Peak(NamedTuple):
    net_value: float
    round: int
    spent: float
    predictions: Indices


class CostPerformance(CheckpointRule):
    """Stop when estimated accuracy less its cost has peaked, and keep the model at the peak (Sun
    and others, 2014).

    The trial reports that model's score and everything that was spent. A checkpoint costs two
    predictions for each sampled row, or five fits with cross-validation. This is our reading; the
    original's details were not available.
    """

    name: Literal["cost_performance"] = "cost_performance"

    price: float = Field(0.001, ge=0, le=1e6)
    """The accuracy that one unit of cost must buy: by default, a point for ten labels."""
    patience: int = Field(2, ge=1, le=10**6)
    """How many checkpoints may pass without a new peak."""
    estimate: Literal["settled", "confidence", "cross_validation"] = "settled"
    """`confidence` is the model's mean top probability. `settled` is that, or 1 without
    probabilities, less half of it for the predictions that changed since the last checkpoint.
    `cross_validation` is accuracy on held-out fifths of the labels, which suits random queries."""
    gain_per_change: float = Field(0.125, ge=0, le=1)
    """With `settled`, the accuracy that a change of predictions (1 - kappa) is taken to bring. A
    peak falls when the change since then is worth its cost. With 0, only a higher peak ends one."""

    def is_met(self, state: State) -> bool:
        net_value = self.performance(state) - self.price * state.history.spent
        peaks = self._peaks(state)
        now = _Peak(net_value, len(state.log), state.history.spent, self.predictions(state))
        is_unasked = state.history.is_unasked[self.sampled(state).rows]
        peaks.append(peaks[-1] if peaks and self._is_best(peaks[-1], now, is_unasked) else now)
        return len(peaks) > self.patience and peaks[0] is peaks[-1]

    def _is_best(self, peak: _Peak, now: _Peak, is_unasked: Mask) -> bool:
        if now.net_value > peak.net_value + tolerance(now.net_value):
            return False
        if self.estimate != "settled" or not self.gain_per_change:
            return True
        # An early model can be sure and wrong, which shows when later ones contradict it.
        agreement = kappa(peak.predictions, now.predictions)
        if is_unasked.any():  # In a small pool, models also agree on the labels that both know.
            unasked = kappa(peak.predictions[is_unasked], now.predictions[is_unasked])
            agreement = min(agreement, unasked)
        gain = self.gain_per_change * (1 - agreement)
        return not is_constant(peak.predictions) and gain <= self.price * (now.spent - peak.spent)

    def kept_round(self, state: State) -> int:
        return self._peaks(state)[-1].round

    def _peaks(self, state: State) -> deque[_Peak]:
        """The best so far, at each of the latest checkpoints."""
        return state.remember((self, "peaks"), lambda: deque(maxlen=self.patience + 1))

    def performance(self, state: State) -> float:
        """The model's estimated accuracy. Call it only once at each checkpoint."""
        if self.estimate == "cross_validation":
            return _cross_validated(state.learner, state.evidence)
        confidence = 1.0
        if PROBABILITIES in state.learner.provides:
            confidence -= least_confidence(state.model.predict_proba(self.sampled(state))).mean()
        if self.estimate == "confidence":
            return confidence
        predictions = self.last_two_predictions(state)
        changed = np.mean(predictions[0] != predictions[1]) if len(predictions) == 2 else 1
        return float(confidence * (1 - changed / 2))

    def incompatibility(self, context: ValidationContext) -> str | None:
        if self.estimate == "confidence" and PROBABILITIES not in context.available:
            return f"{context.plan.learner.name} has no probabilities; use `estimate: settled`"
        return None


def _cross_validated(learner: Learner, evidence: Evidence) -> float:
    count = len(evidence.rows)
    # Dealing the rows out class by class leaves each fold its share of every class.
    order = np.argsort(evidence.labels[:count], kind="stable")
    correct = 0
    for fold in range(min(_FOLDS, count)):
        held_out = order[fold::_FOLDS]
        model = learner.fit_or_guess(evidence.subset(np.delete(np.arange(count), held_out)))
        predicted = model.predict(evidence.examples[held_out])
        correct += int(np.count_nonzero(predicted == evidence.labels[held_out]))
    return correct / max(count, 1)
