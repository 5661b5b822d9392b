"""Multinomial naive Bayes."""

from collections.abc import Sequence
from math import inf, log
from typing import Annotated, Literal, cast

import numpy as np
from pydantic import Field

from askwell.core.capabilities import CLASSES, COUNTS, PROBABILITIES
from askwell.core.evidence import Evidence
from askwell.core.lazy import lazy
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
from askwell.learners.kernel.kernel_expansion import linear_outputs
from askwell.numerics.arrays import Floats, Indices, Labels, Mask, Matrix, blocks
from askwell.numerics.fast_math import softmax_in_place
from askwell.numerics.row_sums import add_rows
from askwell.numerics.simd import LANES, aligned_zeros
from askwell.numerics.softmax import softmax_by_class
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
        is_step = isinstance(previous, NaiveBayesModel) and evidence.extends(previous.evidence)
        known = len(previous.evidence) if previous and is_step else 0
        documents, labels = evidence.examples_from(known), evidence.labels[known:]
        if _is_filled(evidence.problem.points):
            shape = evidence.class_count, documents.dimensions
            table = cast(_DenseModel, previous).table.copy() if known else np.zeros(shape)
            add_rows(np.maximum(documents.matrix, 0), np.arange(len(labels)), labels, 1.0, table)
            return _DenseModel(self, evidence, table)
        empty = [WordCounts()] * evidence.class_count
        before = cast(NaiveBayesModel, previous).by_class if known else empty
        by_class = with_documents(before, documents, labels)
        weights = evidence.label_counts.astype(np.float64)
        return NaiveBayesModel(self, evidence, self.alpha, by_class, weights, previous)

    def memory_bytes(self, shape: ProblemSize) -> float:
        met = min(shape.dimensions, shape.labelled * shape.row_values)
        each_row = 40 * shape.row_values + 100 * shape.outputs
        return shape.rows * each_row + 40.0 * shape.dimensions + 24 * met * shape.outputs


@PerPoints
def _is_filled(points: Points) -> bool:
    """Whether so few counts are 0 that a dense product beats following each word's rows."""
    return not points.is_sparse and bool(np.mean(points.matrix[:64] != 0) >= 1 / 8)


class NaiveBayesModel(Model):
    """Naive Bayes from any counts: of labelled documents, soft labels or pseudocounts.

    `weights` are proportional to the class prior, and a document weighs 1. With `previous`, only
    the words whose counts differ from its own are scored again.
    """

    predicts_whole = True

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
        self._is_reused = isinstance(previous, NaiveBayesModel) and previous.alpha == alpha
        self._scores: PerPoints[WordScores] = (
            cast(NaiveBayesModel, previous)._scores
            if self._is_reused
            else PerPoints(lambda points: WordScores(points, len(weights), alpha))
        )

    @property
    def _words(self) -> int:
        return self.evidence.problem.points.dimensions

    @lazy
    def _slopes(self) -> Floats:
        return np.log([self._words + counts.total / self.alpha for counts in self.by_class])

    @lazy
    def _log_weights(self) -> Floats:
        return np.array([log(weight) if weight else -inf for weight in self.weights.tolist()])

    @lazy
    def _odds(self) -> Memo:
        return Memo()

    @staticmethod
    def word_features(points: Points) -> Points:
        """The matrix that the model reads for `points`: counts, or presence in a subclass."""
        return points

    def log_joint(self, points: Points) -> Floats:
        """`ln(weight·p(words | class))`, shaped `(points, classes)`; `-inf` for weight 0."""
        return np.add(self._log_likelihoods(points).T, self._log_weights, order="C")

    def _log_likelihoods(self, points: Points) -> Floats:
        """A new array of `ln p(words | class)`, shaped `(classes, points)`."""
        points = self.word_features(points)
        whole = points.whole
        # Both ways give the same bits. A model that is used once scores only what it is asked.
        if points is not whole and (self._is_reused or 2 * len(points) > len(whole)):
            return self._scores(whole).log_likelihoods(self.by_class, self._slopes, points.rows)
        return self._scores(points).log_likelihoods(self.by_class, self._slopes)

    def predict(self, points: Points) -> Labels:
        joint = self._log_likelihoods(points)
        joint += self._log_weights[:, None]
        return likeliest(joint.T)

    def predict_proba(self, points: Points) -> Floats:
        by_class = self._log_likelihoods(points)
        softmax_by_class(by_class, self._log_weights)
        return by_class.T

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
        likelihoods = self._log_likelihoods(targets)
        joint_after += likelihoods[labels]
        joint_after += np.log(self.weights[labels] + 1)[:, None]
        return np.add(likelihoods.T, self._log_weights, order="C"), joint_after

    def _shifts(
        self, documents: CsrArrays, positions: Indices, labels: Indices, targets: Points
    ) -> Floats:
        shifts, gains = np.empty((len(labels), len(targets))), aligned_zeros(len(targets), LANES)
        pairs, targets = (documents, positions, labels), self.word_features(targets)
        likelihood_shifts(self._table, *pairs, targets.postings, lengths(targets), gains, shifts)
        return shifts

    @lazy
    def _table(self) -> CountTable:
        return CountTable.of(self.by_class, self._words, self.alpha)


class _DenseModel(NaiveBayesModel):
    """A linear model of dense rows, from a `table` of counts shaped `(classes, words)`."""

    def __init__(self, learner: NaiveBayes, evidence: Evidence, table: Floats) -> None:
        Model.__init__(self, learner, evidence)
        self.alpha, self.table = learner.alpha, table
        self.weights = evidence.label_counts.astype(np.float64)
        shares = table + self.alpha
        shares /= shares.sum(axis=1, keepdims=True)
        self._log_shares = np.log(shares)

    @lazy
    def by_class(self) -> Sequence[WordCounts]:  # type: ignore[override]
        return [WordCounts.of(counts) for counts in self.table]

    def _log_likelihoods(self, points: Points) -> Floats:
        return linear_outputs(points, self._log_shares.T)
