"""The dual problem of a two-class support vector machine, solved from any feasible start.

A machine is its `duals` (each example's multiplier times its sign) and its `gaps` (each sign less
the output there, without the intercept). It is solved when no dual that may rise has a larger
gap than one that may fall.
"""

import numpy as np

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

_TOLERANCE = 1e-5
"""On outputs, whose margin is 1. libsvm's default is 1e-3."""
_LARGEST_SUM = 1e13
"""An output that is summed from larger terms than this is mostly rounding error."""
_MOST_BURSTS = 300
_MOST_FREE = 400
"""Beyond this many free duals, factorising costs more than it saves."""


def solve(
    gram: Floats, labels: Indices, classes: Indices, limit: float, duals: Floats, gaps: Floats
) -> Floats:
    """Optimise in place one machine for each of `classes`, and return their intercepts."""
    intercepts = np.full(len(classes), np.nan)
    lengths = np.sqrt(gram.diagonal()[: len(labels)])
    for _ in range(_MOST_BURSTS):
        is_solved = _improve_pairs(gram, labels, classes, limit, duals, gaps, intercepts)
        if (np.abs(duals) @ lengths).max() * lengths.max() > _LARGEST_SUM:
            break
        if is_solved:
            return intercepts
        for machine in np.flatnonzero(np.isnan(intercepts)):
            lower = np.where(labels == classes[machine], 0.0, -limit)
            _improve_free(gram, lower, lower + limit, duals[machine], gaps[machine])
    raise ArithmeticError("the SVM did not converge; lower C, or use `preprocess: standardize`")


@compiled
def _improve_pairs(
    gram: Floats,
    labels: Indices,
    classes: Indices,
    limit: float,
    all_duals: Floats,
    all_gaps: Floats,
    intercepts: Floats,
) -> bool:
    """A burst of sequential minimal optimisation, with the pairs of Fan, Chen and Lin (2005).

    Sets the intercept of each machine that is solved, and tells whether all are.
    """
    count = len(labels)
    lower, diagonal, gains = np.empty(count), np.empty(count), np.empty(count)
    for row in range(count):
        diagonal[row] = gram[row, row]
    solved = 0
    for machine in range(len(classes)):
        duals, gaps = all_duals[machine], all_gaps[machine]
        for row in range(count):
            lower[row] = 0.0 if labels[row] == classes[machine] else -limit
        for _ in range(2000 + 10 * count):
            rising, highest = 0, -np.inf
            for row in range(count):
                gap = gaps[row] if duals[row] < lower[row] + limit else -np.inf
                if gap > highest:
                    rising, highest = row, gap
            violations = 0
            for row in range(count):
                excess = max(highest - gaps[row], 0.0) * (duals[row] > lower[row])
                curvature = diagonal[rising] + diagonal[row] - 2 * gram[rising, row]
                gains[row] = excess * excess / max(curvature, 1e-12)
                violations += excess > _TOLERANCE
            if not violations:
                intercepts[machine] = _intercept(duals, gaps, lower, limit)
                solved += 1
                break
            falling, best = 0, 0.0
            for row in range(count):
                if gains[row] > best:
                    falling, best = row, gains[row]
            ceiling, floor = lower[rising] + limit, lower[falling]
            above, below = ceiling - duals[rising], duals[falling] - floor
            step = min(best / (highest - gaps[falling]), min(above, below))
            duals[rising] = ceiling if step == above else duals[rising] + step
            duals[falling] = floor if step == below else duals[falling] - step
            for row in range(count):
                gaps[row] -= step * (gram[rising, row] - gram[falling, row])
    return solved == len(classes)


@compiled
def _intercept(duals: Floats, gaps: Floats, lower: Floats, limit: float) -> float:
    """The middle of the optimal intercepts, which are a whole interval if no dual is free."""
    slack = 0.0
    for dual in duals:
        slack = max(slack, 1e-12 * abs(dual))
    highest, lowest = -np.inf, np.inf
    for row in range(len(duals)):
        if lower[row] + limit - duals[row] > slack:
            highest = max(highest, gaps[row])
        if duals[row] - lower[row] > slack:
            lowest = min(lowest, gaps[row])
    return (highest + lowest) / 2


def _improve_free(gram: Floats, lower: Floats, upper: Floats, duals: Floats, gaps: Floats) -> None:
    """Newton steps on the duals between their bounds, until one is not cut short by a bound.

    Pairs alone need millions of steps when features are unscaled or C is large.
    """
    free = np.flatnonzero((lower < duals) & (duals < upper))
    while 2 <= len(free) <= _MOST_FREE:
        rows = gram[free, : len(duals)]
        # The last row and column keep the duals' sum at 0.
        system = np.ones((len(free) + 1,) * 2)
        system[:-1, :-1] = rows[:, free] + 1e-13 * (rows.max() or 1) * np.eye(len(free))
        system[-1, -1] = 0
        direction = np.linalg.solve(system, np.append(gaps[free], 0))[:-1]
        direction -= direction.mean()
        bounds = np.where(direction > 0, upper[free], lower[free])
        reach = np.abs(bounds - duals[free]) / np.maximum(np.abs(direction), 1e-100)
        first = reach.argmin()
        direction *= min(1.0, reach[first])
        duals[free] = np.clip(duals[free] + direction, lower[free], upper[free])
        gaps -= direction @ rows
        if reach[first] >= 1:
            return
        duals[free[first]] = bounds[first]
        free = np.delete(free, first)
