"""What naive Bayes would predict after one more document, without fitting it.

Adding counts `x` to class `y` moves only that class's log-likelihood of a target `u`, by
`Σ_w u_w·ln(1 + x_w/N_yw) - len(u)·ln(1 + len(x)/T_y)`, where `N` are the smoothed counts and `T`
their total. The other classes keep their proportions, so a target's new probabilities follow from
its log odds of `y` and one number that sums up the rest.
"""

from collections.abc import Sequence
from math import log1p
from typing import NamedTuple

import numpy as np

from askwell.core.learner import Reduction
from askwell.learners.bayes.naive_bayes_counts import WordCounts
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp, log, softmax_in_place
from askwell.numerics.simd import LANES, packed
from askwell.numerics.sparse_rows import CsrArrays

_CERTAIN = 1e300
"""Stands for infinite log odds, which would turn products with 0 into NaN."""


class CountTable(NamedTuple):
    """Smoothed counts as a dense table of the words seen so far, with an index by word."""

    slots: Indices
    """Each word's row in `counts`. Row 0 serves all unseen words."""
    counts: Floats
    totals: Floats

    @classmethod
    def of(cls, by_class: Sequence[WordCounts], words: int, alpha: float) -> "CountTable":
        """Build from each class's counts, for a vocabulary of `words` and smoothing `alpha`."""
        is_seen = np.zeros(words, bool)
        for counts_of_class in by_class:
            is_seen[counts_of_class.words] = True
        seen = np.flatnonzero(is_seen)
        slots = np.zeros(words, np.int64)
        slots[seen] = np.arange(1, len(seen) + 1)
        counts = np.full((len(seen) + 1, len(by_class)), alpha)
        for label, counts_of_class in enumerate(by_class):
            counts[slots[counts_of_class.words], label] += counts_of_class.counts
        return cls(
            slots,
            counts,
            np.array([counts_of_class.total + alpha * words for counts_of_class in by_class]),
        )


@compiled
def likelihood_shifts(
    table: CountTable,
    documents: CsrArrays,
    positions: Indices,
    labels: Indices,
    postings: CsrArrays,
    lengths: Floats,
    gains: Floats,
    shifts: Floats,
) -> None:
    """Fill `shifts`, shaped `(pairs, targets)`, for pairs of a document's position and a label.

    Neighbouring pairs of one document share a walk along its words' postings, in `gains`.
    """
    starts, targets, values = postings
    weights, flat_gains = np.zeros(LANES), gains.reshape(-1)
    packed_weights, packed_gains = packed(weights), packed(flat_gains)
    first = 0
    while first < len(positions):
        document, width = positions[first], 1
        while width < min(LANES, len(positions) - first) and positions[first + width] == document:
            width += 1
        flat_gains[:] = 0.0
        length = 0.0
        for entry in range(documents.starts[document], documents.starts[document + 1]):
            word, count = np.int64(documents.indices[entry]), documents.values[entry]
            length += count
            if starts[word] < starts[word + 1]:
                slot = table.slots[word]
                for lane in range(width):
                    weights[lane] = log(1 + count / table.counts[slot, labels[first + lane]])
                by_lane = packed_weights[0]
                for at in range(starts[word], starts[word + 1]):
                    packed_gains[targets[at]] += values[at] * by_lane
        for lane in range(width):
            dilution = log1p(length / table.totals[labels[first + lane]])
            for target in range(len(lengths)):
                shifts[first + lane, target] = gains[target, lane] - lengths[target] * dilution
        first += width


class Odds(NamedTuple):
    """Each class's log odds against the rest at each target, shaped `(classes, targets)`."""

    log_odds: Floats
    summary: Floats
    """What the `Reduction` needs: the other classes' entropy or largest probability once
    renormalized, or the class's own probability."""

    @classmethod
    def of(cls, joint: Floats, reduction: Reduction) -> "Odds":
        """From log joint probabilities shaped `(targets, classes)`."""
        joint = np.maximum(joint, -_CERTAIN)
        winners = (np.arange(len(joint)), joint.argmax(axis=1))
        others = joint.copy()
        others[winners] = -_CERTAIN
        # Taking a class out of a total is accurate unless it is the winner, whose rest is
        # therefore summed afresh.
        shares, log_shares = _softmax_and_log(joint)
        other_shares, other_log_shares = _softmax_and_log(others)
        rest = 1 - shares
        rest[winners] = 1
        log_rest = np.log(rest)
        log_odds = log_shares - log_rest
        runners_up = (winners[0], others.argmax(axis=1))
        log_odds[winners] = joint[winners] - others[runners_up] + other_log_shares[runners_up]
        if reduction is Reduction.LOG:
            terms = shares * log_shares
            summary = log_rest - (terms.sum(axis=1, keepdims=True) - terms) / rest
            summary[winners] = -np.einsum("ij,ij->i", other_shares, other_log_shares)
        elif reduction is Reduction.ZERO_ONE:
            summary = shares[winners][:, None] / rest
            summary[winners] = other_shares[runners_up]
        else:
            summary = shares
        return cls(log_odds.T.copy(), summary.T.copy())


def _softmax_and_log(joint: Floats) -> tuple[Floats, Floats]:
    """Probabilities, and their logarithms even where they underflow."""
    shares = joint.copy()
    softmax_in_place(shares)
    best = (np.arange(len(joint)), joint.argmax(axis=1))
    return shares, (joint - joint[best][:, None]) + np.log(shares[best])[:, None]


@compiled
def mean_after(
    odds: Odds, shifts: Floats, labels: Indices, offsets: Floats, is_log: bool, is_change: bool
) -> Floats:
    """For each (document, label) pair, the mean `Reduction` over the targets after adding it.

    The label's log odds move by `shifts`, shaped `(pairs, targets)`, and by its entry in `offsets`.
    """
    means = np.empty(len(labels))
    for pair in range(len(labels)):
        label = labels[pair]
        log_odds, summary, shift = odds.log_odds[label], odds.summary[label], shifts[pair]
        offset, total = offsets[label], 0.0
        for target in range(len(shift)):
            moved = log_odds[target] + shift[target] + offset
            ratio = exp(-abs(moved))
            larger = 1 / (1 + ratio)
            smaller = ratio * larger
            own, rest = (larger, smaller) if moved > 0 else (smaller, larger)
            if is_log:
                total += log(1 + ratio) + abs(moved) * smaller + rest * summary[target]
            elif is_change:
                total += 2 * abs(own - summary[target])
            else:
                total += 1 - max(own, rest * summary[target])
        means[pair] = total / len(shift)
    return means
