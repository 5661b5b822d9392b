"""The modified perceptron."""

from typing import Literal

import numpy as np

from askwell.core.arrays import Floats, Labels, dense
from askwell.core.capabilities import HYPERPLANE, TWO_CLASSES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.shape import Shape


def view_for(intercept: bool) -> View:
    """Centring the features would move the origin, so only a free boundary gets it."""
    return View.LINEAR if intercept else View.RAW


class Perceptron(Learner):
    """A hyperplane that is reflected in each row it gets wrong (Dasgupta and others, 2005).

    It sees each label once, in the order told, at the cost of one row. It is made for streams of
    two classes that a hyperplane separates; on noisy or overlapping classes, use `logistic`.
    """

    name: Literal["perceptron"] = "perceptron"
    needs = frozenset({TWO_CLASSES})
    provides = frozenset({HYPERPLANE})

    intercept: bool = False
    """Without one, the boundary passes through the origin, and numbers are not standardized."""

    @property
    def view(self) -> View:  # type: ignore[override]
        return view_for(self.intercept)

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "PerceptronModel":
        is_step = isinstance(previous, PerceptronModel) and evidence.extends(previous.evidence)
        return PerceptronModel(self, evidence, previous if is_step else None)

    def can_fit(self, evidence: Evidence) -> bool:
        return len(evidence) > 0

    def fit_seconds(self, shape: Shape) -> float:
        each_label = 1e-4 + 3e-9 * shape.dimensions if shape.sparse else 1e-5
        return 1e-5 + shape.batch_size * each_label

    def predict_seconds(self, shape: Shape) -> float:
        return 2e-9 + (1e-9 if shape.sparse else 3e-10) * shape.row_values


class PerceptronModel(Model):
    learner: Perceptron

    def __init__(self, learner: Perceptron, evidence: Evidence, previous: Model | None) -> None:
        super().__init__(learner, evidence)
        self.normal: Floats = np.zeros(evidence.problem.points.dimensions + 1)
        """The weights and then the intercept; of length 1 once a row has been seen."""
        self.mistakes: tuple[int, ...] = ()
        """The positions among the labels at which the normal was set or reflected."""
        known = 0
        if isinstance(previous, PerceptronModel):
            self.normal, self.mistakes = previous.normal, previous.mistakes
            known = len(previous.evidence)
        examples = evidence.examples
        for position in range(known, len(evidence)):
            point = np.append(dense(examples[position : position + 1].matrix), learner.intercept)
            if length := np.linalg.norm(point):
                self._learn(position, point * ((2 * evidence.labels[position] - 1) / length))

    def _learn(self, position: int, signed: Floats) -> None:
        agreement = self.normal @ signed
        if not self.mistakes or agreement < 0:
            self.normal = self.normal - 2 * agreement * signed if self.mistakes else signed
            self.mistakes += (position,)

    def _outputs(self, points: Points) -> Floats:
        outputs: Floats = points.apply(lambda matrix: matrix @ self.normal[:-1]) + self.normal[-1]
        return outputs

    def margins(self, points: Points) -> Floats:
        """`|normal·x|` for points at unit length; infinite for a zero, which teaches nothing."""
        lengths = np.sqrt(points.squared_norms + self.learner.intercept)
        margins = np.full(len(points), np.inf)
        np.divide(np.abs(self._outputs(points)), lengths, out=margins, where=lengths > 0)
        return margins

    def predict(self, points: Points) -> Labels:
        return (self._outputs(points) >= 0).astype(np.int64)

    def decision_values(self, points: Points) -> Floats:
        return np.outer(self._outputs(points), [-1.0, 1.0])

    def hyperplane_distances(self, points: Points) -> Floats:
        return np.abs(self._outputs(points)) / (float(np.linalg.norm(self.normal[:-1])) or 1)
