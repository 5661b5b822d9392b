"""Document frequencies by class, and each word's information gain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from askwell.core.learner import Model
from askwell.core.points import PerPoints, Points
from askwell.core.uncertainty import entropy
from askwell.numerics.arrays import Floats, Indices, Mask

_ROUNDING = 1e-12
_SUGGESTING_SHARE = 0.75


@PerPoints
def presence(points: Points) -> Points:
    """The same rows as a sparse matrix, with 1 in place of each positive value."""
    if points is not points.whole:
        return presence(points.whole)[points.rows]
    counts = sparse.csr_array(points.matrix)
    if counts.data.min(initial=1) <= 0:
        return Points(sparse.csr_array(counts > 0, dtype=np.float64))
    ones = np.ones(counts.nnz), counts.indices, counts.indptr
    return Points(sparse.csr_array(ones, shape=counts.shape))


@PerPoints
def word_totals(documents: Points) -> Floats:
    """Each word's total count over the documents, shaped `(words,)`."""
    return np.asarray(documents.matrix.sum(axis=0), np.float64)


@dataclass(frozen=True, eq=False)
class WordsByClass:
    """How many documents of each class there are, and how many of them contain each word."""

    containing: Floats
    """Shaped `(words, classes)`."""
    totals: Floats

    @classmethod
    def of(cls, documents: Points, soft_labels: Floats) -> "WordsByClass":
        """Count from `soft_labels`, each document's class probabilities: `(documents, classes)`."""
        return cls(presence(documents).matrix.T @ soft_labels, soft_labels.sum(axis=0))

    @cached_property
    def frequencies(self) -> Floats:
        """How many documents contain each word."""
        return self.containing @ np.ones(len(self.totals))

    @cached_property
    def information_gain(self) -> Floats:
        """The mutual information between each word's presence and the class, in nats."""
        count, seen = self.totals.sum(), np.flatnonzero(self.frequencies)
        containing = self.containing[seen]
        lacking = np.maximum(self.totals - containing, 0)
        joint = entropy(containing / count) + entropy(lacking / count)
        shares = np.minimum(self.frequencies[seen] / count, 1)
        own = entropy(np.column_stack([shares, 1 - shares]))
        gains = np.zeros(len(self.frequencies))
        gains[seen] = own + entropy(self.totals / count) - joint
        return np.where(gains > _ROUNDING, gains, 0)

    def rates(self, words: Indices) -> Floats:
        """The share of each class's documents that contain each of `words`."""
        return self.containing[words] / np.maximum(self.totals, _ROUNDING)

    def suggests(self, words: Indices) -> Mask:
        """A `(words, classes)` mask of the classes in which a word's rate is near its highest."""
        rates = self.rates(words)
        is_near: Mask = rates > _SUGGESTING_SHARE * rates.max(axis=1, keepdims=True)
        return is_near


def one_hot(labels: Indices, class_count: int) -> Floats:
    """Class codes as indicators, shaped `(labels, class_count)`."""
    return np.array(labels[:, None] == np.arange(class_count), np.float64)


def soft_labels_of(model: Model) -> Floats:
    """Class probabilities for every training row, with certainty where its label is known."""
    evidence = model.evidence
    soft_labels = model.predict_proba(evidence.problem.points)
    soft_labels[evidence.rows] = one_hot(
        evidence.labels[: len(evidence.rows)], evidence.class_count
    )
    return soft_labels
