"""Softmax regression by damped Newton steps, each found with preconditioned conjugate gradients.

Arrays have a row for each class, and are padded with zeros so that the innermost loops run over
whole `Vector`s of examples or of coordinates. A row of weights is the slopes, the intercept, then
padding. With two classes only the second has weights, as in scikit-learn; the first's logits are 0.
"""

import numpy as np
from scipy import sparse

from askwell.learners.linear.logistic_preconditioner import (
    apply_blocks,
    apply_diagonal,
    invert_block,
    invert_diagonal,
    update_block,
)
from askwell.numerics.arrays import Floats, Indices, Matrix, is_sparse
from askwell.numerics.compiled import compiled_helper, compiled_kernel
from askwell.numerics.fast_math import log, softmax_at
from askwell.numerics.simd import aligned_zeros, lane_max, lane_sum, packed, padded, splat
from askwell.numerics.small_products import Pattern, multiply, operand
from askwell.numerics.symmetric import triangle_size

_MAX_NEWTON_STEPS = 500
_MAX_CG_STEPS = 2000
_NEGLIGIBLE_CHANGE = 1e-6
_ROUNDING = 1e-15
_SAFE_CHANGE = 0.5
"""A Newton step that moves no logit further than this is sure to lower the objective."""
_EXAMPLE_MULTIPLE = 16


def zero_weights(classes: int, width: int) -> Floats:
    """The weights that a fit on `width` coordinates starts from, shaped `(functions, padded)`."""
    return np.zeros((1 if classes == 2 else classes, padded(width + 1)))


class Solver:
    """Fits weights to some examples, shaped `(examples, width)`. Dense ones can be added to.

    Its design matrix is the examples less their first mean, then a column of ones. The intercept
    has no penalty, so centring changes only the speed of convergence.
    """

    def __init__(
        self,
        coordinates: Matrix,
        classes: int,
        C: float,
        has_blocks: bool = False,
        centre: Floats | None = None,
    ) -> None:
        """`has_blocks` chooses the preconditioner. A `centre` replaces the mean."""
        count, self._width = coordinates.shape
        self._classes = classes
        functions, columns = zero_weights(classes, self._width).shape
        self._by_weight = aligned_zeros(8, functions, columns)
        self._ridge = 1 / C
        self._ridges, self._centre = np.full(columns, 1 / C), np.zeros(columns)
        self._ridges[self._width] = 0.0
        self._inverses = aligned_zeros(
            functions * has_blocks, triangle_size((self._width + 1) * has_blocks)
        )
        self._room = aligned_zeros(self._width + 1, columns * has_blocks)
        self._by_class = np.zeros((3, functions))
        self._patterns: tuple[Pattern, Pattern] = (None, None)
        self._total_square = 0.0
        self.count = 0
        """How many examples it holds."""
        if is_sparse(coordinates):
            self._store_sparse(coordinates)
        else:
            centre = np.full(count, 1 / count) @ coordinates if centre is None else centre
            self._centre[: self._width] = centre
            self.add(coordinates)

    def _store_sparse(self, coordinates: Matrix) -> None:
        self.count = coordinates.shape[0]
        design = sparse.hstack([coordinates, sparse.csr_array(np.ones((self.count, 1)))], "csr")
        design.resize(padded(self.count), len(self._centre))
        (self._values, by_column), (self._transposed, by_row) = operand(design), operand(design.T)
        self._squares, self._patterns = self._values**2, (by_column, by_row)
        self._total_square = self._squares.sum()
        self._by_example = aligned_zeros(8, self._classes, design.shape[0])

    def add(self, coordinates: Floats) -> None:
        """Append dense examples."""
        start, end = self.count, self.count + len(coordinates)
        if not start or end > len(self._values):
            self._grow(padded(end, _EXAMPLE_MULTIPLE))
        self._total_square += self._store(coordinates, start)
        self.count = end

    def replace_last(self, coordinates: Floats) -> None:
        """Overwrite the last example with another. Not for a solver that has blocks."""
        self._store(coordinates[None], self.count - 1)

    def _store(self, coordinates: Floats, start: int) -> float:
        arrays = self._values, self._transposed, self._squares
        return _store(np.ascontiguousarray(coordinates), self._centre, start, *arrays)

    def _grow(self, capacity: int) -> None:
        values, squares = aligned_zeros(2, capacity, len(self._centre))
        # Few columns' products skip the padding. Larger ones may go to BLAS, which needs it.
        rows = self._width + 1 if len(self._inverses) else len(self._centre)
        transposed = aligned_zeros(rows, capacity)
        by_example = aligned_zeros(8, self._classes, capacity)
        if count := self.count:
            values[:count], squares[:count] = self._values[:count], self._squares[:count]
            transposed[:, :count] = self._transposed[:, :count]
            by_example[-1, :, :count] = self._by_example[-1, :, :count]
        self._values, self._transposed, self._squares = values, transposed, squares
        self._by_example = by_example

    def minimise(
        self, labels: Indices, weights: Floats, tolerance: float, costs: Floats | None = None
    ) -> None:
        """Optimize `weights` in place, from their current values.

        It stops once the logits are provably within about `tolerance`, or raises `ArithmeticError`.
        `labels` count from 0 up to the classes, and `costs` multiply the examples' losses.
        """
        if not _minimise(
            self._values,
            self._transposed,
            self._squares,
            *self._patterns,
            self._ridges,
            self._centre,
            self._inverses,
            self._room,
            self._by_class,
            self._by_example,
            self._by_weight,
            labels,
            _EQUAL_COSTS if costs is None else costs,
            weights,
            self._ridge,
            self._total_square / self.count,
            tolerance,
        ):
            raise ArithmeticError(
                "logistic regression did not converge; lower C, or use `preprocess: standardize`"
            )


