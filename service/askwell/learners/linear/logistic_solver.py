"""Softmax regression by damped Newton steps, each found with conjugate gradients.

Arrays have a row for each class, so that the innermost loops run over examples or coordinates.
With two classes only the second has weights, as in scikit-learn; the first's logits stay 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from askwell.numerics.arrays import Floats, Indices, Matrix, is_sparse
from askwell.numerics.compiled import compiled
from askwell.numerics.fast_math import exp, log
from askwell.numerics.small_products import Operand, multiply, operand

_MAX_NEWTON_STEPS = 500
_MAX_CG_STEPS = 2000
_NEGLIGIBLE_CHANGE = 1e-6
_ROUNDING = 1e-15
_SAFE_CHANGE = 0.5
"""A Newton step that moves no logit further than this is sure to lower the objective."""


class Design(NamedTuple):
    """The design matrix: the examples' coordinates minus `centre`, then a column of ones."""

    values: Operand
    transposed: Operand
    squares: Operand
    centre: Floats

    @classmethod
    def of(cls, coordinates: Matrix, centre: Floats | None = None) -> "Design":
        """From `coordinates` shaped `(examples, width)`. Dense ones are centred, by default on
        their mean."""
        count, width = coordinates.shape
        if is_sparse(coordinates):
            centre = np.zeros(width)
            matrix = sparse.hstack([coordinates, sparse.csr_array(np.ones((count, 1)))], "csr")
        else:
            # The intercept has no penalty, so centring changes only the speed of convergence.
            if centre is None:
                centre = np.full(count, 1 / count) @ coordinates
            matrix = np.ones((count, width + 1))
            np.subtract(coordinates, centre, out=matrix[:, :-1])
        values, pattern = operand(matrix)
        return cls((values, pattern), operand(matrix.T), (values * values, pattern), centre)

    def replace_last(self, coordinates: Floats) -> None:
        """Overwrite the last example of a dense design."""
        row = coordinates - self.centre
        self.values[0][-1, :-1] = self.transposed[0][:-1, -1] = row
        self.squares[0][-1, :-1] = row * row

    def minimise(
        self,
        labels: Indices,
        C: float,
        weights: Floats,
        tolerance: float,
        costs: Floats | None = None,
    ) -> None:
        """Optimize `weights`, shaped `(functions, width + 1)`, in place from their current values.

        It stops once the logits are provably within about `tolerance`, or raises `ArithmeticError`.
        `costs` multiply the examples' losses.
        """
        costs = np.ones(len(labels)) if costs is None else costs
        if not _minimise(
            self.values, self.transposed, self.squares, labels, costs, 1 / C, weights, tolerance
        ):
            raise ArithmeticError(
                "logistic regression did not converge; lower C, or use `preprocess: standardize`"
            )


@compiled
def softmax(logits: Floats, probabilities: Floats, log_totals: Floats) -> None:
    """Fill in the softmax and log-sum-exp of each column of `logits`, shaped `(classes,
    points)`."""
    classes, count = logits.shape
    totals = np.zeros(count)
    for point in range(count):
        log_totals[point] = logits[0, point]
    for label in range(1, classes):
        for point in range(count):
            log_totals[point] = max(log_totals[point], logits[label, point])
    for label in range(classes):
        for point in range(count):
            probabilities[label, point] = exp(logits[label, point] - log_totals[point])
            totals[point] += probabilities[label, point]
    for point in range(count):
        log_totals[point] += log(totals[point])
        totals[point] = 1 / totals[point]
    for label in range(classes):
        for point in range(count):
            probabilities[label, point] *= totals[point]


@compiled
def _zero_column_sums(by_example: Floats, labels: Indices, sums: Floats) -> None:
    """Set each example's entry for its own class so that its column sums to 0.

    Computed directly, that entry would cancel to nothing once the class is nearly certain.
    """
    for example in range(len(labels)):
        by_example[labels[example], example] = sums[example] = 0.0
    for label in range(len(by_example)):
        for example in range(len(labels)):
            sums[example] += by_example[label, example]
    for example in range(len(labels)):
        by_example[labels[example], example] = -sums[example]


