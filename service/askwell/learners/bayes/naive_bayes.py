"""Multinomial naive Bayes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.learner import NEGLIGIBLE, Learner, Model, Reduction, View
from askwell.core.points import PerPoints, Points
from askwell.core.problem import Memo
from askwell.core.problem_size import ProblemSize
from askwell.core.uncertainty import likeliest
from askwell.learners.bayes.naive_bayes_counts import (
    WordCounts,
    WordScores,
    lengths,
    with_documents,
)
from askwell.learners.bayes.naive_bayes_look_ahead import (
    CountTable,
    Odds,
    likelihood_shifts,
    mean_after,
)
from askwell.learners.distinct_rows import without_repeats
from askwell.learners.exported import LinearForm
from askwell.numerics.arrays import Floats, Indices, Labels, Mask, Matrix, blocks
from askwell.numerics.fast_math import empty_lanes, softmax_in_place
from askwell.numerics.sparse_rows import CsrArrays, row_lists

Alpha = Annotated[float, Field(ge=1e-10, le=1e10)]

_BLOCK_VALUES = 2**18
"""The most shifts that a look-ahead holds at a time, unless one candidate has more."""


class NaiveBayes(Learner):
    """Multinomial naive Bayes on counts, as in scikit-learn (McCallum and Nigam, 1998).

    A new label costs one pass over the rows that share its words. The look-ahead is exact: each
    candidate costs one such pass over the targets, and `targets × classes` more.
    """

    name: Literal["naive_bayes"] = "naive_bayes"
    needs = frozenset({CLASSES, COUNTS})
    provides = frozenset({PROBABILITIES})
    view = View.COUNTS

    alpha: Alpha = 1.0
    """The count that every word starts with in every class."""

    def fit(self, evidence: Evidence, previous: Model | None = None) -> "NaiveBayesModel":
        by_class, known = [WordCounts()] * evidence.class_count, 0
        if isinstance(previous, NaiveBayesModel) and evidence.extends(previous.evidence):
            by_class, known = list(previous.by_class), len(previous.evidence)
        by_class = with_documents(by_class, evidence.examples_from(known), evidence.labels[known:])
        weights = evidence.label_counts.astype(np.float64)
        return NaiveBayesModel(self, evidence, self.alpha, by_class, weights, previous)

    def memory_bytes(self, shape: ProblemSize) -> float:
        met = min(shape.dimensions, shape.labelled * shape.row_values)
        each_row = 40 * shape.row_values + 100 * shape.outputs
        return shape.rows * each_row + 40.0 * shape.dimensions + 24 * met * shape.outputs


class NaiveBayesModel(Model):
    """Naive Bayes from any counts: of labelled documents, soft labels or pseudocounts.

    `weights` are proportional to the class prior, and a document weighs 1. With `previous`, only
    the words whose counts differ from its own are scored again.
    """

    def __init__(
        self,
        learner: Learner,
        evidence: Evidence,
        alpha: float,
        by_class: Sequence[WordCounts],
        weights: Floats,
        previous: Model | None = None,
    ) -> None:
        super().__init__(learner, evidence)
        self.alpha, self.by_class, self.weights = alpha, by_class, weights
        self._words = evidence.problem.points.dimensions
        self._slopes = np.log(
            [self._words + counts_of_class.total / alpha for counts_of_class in by_class]
        )
        with np.errstate(divide="ignore"):
            self._log_weights = np.log(weights)
        self._odds = Memo()
        self._is_reused = False
        self._scores = PerPoints(lambda points: WordScores(points, len(weights), alpha))
        if isinstance(previous, NaiveBayesModel) and previous.alpha == alpha:
            self._is_reused, self._scores = True, previous._scores

    @staticmethod
    def word_features(points: Points) -> Points:
        """The matrix that the model reads for `points`: counts, or presence in a subclass."""
        return points

    def log_joint(self, points: Points) -> Floats:
        """`ln(weight·p(words | class))`, shaped `(points, classes)`; `-inf` for weight 0."""
        return self._log_joint(points, self._log_weights)

    def _log_joint(self, points: Points, log_weights: Floats) -> Floats:
        points = self.word_features(points)
        # Both ways give the same bits. A model that is used once scores only what it is asked.
        if self._is_reused or 2 * len(points) > len(points.whole):
            scores, rows = self._scores(points.whole), points.rows
        else:
            scores, rows = self._scores(points), np.arange(len(points))
        return scores.log_joint(self.by_class, rows, self._slopes, log_weights)

    def predict_proba(self, points: Points) -> Floats:
        probabilities = self.log_joint(points)
        softmax_in_place(probabilities)
        return probabilities

    def export(self) -> LinearForm:
        weights = np.zeros((self._words, len(self.weights)))
        for label, ours in enumerate(self.by_class):
            weights[ours.words, label] = np.log1p(ours.counts / self.alpha)
        presence = self.word_features is not NaiveBayesModel.word_features
        return LinearForm(weights - self._slopes, self._log_weights, "softmax", presence)

    def look_ahead(self, candidates: Points, targets: Points, reduction: Reduction) -> Floats:
        is_possible = self.predict_proba(candidates) > NEGLIGIBLE
        counts = self.word_features(candidates).matrix
        return self.look_ahead_from(counts, is_possible, targets, reduction)

    def look_ahead_from(
        self,
        counts: Matrix,
        is_wanted: Mask,
        targets: Points,
        reduction: Reduction,
        weight: float = 1.0,
    ) -> Floats:
        """`look_ahead` for any documents, given as `counts` shaped `(candidates, words)`.

        Returns `(candidates, classes)`, with 0 where `is_wanted` is false. A document adds `weight`
        to its class's prior: 0 leaves the prior alone. A class of weight 0 stays impossible.
        """
        odds = self._odds((targets, reduction), lambda: Odds.of(self.log_joint(targets), reduction))
        offsets = np.log1p(weight / np.where(self.weights > 0, self.weights, np.inf))
        kind = (reduction is Reduction.LOG, reduction is Reduction.CHANGE)
        documents, losses = row_lists(counts), np.zeros(is_wanted.shape)
        size = max(1, _BLOCK_VALUES // (len(targets) * len(self.weights)))
        for block in blocks(len(is_wanted), size):
            positions, labels = np.divmod(np.flatnonzero(is_wanted[block]), len(self.weights))
            positions += block.start
            shifts = self._shifts(documents, positions, labels, targets)
            losses[positions, labels] = mean_after(odds, shifts, labels, offsets, *kind)
        return losses

    def predict_proba_after(self, candidates: Points, labels: Indices, targets: Points) -> Floats:
        before, joint_after = self._log_joint_after(candidates, labels, targets)
        joint = np.tile(before, (len(labels), 1, 1))
        joint[np.arange(len(labels)), :, labels] = joint_after
        softmax_in_place(joint.reshape(-1, len(self.weights)))
        return joint

    def predict_after(self, candidates: Points, labels: Indices, targets: Points) -> Labels:
        before, joint_after = self._log_joint_after(candidates, labels, targets)
        # Only one class moves, so it meets the best of the others: the winner or the runner-up.
        each, answered, winners = np.arange(len(before)), labels[:, None], likeliest(before)
        highest = before[each, winners]
        before[each, winners] = -np.inf
        runners_up, is_winner = likeliest(before), answered == winners
        rivals = np.where(is_winner, runners_up, winners)
        to_beat = np.where(is_winner, before[each, runners_up], highest)
        return np.where(
            (joint_after > to_beat) | ((joint_after == to_beat) & (answered < rivals)),
            answered,
            rivals,
        )

    def _log_joint_after(
        self, candidates: Points, labels: Indices, targets: Points
    ) -> tuple[Floats, Floats]:
        """The targets' `log_joint` now, and that of each candidate's label after adding it."""
        distinct, positions = without_repeats(candidates)
        documents = self.word_features(distinct).row_lists
        joint_after = self._shifts(documents, positions, np.ascontiguousarray(labels), targets)
        likelihoods = self._log_joint(targets, np.zeros(len(self.weights)))
        joint_after += likelihoods.T[labels]
        joint_after += np.log(self.weights[labels] + 1)[:, None]
        return likelihoods + self._log_weights, joint_after

    def _shifts(
        self, documents: CsrArrays, positions: Indices, labels: Indices, targets: Points
    ) -> Floats:
        shifts, gains = np.empty((len(labels), len(targets))), empty_lanes(len(targets))
        pairs, targets = (documents, positions, labels), self.word_features(targets)
        likelihood_shifts(self._table, *pairs, targets.postings, lengths(targets), gains, shifts)
        return shifts

    @cached_property
    def _table(self) -> CountTable:
        return CountTable.of(self.by_class, self._words, self.alpha)
