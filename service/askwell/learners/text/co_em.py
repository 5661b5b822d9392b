"""Co-EM: two naive Bayes models, on different halves of the words, that label for each other."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES, Capability
from askwell.core.evidence import Evidence
from askwell.core.learner import Learner, Model, View
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.core.validation_context import ValidationContext
from askwell.learners.bayes.naive_bayes_em import (
    DenseBayesModel,
    Parameters,
    UnlabelledWeight,
    smoothed_counts,
)
from askwell.learners.bayes.soft_labels import soft_counts
from askwell.numerics.arrays import Floats, Indices, Mask, Matrix

TWO_VIEWS = Capability("two_views", "predictions from two halves of the features")


class Half(NamedTuple):
    """One of the two views: half of the columns."""

    columns: Indices
    documents: Matrix
    """Those columns of every training row."""


def halves(problem: Problem) -> list[Half]:
    """The columns, split at random into two views; the same for every arm of a repeat."""

    def split() -> list[Half]:
        order = problem.randomness.generator("views").permutation(problem.points.dimensions)
        column_sets = map(np.sort, (order[::2], order[1::2]))
        return [Half(columns, problem.points.matrix[:, columns]) for columns in column_sets]

    return problem.shared("halves", split)


class CoEm(Learner):
    """Naive Bayes on two halves of the words, each learning from the other's soft labels (Nigam
    and Ghani, 2000).

    The halves are drawn at random, once a repeat. A prediction is the product of the two, divided
    by their mean class prior. Each iteration costs two passes over every stored count for each
    class. This is our reading; the original's details were not available.
    """

    name: Literal["co_em"] = "co_em"
    needs = frozenset({CLASSES, COUNTS})
    provides = frozenset({PROBABILITIES, TWO_VIEWS})
    view = View.COUNTS

    iterations: int = Field(7, ge=0, le=100)
    """How many times each half teaches the other."""
    unlabelled_weight: UnlabelledWeight = 1.0
    """What an unlabelled document counts for, beside a labelled one."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "CoEmModel":
        views = halves(evidence.problem)
        all_counts, class_counts = smoothed_counts(evidence)
        word_counts = [all_counts[view.columns] for view in views]
        fitted = [Parameters.of(counts, class_counts) for counts in word_counts]
        for teacher, student in [(0, 1), (1, 0)] * self.iterations:
            soft_labels = fitted[teacher].predict_proba(views[teacher].documents)
            soft_labels *= self.unlabelled_weight
            soft_labels[evidence.rows] = 0
            taught = soft_counts(views[student].documents, soft_labels)
            fitted[student] = Parameters.of(
                word_counts[student] + taught, class_counts + soft_labels.sum(axis=0)
            )
        return CoEmModel(self, evidence, fitted)

    def incompatibility(self, context: ValidationContext) -> str | None:
        if context.shape.dimensions < 2:
            return "co_em divides the features in two, so it needs at least 2; use naive_bayes_em"
        return None

    def memory_bytes(self, shape: ProblemSize) -> float:
        return 2 * super().memory_bytes(shape) + 12 * shape.rows * shape.row_values


class CoEmModel(DenseBayesModel):
    """The product of the two views' naive Bayes models."""

    def __init__(self, learner: CoEm, evidence: Evidence, by_view: list[Parameters]) -> None:
        self._views = list(zip(halves(evidence.problem), by_view, strict=True))
        words: Floats = np.empty((evidence.problem.points.dimensions, len(evidence.seen_classes)))
        for view, parameters in self._views:
            words[view.columns] = parameters.words
        first, second = (parameters.classes for parameters in by_view)
        combined = Parameters(words, first + second - np.logaddexp(first, second))
        super().__init__(learner, evidence, combined, evidence.seen_classes)

    def contention(self) -> Mask:
        """Whether the two views predict different classes, for each training row."""
        first, second = (
            parameters.log_joint(view.documents).argmax(axis=1) for view, parameters in self._views
        )
        differ: Mask = first != second
        return differ
