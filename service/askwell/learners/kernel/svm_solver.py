"""A warm-started solver for the SVM dual: sequential minimal optimization, with Newton steps.

A machine is described by its `duals` (each example's multiplier times its sign) and its `gaps`
(each sign minus the output there, without the intercept). It is optimal when no dual that may rise
has a larger gap than one that may fall.
"""

import numpy as np

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

_TOLERANCE = 1e-5
"""On outputs, whose margin is 1. libsvm's default is 1e-3."""
_MAX_SUM = 1e13
"""An output that is summed from larger terms than this is mostly rounding error."""
_MAX_PASSES = 300
_MAX_FREE = 400
"""Beyond this many free duals, factorising costs more than it saves."""


def solve(
    gram: Floats, labels: Indices, classes: Indices, C: Floats, duals: Floats, gaps: Floats
) -> Floats:
    """Optimize one machine for each of `classes`, and return their intercepts.

    `duals` and `gaps`, both `(machines, examples)`, hold a feasible start and are updated in place.
    `C` has each example's bound.
    """
    intercepts = np.full(len(classes), np.nan)
    lengths = np.sqrt(gram.diagonal()[: len(labels)])
    for _ in range(_MAX_PASSES):
        is_solved = _smo_steps(gram, labels, classes, C, duals, gaps, intercepts)
        if (np.abs(duals) @ lengths).max() * lengths.max() > _MAX_SUM:
            break
        if is_solved:
            return intercepts
        for machine in np.flatnonzero(np.isnan(intercepts)):
            lower = np.where(labels == classes[machine], 0.0, -C)
            _newton_steps(gram, lower, lower + C, duals[machine], gaps[machine])
    raise ArithmeticError("the SVM did not converge; lower C, or use `preprocess: standardize`")


@compiled
def _smo_steps(
    gram: Floats,
    labels: Indices,
    classes: Indices,
    C: Floats,
    all_duals: Floats,
    all_gaps: Floats,
    intercepts: Floats,
) -> bool:
    """A bounded number of SMO steps, with the pairs of Fan, Chen and Lin (2005).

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
            lower[row] = 0.0 if labels[row] == classes[machine] else -C[row]
        for _ in range(2000 + 10 * count):
            rising, highest = 0, -np.inf
            for row in range(count):
                gap = gaps[row] if duals[row] < lower[row] + C[row] else -np.inf
                if gap > highest:
                    rising, highest = row, gap
            violations = 0
            for row in range(count):
                excess = max(highest - gaps[row], 0.0) * (duals[row] > lower[row])
                curvature = diagonal[rising] + diagonal[row] - 2 * gram[rising, row]
                gains[row] = excess * excess / max(curvature, 1e-12)
                violations += excess > _TOLERANCE
            if not violations:
                intercepts[machine] = _intercept(duals, gaps, lower, C)
                solved += 1
                break
            falling, best = 0, 0.0
            for row in range(count):
                if gains[row] > best:
                    falling, best = row, gains[row]
            ceiling, floor = lower[rising] + C[rising], lower[falling]
            above, below = ceiling - duals[rising], duals[falling] - floor
            step = min(best / (highest - gaps[falling]), min(above, below))
            duals[rising] = ceiling if step == above else duals[rising] + step
            duals[falling] = floor if step == below else duals[falling] - step
            for row in range(count):
                gaps[row] -= step * (gram[rising, row] - gram[falling, row])
    return solved == len(classes)


@compiled
def _intercept(duals: Floats, gaps: Floats, lower: Floats, C: Floats) -> float:
    """The middle of the optimal intercepts, which are a whole interval if no dual is free."""
    slack = 0.0
    for dual in duals:
        slack = max(slack, 1e-12 * abs(dual))
    highest, lowest = -np.inf, np.inf
    for row in range(len(duals)):
        if lower[row] + C[row] - duals[row] > slack:
            highest = max(highest, gaps[row])
        if duals[row] - lower[row] > slack:
            lowest = min(lowest, gaps[row])
    return (highest + lowest) / 2


def _newton_steps(gram: Floats, lower: Floats, upper: Floats, duals: Floats, gaps: Floats) -> None:
    """Newton steps on the duals between their bounds, until one is not cut short by a bound.

    Pairs alone need millions of steps when features are unscaled or C is large.
    """
    free = np.flatnonzero((lower < duals) & (duals < upper))
    while 2 <= len(free) <= _MAX_FREE:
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
