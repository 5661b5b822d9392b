"""Rules that stop once more labels no longer change the predictions."""

from collections import deque
from statistics import fmean
from typing import Literal

from pydantic import Field

from askwell.core.state import State
from askwell.core.strategy import SampleSize
from askwell.stopping.checkpoints import GuardedRule, kappa


class StablePredictions(GuardedRule):
    """Stop when successive models agree on a fixed sample (Bloodgood and Vijay-Shanker, 2009).

    Agreement is Cohen's kappa between one checkpoint and the next. A checkpoint costs one
    prediction for each sampled row.
    """

    name: Literal["stable_predictions"] = "stable_predictions"

    threshold: float = Field(0.99, gt=0, le=1)
    """The mean kappa at which to stop."""
    window: int = Field(3, ge=1, le=1000)
    """How many of the latest kappas are averaged."""

    def is_met(self, state: State) -> bool:
        kappas: deque[float] = state.remember((self, "kappas"), lambda: deque(maxlen=self.window))
        if len(predictions := self.last_two_predictions(state)) == 2:
            kappas.append(kappa(*predictions))
        return len(kappas) == self.window and fmean(kappas) >= self.threshold


class ClassificationChange(GuardedRule):
    """Stop when no pool row's prediction has changed since the last look (Zhu and others, 2008).

    A checkpoint costs one prediction for each training row. One borderline row is enough to go on,
    so on a large pool this seldom fires.
    """

    name: Literal["classification_change"] = "classification_change"

    sample: SampleSize = "all"
    """How many training rows are looked at; the same ones throughout a trial."""

    def is_met(self, state: State) -> bool:
        if len(predictions := self.last_two_predictions(state)) < 2:
            return False
        is_open = state.history.is_unasked[self.sampled(state).rows]
        return bool(is_open.any() and (predictions[0] == predictions[1])[is_open].all())
