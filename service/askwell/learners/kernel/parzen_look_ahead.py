"""What Parzen windows would predict after one more label, without fitting them.

Labelling `x` as `y` adds `k(x, u)` to the mass of class `y` at each target `u`, and to its total.
"""

from typing import NamedTuple

import numpy as np

from askwell.core.learner import Reduction
from askwell.core.points import Points
from askwell.learners.kernel.rbf import gaussian
from askwell.numerics.arrays import Floats, Indices, blocks
from askwell.numerics.compiled import compiled_kernel
from askwell.numerics.fast_math import SCALED_LOG_UNIT, scaled_log
from askwell.numerics.simd import LANES, aligned_zeros, lane_sum, packed, padded, splat

_TARGET_GROUP = 240
"""Targets are summed in groups of this many, however their kernel values come, so that the bits
are always the same."""


class TargetMasses(NamedTuple):
    """The class masses at the targets, shared by all candidates.

    Arrays are shaped `(classes, targets)` or `(targets,)`, padded to whole `Vector`s.
    """

    masses: Floats
    totals: Floats
    others: Floats
    """What the `Reduction` needs: the other classes' `Σ mass·ln(mass)`, the largest mass, or the
    other classes' probability."""
    shares: Floats
    """Each target's weight in the mean, and 0 for padding."""
    room: Floats
    """Two rows to work in."""

    @classmethod
    def of(cls, masses: Floats, reduction: Reduction) -> "TargetMasses":
        """Precompute what `reduction` needs from `masses`, which it copies."""
        classes, count = masses.shape
        own, others = aligned_zeros(2, classes, padded(count))
        own[:, :count], own[:, count:] = masses, 1.0
        totals, shares = own.sum(axis=0), (np.arange(padded(count)) < count) / count
        if reduction is Reduction.LOG:
            terms = own * np.log(own) / SCALED_LOG_UNIT
            others[:] = terms.sum(axis=0) - terms
        else:
            others[:] = own.max(axis=0) if reduction is Reduction.ZERO_ONE else 1 - own / totals
        return cls(own, totals, others, shares, aligned_zeros(2, _TARGET_GROUP))


class Means:
    """The mean `Reduction` after each candidate and label, summed up from kernel values."""

    def __init__(self, target_masses: TargetMasses, reduction: Reduction, candidates: int) -> None:
        self._given = target_masses, reduction is Reduction.LOG, reduction is Reduction.CHANGE
        self.values = np.zeros((candidates, len(target_masses.masses)))

    def add(self, kernel: Floats, candidates: slice, first_target: int = 0) -> None:
        """Add a `kernel` shaped `(candidates, some targets)`, in C or Fortran order."""
        rows, columns = (
            np.arange(length) * (stride // kernel.itemsize)
            for length, stride in zip(kernel.shape, kernel.strides, strict=True)
        )
        flat, means = kernel.ravel("K"), self.values[candidates]
        _add_means(*self._given, flat, rows, columns, first_target, means)

    def add_among(self, points: Points, gamma: float) -> None:
        """Add all, where dense `points` are both candidates and targets, from half of the kernel.

        A sparse kernel might round otherwise than its mirror image.
        """
        groups = blocks(len(points), _TARGET_GROUP)
        for position, later in enumerate(groups):
            columns = points[later]
            for earlier in groups[: position + 1]:
                kernel = gaussian(points[earlier], columns, gamma)
                self.add(kernel, earlier, later.start)
                if earlier is not later:
                    self.add(kernel.T, later, earlier.start)
                del kernel  # The next one then reuses its memory, which is in the CPU cache.

    def add_gram(self, gram: Floats, rows: Indices, columns: Indices) -> None:
        """Add all at once, where candidates are `rows` of `gram` and targets its `columns`."""
        offsets = rows * gram.shape[1], np.ascontiguousarray(columns)
        _add_means(*self._given, gram.ravel(), *offsets, 0, self.values)


@compiled_kernel
def _add_means(
    target_masses: TargetMasses,
    is_log: bool,
    is_change: bool,
    kernel: Floats,
    by_candidate: Indices,
    by_target: Indices,
    first: int,
    means: Floats,
) -> None:
    """Add to `means`, shaped `(candidates, classes)`, some targets' part of the mean `Reduction`
    after each label.

    The targets are those from `first` on, which must start a group. `kernel` is flat, and a pair's
    value stands at the sum of its offsets `by_candidate` and `by_target`.
    """
    gathered, weights = target_masses.room[0], packed(target_masses.room[1])
    votes, unit = packed(gathered), SCALED_LOG_UNIT if is_log else 1.0
    for start in range(0, len(by_target), _TARGET_GROUP):
        offsets = by_target[start : start + _TARGET_GROUP]
        group = slice(first + start, first + start + _TARGET_GROUP)
        totals, shares = packed(target_masses.totals[group]), packed(target_masses.shares[group])
        is_contiguous = True
        for target in range(len(offsets)):
            is_contiguous &= offsets[target] == offsets[0] + target
        for candidate in range(len(by_candidate)):
            if is_contiguous:
                row = kernel[by_candidate[candidate] + offsets[0] :]
                for at in range(len(offsets) // LANES):
                    votes[at] = packed(row)[at]
                for target in range(len(offsets) // LANES * LANES, len(offsets)):
                    gathered[target] = row[target]
            else:
                row = kernel[by_candidate[candidate] :]
                for target in range(len(offsets)):
                    gathered[target] = row[np.uint64(offsets[target])]
            common = splat(0.0)
            for at in range(len(totals)):
                total = totals[at] + votes[at]
                weights[at] = shares[at] / total
                if is_log:
                    common += shares[at] * scaled_log(total)
            for label in range(means.shape[1]):
                masses = packed(target_masses.masses[label][group])
                others, sums = packed(target_masses.others[label][group]), common
                if is_log:
                    for at in range(len(totals)):
                        mass = masses[at] + votes[at]
                        sums -= (others[at] + mass * scaled_log(mass)) * weights[at]
                elif is_change:
                    for at in range(len(totals)):
                        sums += 2 * others[at] * votes[at] * weights[at]
                else:
                    for at in range(len(totals)):
                        sums += shares[at] - max(masses[at] + votes[at], others[at]) * weights[at]
                means[candidate, label] += lane_sum(sums) * unit
