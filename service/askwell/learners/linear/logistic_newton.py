"""Softmax regression by damped Newton steps, each found with preconditioned conjugate gradients.

Arrays have a row for each class, and are padded with zeros so that the innermost loops run over
whole `Vector`s of examples or of coordinates. A row of weights is the slopes, the intercept, then
padding. With two classes only the second has weights, as in scikit-learn; the first's logits are 0.
"""

import numpy as np

from askwell.learners.linear.logistic_preconditioner import (
    apply_blocks,
    apply_diagonal,
    invert_block,
    invert_diagonal,
    update_block,
)
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled_helper, compiled_kernel
from askwell.numerics.fast_math import log, softmax_at
from askwell.numerics.simd import lane_max, lane_sum, packed, splat
from askwell.numerics.small_products import Pattern, multiply

_MAX_NEWTON_STEPS = 500
_MAX_CG_STEPS = 2000
_NEGLIGIBLE_CHANGE = 1e-6
_ROUNDING = 1e-15
_SAFE_CHANGE = 0.5
"""A Newton step that moves no logit further than this is sure to lower the objective."""

# The places of the working arrays in their three stacks. `ASSUMED` are the curvatures that the
# inverse blocks stand for; a class's `_DEBTS` are the work lost to its block's drift since.
_LOGITS, _LOGIT_STEP, _MOVES, _PROBABILITIES, _ERRORS, _IS_OWN, _COSTS, ASSUMED = range(8)
_WEIGHTS, _GRADIENT, _SCALES, _STEP, _RESIDUAL, _SCALED, _DIRECTION, _PRODUCT = range(8)
_CURVATURES, _DRIFTS, _DEBTS = range(3)


@compiled_helper
def _combine(target: Floats, keep: float, factor: float, addend: Floats) -> None:
    """`target = keep * target + factor * addend`."""
    into, added = packed(target), packed(addend)
    for row in range(len(into)):
        for at in range(into.shape[1]):
            into[row, at] = keep * into[row, at] + factor * added[row, at]


@compiled_helper
def _clear(target: Floats) -> None:
    into = packed(target)
    for row in range(len(into)):
        for at in range(into.shape[1]):
            into[row, at] = splat(0.0)


@compiled_helper
def _inner(left: Floats, right: Floats) -> float:
    ones, others, totals = packed(left), packed(right), splat(0.0)
    for row in range(len(ones)):
        for at in range(ones.shape[1]):
            totals += ones[row, at] * others[row, at]
    total: float = lane_sum(totals)
    return total


@compiled_helper
def _add_penalty(target: Floats, ridges: Floats, weights: Floats) -> float:
    """`target += ridges * weights`. Returns the inner product of that with `weights`."""
    into, penalties, given, totals = packed(target), packed(ridges), packed(weights), splat(0.0)
    for row in range(len(into)):
        for at in range(len(penalties)):
            into[row, at] += penalties[at] * given[row, at]
            totals += into[row, at] * given[row, at]
    total: float = lane_sum(totals)
    return total


@compiled_helper
def _loss(
    logits: Floats, is_own: Floats, costs: Floats, probabilities: Floats, errors: Floats
) -> float:
    """The examples' total loss. Fills in `probabilities`, and its gradient as `errors`."""
    given, own, weights = packed(logits), packed(is_own), packed(costs)
    chances, slopes, losses = packed(probabilities), packed(errors), splat(0.0)
    for at in range(len(weights)):
        largest, total = softmax_at(given, chances, at)
        # The error of an example's own class would cancel to nothing once that is nearly certain,
        # so it is taken from the others'.
        shortfall, others = splat(0.0), splat(0.0)
        for label in range(len(given)):
            shortfall += own[label, at] * (largest - given[label, at])
            slopes[label, at] = error = weights[at] * chances[label, at] * (1 - own[label, at])
            others += error
        for label in range(len(given)):
            slopes[label, at] -= own[label, at] * others
        losses += weights[at] * (log(total) + shortfall)
    loss: float = lane_sum(losses)
    return loss


@compiled_helper
def _error_changes(
    moves: Floats, probabilities: Floats, is_own: Floats, costs: Floats, result: Floats
) -> None:
    """How the errors change as the logits make these `moves`, to first order."""
    given, chances, own = packed(moves), packed(probabilities), packed(is_own)
    weights, changes = packed(costs), packed(result)
    for at in range(len(weights)):
        mean, others = splat(0.0), splat(0.0)
        for label in range(len(given)):
            mean += chances[label, at] * given[label, at]
        for label in range(len(given)):
            share = weights[at] * chances[label, at] * (1 - own[label, at])
            changes[label, at] = change = share * (given[label, at] - mean)
            others += change
        for label in range(len(given)):
            changes[label, at] -= own[label, at] * others