@compiled
def _objective(
    weights: Floats,
    logits: Floats,
    labels: Indices,
    costs: Floats,
    ridge: float,
    probabilities: Floats,
) -> float:
    """The penalised loss. Fills in `probabilities` on the way."""
    log_totals = np.empty(len(labels))
    softmax(logits, probabilities, log_totals)
    loss = squares = 0.0
    for example in range(len(labels)):
        # The difference cancels where logits are large, and the probability may underflow.
        own = probabilities[labels[example], example]
        fit = log(own) if own > 1e-300 else logits[labels[example], example] - log_totals[example]
        loss -= costs[example] * fit
    for label in range(len(weights)):
        for column in range(weights.shape[1] - 1):
            squares += weights[label, column] * weights[label, column]
    return loss + ridge * squares / 2


@compiled
def _add(target: Floats, factor: float, addend: Floats) -> None:
    flat_target, flat_addend = target.ravel(), addend.ravel()
    for position in range(len(flat_target)):
        flat_target[position] += factor * flat_addend[position]


@compiled
def _inner(left: Floats, right: Floats) -> float:
    flat_left, flat_right = left.ravel(), right.ravel()
    total = 0.0
    for position in range(len(flat_left)):
        total += flat_left[position] * flat_right[position]
    return total


@compiled
def _add_penalty(target: Floats, ridge: float, weights: Floats) -> None:
    for label in range(len(weights)):
        for column in range(weights.shape[1] - 1):
            target[label, column] += ridge * weights[label, column]


@compiled
def _precondition(residual: Floats, scales: Floats, result: Floats, means: Floats) -> None:
    """Scale by the Hessian's diagonal, keeping each coordinate's sum over the classes at 0.

    Moving all classes together changes no probability, and would only slow the search.
    """
    classes, width = residual.shape
    for column in range(width):
        means[0, column] = 0.0
    for label in range(classes if classes > 1 else 0):
        for column in range(width):
            means[0, column] += scales[label, column] * residual[label, column] * means[1, column]
    for label in range(classes):
        for column in range(width):
            result[label, column] = scales[label, column] * (
                residual[label, column] - means[0, column]
            )


@compiled
def _newton_step(
    values: Operand,
    transposed: Operand,
    labels: Indices,
    costs: Floats,
    ridge: float,
    probabilities: Floats,
    gradient: Floats,
    scales: Floats,
    accuracy: float,
) -> Floats:
    """`-Hessian⁻¹ @ gradient`, with a residual of `accuracy` times the gradient."""
    classes, count = probabilities.shape
    shape, fixed = gradient.shape, classes - len(gradient)
    step, direction, scaled, product = (
        np.zeros(shape),
        np.zeros(shape),
        np.empty(shape),
        np.empty(shape),
    )
    logit_steps, curvature_terms, sums = (
        np.zeros((classes, count)),
        np.empty((classes, count)),
        np.empty(count),
    )
    means = np.zeros((2, shape[1]))
    for column in range(shape[1]):
        for label in range(shape[0]):
            means[1, column] += scales[label, column]
        means[1, column] = 1 / means[1, column]
    residual = np.zeros(shape)
    _add(residual, -1.0, gradient)
    last = goal = np.inf
    for iteration in range(_MAX_CG_STEPS):
        _precondition(residual, scales, scaled, means)
        size = _inner(residual, scaled)
        if iteration == 0:
            goal = accuracy * accuracy * size
        if size <= max(goal, 0.0):
            break
        _add(scaled, size / last, direction)
        direction, scaled, last = scaled, direction, size
        multiply(direction, *transposed, logit_steps[fixed:])
        sums.fill(0.0)
        for label in range(classes):
            for example in range(count):
                sums[example] += probabilities[label, example] * logit_steps[label, example]
        for label in range(classes):
            for example in range(count):
                move = logit_steps[label, example] - sums[example]
                curvature_terms[label, example] = (
                    costs[example] * probabilities[label, example] * move
                )
        _zero_column_sums(curvature_terms, labels, sums)
        multiply(curvature_terms[fixed:], *values, product)
        _add_penalty(product, ridge, direction)
        length = size / max(_inner(direction, product), 1e-12 * size)
        _add(step, length, direction)
        _add(residual, -length, product)
    return step


