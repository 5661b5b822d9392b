from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.arrays import Floats, Labels
from askwell.core.capabilities import HYPERPLANE, KERNEL
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points


class SupportVectorMachine(Learner):
    """One support vector machine for each class against the rest (Cortes and Vapnik, 1995)."""

    name: Literal["svm"] = "svm"
    provides = frozenset({HYPERPLANE, KERNEL})

    kernel: Literal["rbf", "linear"] = "rbf"
    """`exp(-gamma·distance²)`, or the dot product, which suits text."""
    C: float = Field(1.0, ge=1e-6, le=1e6)
    """The price of a row on the wrong side of the margin."""
    gamma: float | None = Field(None, gt=0, le=1e12)
    """The RBF kernel's sharpness. By default, 1 over the number of columns."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return SvmModel(self, evidence)


class SvmModel(Model):
    learner: SupportVectorMachine

    def __init__(self, learner: SupportVectorMachine, evidence: Evidence) -> None:
        from sklearn.svm import SVC

        super().__init__(learner, evidence)
        gram = self.kernel(evidence.examples, evidence.examples)
        self._weights = np.zeros((len(evidence), evidence.class_count))
        self._intercepts = np.full(evidence.class_count, -np.inf)
        for label in evidence.seen_classes:
            machine = SVC(C=learner.C, kernel="precomputed", tol=1e-6)
            machine.fit(gram, evidence.labels == label)
            self._weights[machine.support_, label] = machine.dual_coef_[0]
            self._intercepts[label] = machine.intercept_[0]
        self._lengths = np.sqrt(np.maximum((self._weights * (gram @ self._weights)).sum(0), 1e-24))

    def kernel(self, left: Points, right: Points) -> Floats:
        if self.learner.kernel == "linear":
            return left.dot(right)
        gamma = self.learner.gamma or 1 / left.dimensions
        values: Floats = np.exp(-gamma * left.squared_distances(right))
        return values

    def decision_values(self, points: Points) -> Floats:
        return self.kernel(points, self.evidence.examples) @ self._weights + self._intercepts

    def predict(self, points: Points) -> Labels:
        labels: Labels = self.decision_values(points).argmax(axis=1)
        return labels

    def hyperplane_distances(self, points: Points) -> Floats:
        distances: Floats = (np.abs(self.decision_values(points)) / self._lengths).min(axis=1)
        return distances
