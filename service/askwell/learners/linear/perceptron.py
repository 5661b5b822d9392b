"""The modified perceptron of Dasgupta, Kalai and Monteleoni, for streams."""

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from askwell.core.capabilities import HYPERPLANE, TWO_CLASSES, Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.learners.exported import LinearForm
from askwell.numerics.arrays import Floats, Labels, dense

_FIRST_BLOCK = 16

MISTAKE_UPDATES = Capability("mistake_updates", "a perceptron that records its mistakes")


def view_for(intercept: bool) -> View:
    """The feature scaling for a linear model: centred only if it has an intercept."""
    return View.LINEAR if intercept else View.RAW


class Perceptron(Learner):
    """A hyperplane that is reflected in each row it gets wrong (Dasgupta and others, 2005).

    It sees each label once, in the order told, at the cost of one row. It is made for streams of
    two classes that a hyperplane separates; on noisy or overlapping classes, use `logistic`.
    """

    name: Literal["perceptron"] = "perceptron"
    needs = frozenset({TWO_CLASSES})
    provides = frozenset({HYPERPLANE, MISTAKE_UPDATES})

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


class PerceptronModel(Model):
    """A hyperplane, with the positions of the mistakes that shaped it."""

    learner: Perceptron

    def __init__(self, learner: Perceptron, evidence: Evidence, previous: Model | None) -> None:
        super().__init__(learner, evidence)
        self.normal: Floats = np.zeros(evidence.problem.points.dimensions + 1)
        """The weights and then the intercept; of length 1 once a row has been seen."""
        self.mistakes: list[int] = []
        """The positions among the labels at which the normal was set or reflected."""
        self._predictions: WeakKeyDictionary[Points, Labels] = WeakKeyDictionary()
        if not isinstance(previous, PerceptronModel):
            self._learn_from(0)
            return
        self.normal, self.mistakes = previous.normal, previous.mistakes.copy()
        self._learn_from(len(previous.evidence))
        if self.normal is previous.normal:
            self._predictions = previous._predictions

    def _learn_from(self, position: int) -> None:
        """Labels that are clearly right already are passed over in growing blocks."""
        examples, labels, size = self.evidence.examples, self.evidence.labels, _FIRST_BLOCK
        while position < len(labels):
            block = slice(position, position + size)
            points = examples[block]
            agreements = self._outputs(points) * (2 * labels[block] - 1)
            # The slack leaves close calls to one row's arithmetic, whose bits no block changes.
            doubtful = np.flatnonzero(agreements <= 1e-9 * np.sqrt(points.squared_norms + 1))
            if len(doubtful):
                position += int(doubtful[0])
                self._learn(position, dense(examples[position : position + 1].matrix))
                position, size = position + 1, _FIRST_BLOCK
            else:
                position, size = position + size, 2 * size

    def _learn(self, position: int, row: Floats) -> None:
        point = np.append(row, self.learner.intercept)
        if not (length := np.linalg.norm(point)):
            return
        signed = point * ((2 * self.evidence.labels[position] - 1) / length)
        agreement = self.normal @ signed
        if not self.mistakes or agreement < 0:
            self.normal = self.normal - 2 * agreement * signed if self.mistakes else signed
            self.mistakes.append(position)

    def _outputs(self, points: Points) -> Floats:
        outputs = points.apply(lambda matrix: matrix @ self.normal[:-1])
        outputs += self.normal[-1]
        return outputs

    def margins(self, points: Points) -> Floats:
        """`|normal·x|` for points at unit length; infinite for a zero, which teaches nothing."""
        lengths = np.sqrt(points.squared_norms + self.learner.intercept)
        margins = np.full(len(points), np.inf)
        np.divide(np.abs(self._outputs(points)), lengths, out=margins, where=lengths > 0)
        return margins

    def predict(self, points: Points) -> Labels:
        """Most answers leave the normal as it is, and then the same array is given again."""
        if points not in self._predictions:
            self._predictions[points] = (self._outputs(points) >= 0).astype(np.int64)
        return self._predictions[points]

    def export(self) -> LinearForm:
        weights = np.outer(self.normal[:-1], [0, 1])
        return LinearForm(weights, np.array([-np.finfo(float).tiny, self.normal[-1]]), "argmax")

    def decision_values(self, points: Points) -> Floats:
        return np.outer(self._outputs(points), [-1.0, 1.0])

    def hyperplane_distances(self, points: Points) -> Floats:
        return np.abs(self._outputs(points)) / (float(np.linalg.norm(self.normal[:-1])) or 1)
