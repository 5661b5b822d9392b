"""An askwell plug-in. Importing it registers its classes; the entry point sees to that."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import softmax

from askwell import CLASSES, POOL, PROBABILITIES, Learner, Metric, Model, StoppingRule, Strategy


class Impurity(Strategy):
    """Prefer the row whose class probabilities are most mixed (Tsallis, 1988)."""

    name: Literal["impurity"] = "impurity"
    needs = frozenset({POOL, CLASSES, PROBABILITIES})

    power: float = Field(2.0, gt=1, le=10)
    """2 gives the Gini impurity; higher powers heed only the likeliest classes."""

    def score(self, state, candidates):
        return 1 - (state.model.predict_proba(candidates) ** self.power).sum(axis=1)


class Centroids(Learner):
    """Predict the class whose labelled rows have the nearest mean."""

    name: Literal["centroids"] = "centroids"
    provides = frozenset({PROBABILITIES})

    def fit(self, evidence, previous=None):
        return CentroidModel(self, evidence)


class CentroidModel(Model):
    def predict_proba(self, points):
        evidence, counts = self.evidence, self.evidence.label_counts
        shares = np.eye(len(counts))[evidence.labels] / np.maximum(counts, 1)
        centres = evidence.examples.matrix.T @ shares
        closeness = points.matrix @ centres - (centres**2).sum(axis=0) / 2
        return softmax(np.where(counts > 0, closeness, -np.inf), axis=1)


class EnoughOfEach(StoppingRule):
    """Stop once every class has a given number of labels."""

    name: Literal["enough_of_each"] = "enough_of_each"
    needs = frozenset({CLASSES})

    labels: int = Field(10, ge=1)
    """How many labels the rarest class must have."""

    def fires(self, state):
        return bool(state.evidence.label_counts.min() >= self.labels)


class WorstRecall(Metric):
    """The recall of the class that is found least often."""

    name: Literal["worst_recall"] = "worst_recall"
    needs = frozenset({CLASSES})
    point = 0.01

    def score(self, predictions):
        truth, predicted = predictions.truth, predictions.predicted
        return min(np.mean(predicted[truth == code] == code) for code in np.unique(truth))
