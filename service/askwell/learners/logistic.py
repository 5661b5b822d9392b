from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.arrays import Floats
from askwell.core.capabilities import HYPERPLANE, KERNEL, LINEAR, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points


class Logistic(Learner):
    """Logistic regression with a ridge penalty, solved to convergence (Cox, 1958)."""

    name: Literal["logistic"] = "logistic"
    provides = frozenset({PROBABILITIES, HYPERPLANE, LINEAR, KERNEL})

    C: float = Field(1.0, ge=1e-8, le=1e8)
    """The weight of the labels against the penalty; smaller values give a smoother model."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return LogisticModel(self, evidence)


class LogisticModel(Model):
    """Its probabilities are the softmax of `x @ coefficients + intercepts`."""

    def __init__(self, learner: Logistic, evidence: Evidence) -> None:
        from sklearn.linear_model import LogisticRegression

        super().__init__(learner, evidence)
        fitted = LogisticRegression(C=learner.C, solver="newton-cg", tol=1e-9)
        fitted.fit(evidence.examples.matrix, evidence.labels)
        seen = evidence.seen_classes
        halves = np.array([-0.5, 0.5]) if len(seen) == 2 else 1.0
        self.coefficients = np.zeros((evidence.examples.dimensions, evidence.class_count))
        self.coefficients[:, seen] = fitted.coef_.T * halves
        self.intercepts = np.full(evidence.class_count, -np.inf)
        self.intercepts[seen] = fitted.intercept_ * halves

    def _logits(self, points: Points) -> Floats:
        return points.apply(lambda matrix: matrix @ self.coefficients + self.intercepts)

    def predict_proba(self, points: Points) -> Floats:
        logits = self._logits(points)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities: Floats = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def decision_values(self, points: Points) -> Floats:
        """The log odds of each class."""
        logits = self._logits(points)
        nothing = np.full((len(logits), 1), -np.inf)
        earlier = np.logaddexp.accumulate(np.hstack([nothing, logits[:, :-1]]), axis=1)
        later = np.logaddexp.accumulate(np.hstack([nothing, logits[:, :0:-1]]), axis=1)
        odds: Floats = logits - np.logaddexp(earlier, later[:, ::-1])
        return odds

    def hyperplane_distances(self, points: Points) -> Floats:
        """The distance to the nearest point at which another class is predicted."""
        seen = self.evidence.seen_classes
        logits, normals = self._logits(points)[:, seen], Points(self.coefficients.T[seen])
        lengths = np.sqrt(normals.squared_distances(normals))
        best = logits.argmax(axis=1)
        distances = (logits.max(axis=1)[:, None] - logits) / np.maximum(lengths[best], 1e-150)
        distances[np.arange(len(best)), best] = np.inf
        nearest: Floats = distances.min(axis=1)
        return nearest

    def kernel(self, left: Points, right: Points) -> Floats:
        return left.dot(right)
