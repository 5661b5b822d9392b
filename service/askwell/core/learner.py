"""Learners, and the models that they fit."""

from abc import abstractmethod
from collections.abc import Iterator
from enum import StrEnum
from math import inf
from typing import Annotated, ClassVar

import numpy as np

from askwell.core.capabilities import CLASSES
from askwell.core.component import ByName, Component
from askwell.core.evidence import Evidence
from askwell.core.exported import ExportedModel
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.core.uncertainty import entropy, least_confidence, likeliest
from askwell.core.view import View as View
from askwell.numerics.arrays import Floats, Indices, Labels

NEGLIGIBLE = 1e-14
"""An answer no likelier than this moves an expectation by less than scores need to tie."""


class Reduction(StrEnum):
    """How a look-ahead reduces predicted probabilities to one number."""

    ZERO_ONE = "zero_one"
    LOG = "log"
    CHANGE = "change"

    def mean(self, after: Floats, before: Floats) -> float:
        """The mean loss or change, from probabilities that are each `(targets, classes)`."""
        if self is Reduction.CHANGE:
            return float(np.abs(after - before).sum(axis=1).mean())
        return float((entropy if self is Reduction.LOG else least_confidence)(after).mean())


class Learner(Component):
    """A training algorithm and its parameters. Subclasses define `fit`."""

    family: ClassVar[str] = "learner"
    needs = frozenset({CLASSES})
    view: ClassVar[View] = View.LINEAR
    warm_starts: ClassVar[bool] = False
    """Whether even the last bits of a fit depend on `previous`. A replay then fits each round."""
    uses_texts: ClassVar[bool] = False
    """Whether it reads `Problem.texts` where there are any. One that must, needs `TEXTS`."""

    @abstractmethod
    def fit(self, evidence: Evidence, previous: "Model | None" = None) -> "Model":
        """Return a model trained on `evidence`.

        `previous` is an earlier model of the same run, or None. A fit may reuse its arrays.
        """

    def can_fit(self, evidence: Evidence) -> bool:
        """Whether there is enough to fit on: by default two classes, or two real targets."""
        return len(evidence.seen_classes if evidence.class_count else evidence) >= 2

    def fit_or_guess(self, evidence: Evidence, previous: "Model | None" = None) -> "Model":
        """Fit, or predict the label frequencies while there is too little evidence for that."""
        if not self.can_fit(evidence):
            return Guess(self, evidence)
        return self.fit(evidence, None if isinstance(previous, Guess) else previous)

    def memory_bytes(self, shape: ProblemSize) -> float:
        """The expected peak memory of fitting and of predicting `shape.rows`, features aside."""
        return 32.0 * (shape.rows + shape.dimensions) * shape.outputs


AnyLearner = Annotated[Learner, ByName(Learner)]


class Model:
    """A fitted learner. It implements the methods for the capabilities its learner provides.

    Arrays have one column for every class of the problem, seen or not, in a fixed order.
    """

    weighs_classes = False
    """If so, `predict` serves a metric that favours rare classes, and may not be the likeliest."""
    predicts_whole = False
    """Whether asking about most rows of a `Points.whole` costs more than asking about them all."""

    def __init__(self, learner: Learner, evidence: Evidence) -> None:
        self.learner = learner
        self.evidence = evidence

    def predict(self, points: Points) -> Labels:
        """Class codes or real targets, shaped `(points,)`. By default the likeliest class."""
        return likeliest(np.asarray(self.predict_proba(points)))

    def predict_proba(self, points: Points) -> Floats:
        """Class probabilities, shaped `(points, classes)`. For `PROBABILITIES`.

        Any memory order will do. Scoring is quickest where each class's column is contiguous.
        """
        raise NotImplementedError

    def decision_values(self, points: Points) -> Floats:
        """Each class's output against the rest, shaped `(points, classes)`. For `HYPERPLANE`.

        An unseen class gets `-inf`.
        """
        raise NotImplementedError

    def hyperplane_distances(self, points: Points) -> Floats:
        """The distance to the nearest hyperplane, shaped `(points,)`. For `HYPERPLANE`."""
        raise NotImplementedError

    def kernel(self, left: Points, right: Points) -> Floats:
        """Kernel values, shaped `(len(left), len(right))`. For `KERNEL`."""
        raise NotImplementedError

    def predict_deviation(self, points: Points) -> Floats:
        """Each prediction's standard deviation, shaped `(points,)`. For `DEVIATION`."""
        raise NotImplementedError

    def reliance(self) -> dict[str, float]:
        """What the predictions rest on: phrases such as "the words", with shares that sum to 1."""
        return {}

    def export(self) -> ExportedModel | None:
        """This model as plain data, for a model file.

        By default None: the file then holds the training data, and fits again once it is loaded.
        """
        return None

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        """The mean `reduction` over `targets` once each candidate row is added with each label.

        Shaped `(candidates, classes)`. Where a label's probability is `NEGLIGIBLE`, any finite
        number may stand. This refits; a model that knows an exact short cut overrides it.
        """
        before = self.predict_proba(targets)
        belief = self.predict_proba(candidates)
        foreseen = np.zeros_like(belief)
        for position, label in zip(*np.nonzero(belief > NEGLIGIBLE), strict=True):
            refitted = self.learner.fit(self.evidence.plus(candidates.rows[position], label))
            foreseen[position, label] = reduction.mean(refitted.predict_proba(targets), before)
        return foreseen

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        """`predict(targets)` once each candidate row is added with the label beside it.

        Shaped `(candidates, targets)`. A row may repeat, and a label may be new. This refits.
        """
        return np.array([model.predict(targets) for model in self._refits(candidates, labels)])

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        """As `predict_after`, shaped `(candidates, targets, classes)`: ask for few at a time."""
        refits = self._refits(candidates, labels)
        return np.array([model.predict_proba(targets) for model in refits])

    def look_ahead_values(self, targets: int) -> float:
        """How many values `look_ahead` computes for each candidate; `inf` if it refits."""
        if type(self).look_ahead is Model.look_ahead:
            return inf
        return targets * self.evidence.class_count

    def _refits(self, candidates: Points, labels: Indices) -> Iterator["Model"]:
        for row, label in zip(candidates.rows, labels, strict=True):
            yield self.learner.fit_or_guess(self.evidence.plus(row, label))


class Guess(Model):
    """The model of a cold start: it predicts the class frequencies, or the mean target."""

    def predict(self, points: Points) -> Labels:
        if self.evidence.class_count:
            return super().predict(points)
        return np.full(len(points), self.evidence.labels.mean() if len(self.evidence) else 0.0)

    def predict_proba(self, points: Points) -> Floats:
        counts = self.evidence.label_counts + (len(self.evidence) == 0)
        return np.tile(counts / counts.sum(), (len(points), 1))
