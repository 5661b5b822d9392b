"""What the rules share: when they look at the model, and at which rows."""

from abc import abstractmethod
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

Every = Annotated[int, Field(ge=1, le=10**9)]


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
