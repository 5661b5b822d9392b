"""Adapters that give askwell's learners scikit-activeml's model interface.

This imports scikit-activeml, so it stands outside the packages that are loaded at start-up.
"""

from typing import Any, Self

import numpy as np
from skactiveml.base import SkactivemlClassifier, SkactivemlRegressor

from askwell.core.evidence import Evidence
from askwell.core.learner import Learner
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.randomness import Randomness
from askwell.numerics.arrays import Floats, Labels


class _Adapter:
    missing_label = np.nan
    random_state = 0
    cost_matrix = None

    def __init__(self, learner: Learner, classes: Any, randomness: Randomness, member: int) -> None:
        """`classes` is None for regression. Any `member` but 0 is fitted on a bootstrap."""
        self.learner = learner
        self.classes = classes
        self.randomness = randomness
        self.member = member

    def fit(self, X: Floats, y: Floats, sample_weight: None = None) -> Self:
        class_count, known = len(self.classes or ()), np.flatnonzero(~np.isnan(y))
        problem = Problem(_points(X), np.arange(len(X)), (class_count,), self.randomness)
        evidence = Evidence(problem, known, y[known].astype(np.int64 if class_count else float))
        if self.member and len(known):
            evidence = evidence.bootstrap(self.member)
        self.model_ = self.learner.fit_or_guess(evidence)
        if class_count:
            self.classes_ = np.arange(class_count)
        return self

    def predict(self, X: Floats) -> Labels:
        return self.model_.predict(_points(X))


class Classifier(_Adapter, SkactivemlClassifier):  # type: ignore[misc]
    """An askwell learner as a scikit-activeml classifier."""

    def predict_proba(self, X: Floats) -> Floats:
        return self.model_.predict_proba(_points(X))


class Regressor(_Adapter, SkactivemlRegressor):  # type: ignore[misc]
    """An askwell learner as a scikit-activeml regressor."""


def _points(matrix: Floats) -> Points:
    return Points(np.ascontiguousarray(matrix, np.float64))