@compiled
def _minimise(
    values: Operand,
    transposed: Operand,
    squares: Operand,
    labels: Indices,
    costs: Floats,
    ridge: float,
    weights: Floats,
    tolerance: float,
) -> bool:
    outputs, width = weights.shape
    classes, count = max(outputs, 2), len(labels)
    logits, logit_steps = np.zeros((classes, count)), np.zeros((classes, count))
    probabilities, errors = np.empty((classes, count)), np.empty((classes, count))
    gradient, scales, sums = np.empty((outputs, width)), np.empty((outputs, width)), np.empty(count)
    fixed = classes - outputs
    # The penalty makes the weights' error at most the gradient over `ridge`.
    logits_per_gradient = np.sqrt(_inner(values[0], values[0]) / count) / ridge

    multiply(weights, *transposed, logits[fixed:])
    objective = _objective(weights, logits, labels, costs, ridge, probabilities)
    if not objective <= 4 * costs.sum() * classes:
        # A start that is confidently wrong has no curvature to steer by.
        weights.fill(0.0)
        logits.fill(0.0)
        objective = _objective(weights, logits, labels, costs, ridge, probabilities)

    change, idle_steps = np.inf, 0
    for _ in range(_MAX_NEWTON_STEPS):
        for label in range(classes):
            for example in range(count):
                errors[label, example] = costs[example] * probabilities[label, example]
        _zero_column_sums(errors, labels, sums)
        multiply(errors[fixed:], *values, gradient)
        _add_penalty(gradient, ridge, weights)
        for label in range(classes):
            for example in range(count):
                error = abs(errors[label, example])
                errors[label, example] = error * abs(1 - error / costs[example])
        multiply(errors[fixed:], *squares, scales)
        error_bound = logits_per_gradient * np.sqrt(_inner(gradient, gradient))
        for label in range(outputs):
            for column in range(width - 1):
                scales[label, column] = 1 / (scales[label, column] + ridge)
            scales[label, -1] = 1 / (scales[label, -1] + 1e-12 * objective + 1e-100)
            error_bound = max(error_bound, abs(gradient[label, -1]) * scales[label, -1])
        if not tolerance < error_bound < np.inf:
            return bool(error_bound <= tolerance)

        # Solve more exactly as the optimum nears, but no more than is needed to finish.
        accuracy = max(min(0.2, 0.1 * change), 0.5 * tolerance / error_bound, 1e-4)
        step = _newton_step(
            values, transposed, labels, costs, ridge, probabilities, gradient, scales, accuracy
        )
        multiply(step, *transposed, logit_steps[fixed:])
        change = 0.0
        for move in logit_steps.ravel():
            change = max(change, abs(move))
        slope, allowed = _inner(gradient, step), objective + _ROUNDING * (objective + count)
        if not np.isfinite(slope + change):
            return False
        length, taken = 1.0, 0.0
        while True:
            _add(weights, length - taken, step)
            _add(logits, length - taken, logit_steps)
            objective = _objective(weights, logits, labels, costs, ridge, probabilities)
            if objective <= allowed + 0.1 * length * slope or length * change <= _SAFE_CHANGE:
                break
            length, taken = length / 2, length
        # On unscaled features, rounding keeps the gradient from ever proving the tolerance.
        is_still = change <= _NEGLIGIBLE_CHANGE
        idle_steps = idle_steps + 1 if is_still or -slope <= 100 * _ROUNDING * objective else 0
        if idle_steps >= (3 if is_still else 20):
            return True
    return False
