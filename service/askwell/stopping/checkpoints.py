"""What the rules share: when they look at the model, and at which rows."""

from abc import abstractmethod
from collections import deque
from typing import Annotated

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES
from askwell.core.points import Points
from askwell.core.queries import Kind
from askwell.core.state import State
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import SampleSize, sample_size
from askwell.learners.text.word_answers import known_classes
from askwell.numerics.arrays import Indices

Every = Annotated[int, Field(ge=1, le=10**9)]

_FEWEST_LABELS_BETWEEN = 40
_SNAPSHOT_GROWTH = 1.1


def kappa(first: Indices, second: Indices) -> float:
    """Cohen's agreement beyond chance; 1 for identical predictions."""
    agreement = float(np.mean(first == second))
    if agreement == 1:
        return 1.0
    classes = int(max(first.max(), second.max())) + 1
    by_chance = np.bincount(first, minlength=classes) @ np.bincount(second, minlength=classes)
    expected = float(by_chance) / len(first) ** 2
    return (agreement - expected) / (1 - expected)


def is_constant(predictions: Indices) -> bool:
    return bool((predictions == predictions[0]).all())


class CheckpointRule(StoppingRule):
    """Looks at the model once every class is known, and then each time `every` labels have come.

    Between checkpoints it fits nothing, so a replay of the log stays cheap.
    """

    needs = frozenset({CLASSES})

    every: Every = 20
    """The fewest labels between two checkpoints. Skips and irrelevant words do not count."""
    sample: SampleSize = 2000
    """How many training rows are looked at; the same ones throughout a trial."""

    def fires(self, state: State) -> bool:
        evidence = state.evidence
        about_words = sum(answer.label not in (None, ()) for answer in evidence.feature_answers)
        labels = len(evidence) + about_words
        looked_at: list[int] = state.remember((self, "checkpoints"), list)
        if looked_at and labels < looked_at[-1] + self.every:
            return False
        known = known_classes(evidence, Kind.FEATURE, Kind.SYNTHESIZED)
        if len(known) < evidence.class_count or not state.has_model:
            return False
        looked_at.append(labels)
        return self.check(state, labels)

    def check(self, state: State, labels: int) -> bool:
        """Whether to stop at this checkpoint, at which there are that many labels."""
        return self.is_met(state)

    @abstractmethod
    def is_met(self, state: State) -> bool:
        """Called once at each checkpoint."""

    def sampled(self, state: State) -> Points:
        """Our sample, whether its rows have been asked about or not."""
        problem = state.problem
        points, count = problem.points, sample_size(self.sample, len(problem.points))

        def draw() -> Points:
            generator = problem.randomness.generator("stopping sample")
            return points[np.sort(generator.choice(len(points), count, replace=False))]

        return points if count == len(points) else problem.shared(("stopping sample", count), draw)

    def predictions(self, state: State) -> Indices:
        """This round's classes for the sample."""
        rows = self.sampled(state)
        predicted: Indices = state.this_round(("classes", rows), lambda: state.model.predict(rows))
        return predicted

    def last_two_predictions(self, state: State) -> deque[Indices]:
        """For the sample, at the previous checkpoint if there was one, and now."""
        predictions: deque[Indices] = state.remember((self, "predicted"), lambda: deque(maxlen=2))
        predictions.append(self.predictions(state))
        return predictions


class GuardedRule(CheckpointRule):
    """Takes a model's word only once it has earned trust.

    A model fitted on a few labels can be sure, or stable, and still no better than chance. It is
    trusted once it predicts more than one class, and doubling its labels has changed little.
    """

    trust: float = Field(0.92, ge=0, le=1)
    """The rule waits until the model has this kappa with the one that had half as many labels, and
    at least 40 fewer. With 0 it does not wait, as it was published."""

    def check(self, state: State, labels: int) -> bool:
        is_met = self.is_met(state)
        if not self.trust:
            return is_met
        earlier = self._earlier_predictions(state, labels)
        if not is_met or earlier is None:
            return False
        now = self.predictions(state)
        return not is_constant(now) and kappa(earlier, now) >= self.trust

    def _earlier_predictions(self, state: State, labels: int) -> Indices | None:
        """Those of half as many labels or, where the rule began to look later, its first."""
        snapshots: deque[tuple[int, Indices]] = state.remember((self, "snapshots"), deque)
        if not snapshots or labels >= _SNAPSHOT_GROWTH * snapshots[-1][0]:
            snapshots.append((labels, self.predictions(state)))
        latest = labels - _FEWEST_LABELS_BETWEEN
        while len(snapshots) > 1 and snapshots[1][0] <= min(labels / 2, latest):
            snapshots.popleft()
        then, predictions = snapshots[0]
        return predictions if then <= latest else None
