"""Multiple-instance logistic regression: learning about rows from the labels of their bags."""

from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from askwell.core.bags import BAG_LABELS, BAG_OUTPUTS
from askwell.core.capabilities import BAGS, PROBABILITIES, TWO_CLASSES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.numerics.arrays import Floats, Indices

_MAX_STEPS = 200


class MultipleInstance(Learner):
    """Logistic outputs for rows, fitted to the labels of their bags (Settles and others, 2008).

    A bag's output is the softmax-weighted mean of its rows', and each answered row counts as one
    more bag. It starts from the labels of all training bags and is judged on the test bags. A fit
    is up to 200 passes over the rows, from the last round's weights.

    This is our reading; the original's details were not available.
    """

    name: Literal["multiple_instance"] = "multiple_instance"
    needs = frozenset({BAGS, TWO_CLASSES, BAG_LABELS})
    provides = frozenset({PROBABILITIES, BAG_OUTPUTS})
    warm_starts = True

    alpha: float = Field(2.5, ge=0, le=100)
    """At 0 a bag's output is the mean of its rows'; larger values approach their maximum."""
    penalty: float = Field(0.001, ge=1e-8, le=1e4)
    """The weight of the squared length of the weights, against half the squared errors."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        from scipy.optimize import minimize

        start = np.zeros(evidence.problem.points.dimensions + 1)
        if isinstance(previous, MultipleInstanceModel):
            start = previous.weights
        found = minimize(
            self.loss,
            start,
            args=(evidence,),
            jac=True,
            method="L-BFGS-B",
            options={"maxfun": _MAX_STEPS, "ftol": 1e-6},
        )
        return MultipleInstanceModel(self, evidence, found.x)

    def can_fit(self, evidence: Evidence) -> bool:
        return True

    def loss(self, weights: Floats, evidence: Evidence) -> tuple[float, Floats]:
        """The objective and its gradient. The last weight is the intercept."""
        points, bags = evidence.problem.points, evidence.problem.bags
        assert bags is not None
        outputs = row_outputs(points, weights)
        bag_outputs, influences = softmax_pooling(outputs, bags.of_row, self.alpha)
        bag_errors = bag_outputs - bags.is_positive
        row_errors = outputs[evidence.rows] - (evidence.labels == bags.positive_class)
        slopes = bag_errors[bags.of_row] * influences
        slopes += np.bincount(evidence.rows, row_errors, len(points))
        slopes *= outputs * (1 - outputs)
        squared_errors = bag_errors @ bag_errors + row_errors @ row_errors
        gradient = np.append(slopes @ points.matrix, slopes.sum()) + 2 * self.penalty * weights
        return float(squared_errors / 2 + self.penalty * weights @ weights), gradient

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 100.0 * shape.rows + 300 * shape.dimensions


def row_outputs(points: Points, weights: Floats) -> Floats:
    """Each row's probability of being positive, shaped `(points,)`."""
    logits = points.apply(lambda matrix: matrix @ weights[:-1]) + weights[-1]
    outputs: Floats = 1 / (1 + np.exp(np.minimum(-logits, 700)))
    return outputs


def softmax_pooling(outputs: Floats, bag_of_row: Indices, alpha: float) -> tuple[Floats, Floats]:
    """Each bag's output, and for each row the derivative of its bag's output by its own."""
    shares = np.exp(alpha * outputs)
    shares /= np.bincount(bag_of_row, shares)[bag_of_row]
    bag_outputs = np.asarray(np.bincount(bag_of_row, shares * outputs), np.float64)
    return bag_outputs, shares * (1 + alpha * (outputs - bag_outputs[bag_of_row]))


class MultipleInstanceModel(Model):
    """A logistic model of rows, whose outputs are pooled by softmax into those of bags."""

    learner: MultipleInstance

    def __init__(self, learner: MultipleInstance, evidence: Evidence, weights: Floats) -> None:
        super().__init__(learner, evidence)
        assert evidence.problem.bags is not None
        self.weights, self._bags = weights, evidence.problem.bags

    def predict_proba(self, points: Points) -> Floats:
        return self._bags.by_class(row_outputs(points, self.weights))

    def bag_outputs(self, points: Points, bag_of_row: Indices) -> Floats:
        outputs = softmax_pooling(
            row_outputs(points, self.weights), bag_of_row, self.learner.alpha
        )[0]
        return np.minimum(outputs, 1)

    @cached_property
    def influences(self) -> Floats:
        outputs = row_outputs(self.evidence.problem.points, self.weights)
        return softmax_pooling(outputs, self._bags.of_row, self.learner.alpha)[1]
