"""Sparse word counts for naive Bayes, and incremental log-likelihoods of documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log1p

import numpy as np
from numpy.typing import NDArray

from askwell.core.lazy import lazy
from askwell.core.points import PerPoints, Points
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.numerics.sparse_rows import CsrArrays


@dataclass(frozen=True, eq=False)
class WordCounts:
    """One class's sparse word counts before smoothing. Immutable, so models share them."""

    words: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """Ascending."""
    counts: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, counts: Floats) -> "WordCounts":
        """From a dense array with a count for every word."""
        words = np.flatnonzero(counts)
        return cls(words, counts[words])

    @lazy
    def total(self) -> float:
        return float(self.counts.sum())

    def plus(self, words: NDArray[np.integer], counts: Floats) -> "WordCounts":
        """A copy with `counts` added at `words`, in order, so batching changes no bits."""
        every = np.concatenate([self.words, words], dtype=np.int64)
        amounts = np.concatenate([self.counts, counts], dtype=np.float64)
        merged, sums = np.empty_like(every), np.zeros_like(amounts)
        distinct = _merge_counts(every, amounts, every.argsort(kind="stable"), merged, sums)
        return WordCounts(merged[:distinct].copy(), sums[:distinct].copy())


def with_documents(
    by_class: Sequence[WordCounts], documents: Points, labels: Indices
) -> list[WordCounts]:
    """Each class's counts once `documents` are added under `labels`."""
    starts, words, counts = documents.row_lists
    # Only a synthesized point can be negative.
    counts, updated = np.maximum(counts, 0), list(by_class)
    if len(labels) == 1:
        updated[labels[0]] = updated[labels[0]].plus(words, counts)
        return updated
    word_labels = np.repeat(labels, np.diff(starts).astype(np.int64))
    for label in set(labels.tolist()):
        in_class = word_labels == label
        updated[label] = updated[label].plus(words[in_class], counts[in_class])
    return updated


@PerPoints
def lengths(documents: Points) -> Floats:
    """Each document's total word count."""
    return np.asarray(documents.matrix.sum(axis=1), np.float64)


class WordScores:
    """`Σ_w document_w·ln(1 + count_w/alpha)` for each class and each of some documents.

    The sums are kept in fixed point, where adding is exact. So moving from one set of counts to
    another touches only the postings of the words that differ, and ends at the same bits
    whichever way it came.
    """

    def __init__(self, documents: Points, class_count: int, alpha: float) -> None:
        self._postings, self._lengths = documents.postings, lengths(documents)
        self._alpha = alpha
        # No logarithm reaches 2**10, so no sum reaches 2**63.
        self._scales = np.ldexp(1.0, 53 - np.maximum(np.frexp(self._lengths)[1], -500))
        self._sums = np.zeros((class_count, len(documents)), np.int64)
        self._counted = [WordCounts()] * class_count

    def log_likelihoods(
        self, by_class: Sequence[WordCounts], slopes: Floats, rows: Indices | None = None
    ) -> Floats:
        """`sum - length·slope` for `rows` or all documents, shaped `(classes, those)`."""
        for label, (old, new) in enumerate(zip(self._counted, by_class, strict=True)):
            if old is not new:
                change = (old.words, old.counts, new.words, new.counts)
                _update_sums(self._sums[label], self._scales, self._postings, self._alpha, *change)
        self._counted = list(by_class)
        sums, scales, totals = self._sums, self._scales, self._lengths
        if rows is not None:
            sums, scales, totals = sums.take(rows, axis=1), scales[rows], totals[rows]
        likelihoods = np.empty(sums.shape)
        _read_sums(sums, scales, totals, slopes, likelihoods)
        return likelihoods


@compiled
def _merge_counts(
    words: Indices, counts: Floats, order: Indices, merged: Indices, sums: Floats
) -> int:
    distinct = 0
    for at in order:
        if distinct == 0 or merged[distinct - 1] != words[at]:
            merged[distinct] = words[at]
            distinct += 1
        sums[distinct - 1] += counts[at]
    return distinct


@compiled
def _update_sums(
    sums: Indices,
    scales: Floats,
    postings: CsrArrays,
    alpha: float,
    old_words: Indices,
    old_counts: Floats,
    new_words: Indices,
    new_counts: Floats,
) -> None:
    starts, rows, values = postings
    old = new = 0
    while old < len(old_words) or new < len(new_words):
        old_word = old_words[old] if old < len(old_words) else len(starts)
        new_word = new_words[new] if new < len(new_words) else len(starts)
        word = min(old_word, new_word)
        before = old_counts[old] if old_word == word else 0.0
        after = new_counts[new] if new_word == word else 0.0
        old += old_word == word
        new += new_word == word
        if before != after and starts[word] < starts[word + 1]:
            before, after = log1p(before / alpha), log1p(after / alpha)
            for at in range(starts[word], starts[word + 1]):
                scaled = values[at] * scales[rows[at]]
                step = np.int64(np.rint(scaled * after)) - np.int64(np.rint(scaled * before))
                sums[rows[at]] += step


@compiled
def _read_sums(
    sums: Indices, scales: Floats, lengths: Floats, slopes: Floats, likelihoods: Floats
) -> None:
    for label in range(len(slopes)):
        line, output, slope = sums[label], likelihoods[label], slopes[label]
        for row in range(len(line)):
            output[row] = line[row] / scales[row] - lengths[row] * slope
