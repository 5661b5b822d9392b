"""Semi-supervised naive Bayes, fitted by expectation maximization (EM)."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.points import Points
from askwell.core.problem_size import ProblemSize
from askwell.learners.bayes.soft_labels import equalize_class_totals, soft_counts, word_sums
from askwell.learners.exported import LinearForm, by_class
from askwell.learners.text.word_statistics import word_totals
from askwell.numerics.arrays import Floats, Indices, Matrix
from askwell.numerics.fast_math import softmax_in_place

UnlabelledWeight = Annotated[float, Field(ge=0, le=1)]
Iterations = Annotated[int, Field(ge=0, le=200)]

_CONVERGED = 1e-6


class Parameters(NamedTuple):
    """Log probabilities: of `words`, shaped `(words, known classes)`, and of the `classes`."""

    words: Floats
    classes: Floats

    @classmethod
    def of(cls, word_counts: Floats, class_counts: Floats) -> "Parameters":
        """Normalize smoothed counts of those shapes."""
        words = np.log(word_counts)
        words -= np.log(np.ones(len(word_counts)) @ word_counts)
        return cls(words, np.log(class_counts / class_counts.sum()))

    def log_joint(self, documents: Matrix) -> Floats:
        """`ln p(document, class)`, shaped `(documents, known classes)`."""
        joint = word_sums(documents, self.words)
        joint += self.classes
        return joint

    def predict_proba(self, documents: Matrix) -> Floats:
        """`p(class | document)`, shaped `(documents, known classes)`."""
        probabilities = self.log_joint(documents)
        softmax_in_place(probabilities)
        return probabilities


def labelled_counts(examples: Points, labels: Indices, classes: Indices) -> tuple[Floats, Floats]:
    """The word counts, shaped `(words, classes)`, and the document count of each of `classes`."""
    is_label = (labels[:, None] == classes).astype(np.float64)
    # Only a synthesized point can be negative.
    words = np.maximum(examples.matrix.T @ is_label, 0)
    return np.ascontiguousarray(words), is_label.sum(axis=0)


def smoothed_counts(evidence: Evidence) -> tuple[Floats, Floats]:
    """`labelled_counts` for the classes seen so far, with add-one smoothing."""
    words, classes = labelled_counts(evidence.examples, evidence.labels, evidence.seen_classes)
    return 1 + words, 1 + classes


class NaiveBayesEm(Learner):
    """Naive Bayes that labels the pool softly and learns from that too (Nigam and others, 2000).

    It starts from the labels alone, with add-one smoothing of words and classes, and alternates
    until its objective changes by less than one part in a million. The paper's model is
    `balanced: false`; with few labels, that one can give the whole pool to one class.

    Each iteration costs two passes over every stored count for each class. Look-ahead refits, so
    it is slow.
    """

    name: Literal["naive_bayes_em"] = "naive_bayes_em"
    needs = frozenset({CLASSES, COUNTS})
    provides = frozenset({PROBABILITIES})
    view = View.COUNTS

    unlabelled_weight: UnlabelledWeight = 0.1
    """What an unlabelled document counts for, beside a labelled one."""
    iterations: Iterations = 10
    """The most rounds of expectation and maximization."""
    balanced: bool = True
    """During EM, add the pool's average words to each class until all have the same total count, so
    that smoothing favours none."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> Model:
        return self.fit_from(evidence, self._parameters(evidence, *smoothed_counts(evidence)))

    def _parameters(self, evidence: Evidence, words: Floats, classes: Floats) -> Parameters:
        if self.balanced and self.unlabelled_weight and self.iterations:
            words = equalize_class_totals(words, word_totals(evidence.problem.points))
        return Parameters.of(words, classes)

    def fit_from(self, evidence: Evidence, start: Parameters) -> Model:
        """Run EM from the parameters `start`."""
        parameters, last = start, -np.inf
        for objective, improved in islice(self.em_steps(evidence, start), self.iterations):
            parameters = improved
            if abs(objective - last) < _CONVERGED * abs(objective):
                break
            last = objective
        return DenseBayesModel(self, evidence, parameters, evidence.seen_classes)

    def em_steps(
        self, evidence: Evidence, parameters: Parameters
    ) -> Iterator[tuple[float, Parameters]]:
        """Yield, for each iteration, the objective before it and the parameters after it."""
        documents = evidence.problem.points.matrix
        word_counts, class_counts = smoothed_counts(evidence)
        weights = np.full(documents.shape[0], self.unlabelled_weight)
        weights[evidence.rows] = 0
        while True:
            responsibilities = parameters.log_joint(documents)
            likeliest = (np.arange(len(responsibilities)), responsibilities.argmax(axis=1))
            likeliest_joint = responsibilities[likeliest]
            softmax_in_place(responsibilities)
            objective = (
                weights @ (likeliest_joint - np.log(responsibilities[likeliest]))
                + np.vdot(word_counts, parameters.words)
                + class_counts @ parameters.classes
            )
            responsibilities *= weights[:, None]
            words = word_counts + soft_counts(documents, responsibilities)
            parameters = self._parameters(
                evidence, words, class_counts + responsibilities.sum(axis=0)
            )
            yield float(objective), parameters

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 2 * super().memory_bytes(shape)


class DenseBayesModel(Model):
    """Naive Bayes from a full table of word probabilities for the known `classes`."""

    def __init__(
        self, learner: Learner, evidence: Evidence, parameters: Parameters, classes: Indices
    ) -> None:
        super().__init__(learner, evidence)
        self.parameters, self.classes = parameters, classes

    @staticmethod
    def word_features(points: Points) -> Points:
        """The matrix that the model reads for `points`: counts, or presence in a subclass."""
        return points

    def predict_proba(self, points: Points) -> Floats:
        probabilities = np.zeros((len(points), self.evidence.class_count))
        probabilities[:, self.classes] = self.word_features(points).apply(
            self.parameters.predict_proba
        )
        return probabilities

    def export(self) -> LinearForm:
        known = self.classes, self.evidence.class_count
        weights = by_class(self.parameters.words, *known)
        intercepts = by_class(self.parameters.classes, *known, -np.inf)
        presence = self.word_features is not DenseBayesModel.word_features
        return LinearForm(weights, intercepts, "softmax", presence)