@compiled_helper
def _to_curvatures(errors: Floats, costs: Floats) -> float:
    """Overwrite one class's `errors` with its `cost·p·(1 - p)`, and return their total."""
    slopes, weights, totals = packed(errors), packed(costs), splat(0.0)
    for at in range(len(slopes)):
        error = abs(slopes[at])
        slopes[at] = error * abs(1 - error / max(weights[at], 1e-300))
        totals += slopes[at]
    total: float = lane_sum(totals)
    return total


@compiled_helper
def _largest(values: Floats) -> float:
    given, largest = packed(values), splat(0.0)
    for row in range(len(given)):
        for at in range(given.shape[1]):
            largest = max(largest, abs(given[row, at]))
    result: float = lane_max(largest)
    return result


@compiled_kernel
def minimise(
    values: Floats,
    transposed: Floats,
    squares: Floats,
    by_column: Pattern,
    by_row: Pattern,
    ridges: Floats,
    centre: Floats,
    inverses: Floats,
    room: Floats,
    by_class: Floats,
    by_example: Floats,
    by_weight: Floats,
    labels: Indices,
    given_costs: Floats,
    solution: Floats,
    ridge: float,
    mean_square: float,
    tolerance: float,
) -> bool:
    """The compiled part of `Solver.minimise`. Returns whether `solution` has converged."""
    functions, count, intercept = len(solution), len(labels), len(room) - 1
    fixed, width = by_example.shape[1] - functions, intercept + 1
    totals, drifts, debts = by_class[_CURVATURES], by_class[_DRIFTS], by_class[_DEBTS]
    logits, logit_step, errors = by_example[_LOGITS], by_example[_LOGIT_STEP], by_example[_ERRORS]
    is_own, costs, own_errors = by_example[_IS_OWN], by_example[_COSTS, 0], errors[fixed:]
    weights, gradient, step = by_weight[_WEIGHTS], by_weight[_GRADIENT], by_weight[_STEP]
    scales, product = by_weight[_SCALES], by_weight[_PRODUCT]

    _clear(is_own)
    total_cost = 0.0
    for example in range(count):
        is_own[labels[example], example] = 1.0
        costs[example] = given_costs[example] if len(given_costs) else 1.0
        total_cost += costs[example]
    _shift_intercepts(solution, centre, intercept, 1.0, weights)
    multiply(weights, transposed, by_row, logits[fixed:])

    change, allowed, slope, length = np.inf, 4 * total_cost * len(logits), 0.0, 0.0
    newton_steps = idle_steps = 0
    # Each turn first judges the last step, and halves it until the objective has fallen enough.
    while newton_steps < _MAX_NEWTON_STEPS:
        _clear(product)
        penalty = _add_penalty(product, ridges, weights) / 2
        objective = _loss(logits, is_own, costs, by_example[_PROBABILITIES], errors) + penalty
        if not (objective <= allowed + 0.1 * length * slope or length * change <= _SAFE_CHANGE):
            if newton_steps:
                length /= 2
                _combine(weights, 1.0, -length, step)
                _combine(logits, 1.0, -length, logit_step)
            else:
                # A start that is confidently wrong has no curvature to steer by.
                _clear(weights)
                _clear(logits)
            continue

        multiply(own_errors, values, by_column, gradient)
        _combine(gradient, 1.0, 1.0, product)
        # The penalty makes the slopes' error at most the gradient over the ridge.
        error_bound = np.sqrt(mean_square * _inner(gradient, gradient)) / ridge
        if not error_bound < np.inf:
            return False
        for label in range(functions):
            totals[label] = _to_curvatures(own_errors[label], costs) + 1e-12 * objective + 1e-100
            error_bound = max(error_bound, abs(gradient[label, intercept]) / totals[label])
        # On unscaled features, rounding keeps the gradient from ever proving the tolerance.
        if error_bound <= tolerance or idle_steps >= (3 if change <= _NEGLIGIBLE_CHANGE else 20):
            _shift_intercepts(weights, centre, intercept, -1.0, solution)
            return True

        # Blocks are inverted, at first and again, once going without has cost as much as that.
        inversion_work = width * (count // 2 + width)
        has_blocks = len(inverses) > 0 and (inverses[0, 0] > 0 or debts[0] >= inversion_work)
        if has_blocks:
            for label in range(functions):
                block = inverses[label], by_example[ASSUMED, label], own_errors[label]
                floor = totals[label] / width + ridge / mean_square
                drift = np.inf
                if debts[label] < inversion_work:
                    drift = update_block(*block, floor, values, room)
                if drift == np.inf:
                    invert_block(*block, ridges, values, transposed, squares, room)
                    drift = debts[label] = 0.0
                drifts[label] = min(drift / width, 1.0)
        else:
            multiply(own_errors, squares, by_column, scales)
            invert_diagonal(scales, ridges)
            for label in range(functions):
                scales[label, intercept], drifts[label] = 1 / totals[label], 1.0

        # Solve more exactly as the optimum nears, but no more than is needed to finish.
        accuracy = max(min(0.2, 0.1 * change), 0.5 * tolerance / error_bound, 1e-4)
        design, blocks = (values, transposed, by_column, by_row), inverses[: functions * has_blocks]
        iterations = _newton_step(*design, ridges, blocks, room, by_example, by_weight, accuracy)
        for label in range(len(inverses)):
            debts[label] += drifts[label] * iterations * (2 * count + width * has_blocks)

        change, slope, length = _largest(logit_step), _inner(gradient, step), 1.0
        if not abs(slope) + change < np.inf:  # Reordering would optimize `isfinite` away.
            return False
        allowed = objective + _ROUNDING * (objective + count)
        _combine(weights, 1.0, 1.0, step)
        _combine(logits, 1.0, 1.0, logit_step)
        is_idle = change <= _NEGLIGIBLE_CHANGE or -slope <= 100 * _ROUNDING * objective
        newton_steps, idle_steps = newton_steps + 1, idle_steps + 1 if is_idle else 0
    return False


@compiled_helper
def _newton_step(
    values: Floats,
    transposed: Floats,
    by_column: Pattern,
    by_row: Pattern,
    ridges: Floats,
    blocks: Floats,
    room: Floats,
    by_example: Floats,
    by_weight: Floats,
    accuracy: float,
) -> int:
    """Find `-Hessian⁻¹ @ gradient` and its logits, to a residual of `accuracy` times the gradient.

    It preconditions by `blocks` or, if there are none, the diagonal. Returns the iterations taken.
    """
    moves, changes, logit_step = by_example[_MOVES], by_example[_ERRORS], by_example[_LOGIT_STEP]
    current = by_example[_PROBABILITIES], by_example[_IS_OWN], by_example[_COSTS, 0]
    step, residual, scaled = by_weight[_STEP], by_weight[_RESIDUAL], by_weight[_SCALED]
    direction, product, fixed = by_weight[_DIRECTION], by_weight[_PRODUCT], len(moves) - len(step)
    _clear(step)
    _clear(logit_step)
    _combine(residual, 0.0, -1.0, by_weight[_GRADIENT])
    plain_goal = accuracy * accuracy * _inner(residual, residual)
    last = goal = np.inf
    for iteration in range(_MAX_CG_STEPS):
        if not len(blocks):
            apply_diagonal(by_weight[_SCALES], residual, scaled)
        elif _inner(residual, residual) > plain_goal:
            apply_blocks(blocks, residual, scaled, room)
        else:  # This spares applying the blocks only to learn that the goal is met.
            return iteration
        size = _inner(residual, scaled)
        if iteration == 0:
            goal = accuracy * accuracy * size
        if not size > max(goal, 0.0):
            return iteration
        _combine(direction, size / last, 1.0, scaled)
        multiply(direction, transposed, by_row, moves[fixed:])
        _error_changes(moves, *current, changes)
        multiply(changes[fixed:], values, by_column, product)
        curvature = _add_penalty(product, ridges, direction)
        length, last = size / max(curvature, 1e-12 * size), size
        _combine(step, 1.0, length, direction)
        _combine(logit_step, 1.0, length, moves)
        _combine(residual, 1.0, -length, product)
    return _MAX_CG_STEPS


@compiled_helper
def _shift_intercepts(
    weights: Floats, centre: Floats, intercept: int, sign: float, result: Floats
) -> None:
    """Copy `weights` as for centred coordinates or, with a `sign` of -1, back."""
    for label in range(len(weights)):
        given, means, copied = packed(weights[label]), packed(centre), packed(result[label])
        shifts = splat(0.0)
        for at in range(len(given)):
            copied[at] = given[at]
            shifts += given[at] * means[at]
        result[label, intercept] += sign * lane_sum(shifts)
