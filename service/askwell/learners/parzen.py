from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from askwell.core.arrays import Floats
from askwell.core.capabilities import KERNEL, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points


class Parzen(Learner):
    """Each labelled row votes for its class, with a weight that falls off with distance."""

    name: Literal["parzen"] = "parzen"
    provides = frozenset({PROBABILITIES, KERNEL})
    view = View.KERNEL

    gamma: PositiveFloat | None = None
    """The kernel is `exp(-gamma·distance²)`. By default it is set from the pool's distances."""
    prior: PositiveFloat = 0.001
    """The weight that every class starts with."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return ParzenModel(self, evidence)


class ParzenModel(Model):
    learner: Parzen

    def kernel(self, left: Points, right: Points) -> Floats:
        gamma = self.learner.gamma or 1 / left.dimensions
        return np.exp(-gamma * left.squared_distances(right))

    def predict_proba(self, points: Points) -> Floats:
        votes = np.eye(self.evidence.class_count)[self.evidence.labels]
        mass = self.learner.prior + self.kernel(points, self.evidence.examples) @ votes
        probabilities: Floats = mass / mass.sum(axis=1, keepdims=True)
        return probabilities
