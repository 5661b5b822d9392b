"""What Parzen windows would predict after one more label, without fitting them.

Labelling `x` as `y` adds `k(x, u)` to the mass of class `y` at each target `u`, and to its total.
"""

from typing import NamedTuple

import numpy as np

from askwell.core.learner import Reduction
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import log


class TargetMasses(NamedTuple):
    """The class masses at the targets, shaped `(classes, targets)`, shared by all candidates."""

    masses: Floats
    totals: Floats
    others: Floats
    """What the `Reduction` needs: the other classes' `Σ mass·ln(mass)`, the largest mass, or the
    other classes' probability."""

    @classmethod
    def of(cls, masses: Floats, reduction: Reduction) -> "TargetMasses":
        """Precompute what `reduction` needs from `masses`."""
        totals = masses.sum(axis=0)
        if reduction is Reduction.LOG:
            terms = masses * np.log(masses)
            return cls(masses, totals, terms.sum(axis=0) - terms)
        if reduction is Reduction.ZERO_ONE:
            return cls(masses, totals, masses.max(axis=0, keepdims=True))
        return cls(masses, totals, 1 - masses / totals)


@compiled
def mean_after(
    target_masses: TargetMasses,
    kernel: Floats,
    rows: Indices,
    columns: Indices,
    is_log: bool,
    is_change: bool,
    means: Floats,
) -> None:
    """Fill `means`, shaped `(candidates, classes)`, with the mean `Reduction` after each label.

    The candidates are `rows` of `kernel`, and the targets its `columns`.
    """
    masses, totals, others = target_masses
    count = len(columns)
    votes, inverses = np.empty(count), np.empty(count)
    for candidate in range(len(rows)):
        kernel_row = kernel[rows[candidate]]
        for target in range(count):
            votes[target] = kernel_row[np.uint64(columns[target])]
        for target in range(count):
            inverses[target] = 1 / (totals[target] + votes[target])
        log_totals = 0.0
        if is_log:
            for target in range(count):
                log_totals -= log(inverses[target])
        for label in range(len(masses)):
            total = log_totals
            if is_log:
                for target in range(count):
                    mass = masses[label, target] + votes[target]
                    total -= (others[label, target] + mass * log(mass)) * inverses[target]
            elif is_change:
                for target in range(count):
                    total += 2 * others[label, target] * votes[target] * inverses[target]
            else:
                for target in range(count):
                    mass = masses[label, target] + votes[target]
                    total += 1 - max(mass, others[0, target]) * inverses[target]
            means[candidate, label] = total / count