_EQUAL_COSTS = np.empty(0)


@compiled_kernel
def _store(
    rows: Floats, centre: Floats, start: int, values: Floats, transposed: Floats, squares: Floats
) -> float:
    total = 0.0
    for row in range(len(rows)):
        for column in range(rows.shape[1] + 1):
            value = rows[row, column] - centre[column] if column < rows.shape[1] else 1.0
            values[start + row, column] = transposed[column, start + row] = value
            squares[start + row, column] = value * value
            total += value * value
    return total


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
def _minimise(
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
    """The arrays from `by_class` to `by_weight` are stacks of working arrays."""
    functions, count, intercept = len(solution), len(labels), len(room) - 1
    fixed, width = by_example.shape[1] - functions, intercept + 1
    totals, drifts, debts = by_class[0], by_class[1], by_class[2]
    logits, logit_step, moves = by_example[0], by_example[1], by_example[2]
    probabilities, errors, is_own = by_example[3], by_example[4], by_example[5]
    costs, assumed = by_example[6, 0], by_example[7]
    weights, gradient, scales, step = by_weight[0], by_weight[1], by_weight[2], by_weight[3]
    residual, scaled, direction, product = by_weight[4], by_weight[5], by_weight[6], by_weight[7]
    own_logits, own_moves, own_errors = logits[fixed:], moves[fixed:], errors[fixed:]

    _clear(is_own)
    total_cost = 0.0
    for example in range(count):
        is_own[labels[example], example] = 1.0
        costs[example] = given_costs[example] if len(given_costs) else 1.0
        total_cost += costs[example]
    _shift_intercepts(solution, centre, intercept, 1.0, weights)
    _clear(direction)
    multiply(weights, transposed, by_row, own_logits)

    change, allowed, slope, length = np.inf, 4 * total_cost * len(logits), 0.0, 0.0
    newton_steps = idle_steps = 0
    while newton_steps < _MAX_NEWTON_STEPS:
        _clear(product)
        penalty = _add_penalty(product, ridges, weights) / 2
        objective = _loss(logits, is_own, costs, probabilities, errors) + penalty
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
        steepness = _inner(gradient, gradient)
        error_bound = np.sqrt(mean_square * steepness) / ridge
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
        inversion_work = width * (count + 2 * width)
        has_blocks = len(inverses) > 0 and (inverses[0, 0] > 0 or debts[0] >= inversion_work)
        iteration_work = 2 * count + width * has_blocks
        if has_blocks:
            for label in range(functions):
                block = inverses[label], assumed[label], own_errors[label]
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
        _clear(step)
        _clear(logit_step)
        _clear(residual)
        _combine(residual, 0.0, -1.0, gradient)
        last = goal = np.inf
        for iteration in range(_MAX_CG_STEPS):
            if has_blocks:
                apply_blocks(inverses, residual, scaled, room)
            else:
                apply_diagonal(scales, residual, scaled)
            size = _inner(residual, scaled)
            if iteration == 0:
                goal = accuracy * accuracy * size
            if not size > max(goal, 0.0):
                break
            _combine(direction, size / last, 1.0, scaled)
            multiply(direction, transposed, by_row, own_moves)
            _error_changes(moves, probabilities, is_own, costs, errors)
            multiply(own_errors, values, by_column, product)
            curvature = _add_penalty(product, ridges, direction)
            length, last = size / max(curvature, 1e-12 * size), size
            _combine(step, 1.0, length, direction)
            _combine(logit_step, 1.0, length, moves)
            _combine(residual, 1.0, -length, product)
            for label in range(len(inverses)):
                debts[label] += drifts[label] * iteration_work
            # This spares applying the blocks only to learn that the goal is met.
            if has_blocks and _inner(residual, residual) <= accuracy * accuracy * steepness:
                break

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
