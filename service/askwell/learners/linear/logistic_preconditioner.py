"""Preconditioners for the conjugate gradients of `logistic_newton`.

Each inverts a part of the Hessian: its diagonal or, for few columns, each class's whole block
`ridge + Xᵀ·diag(curvatures)·X`. Blocks take a third of the iterations, and are carried from round
to round. Neither changes the solution.
"""

import numpy as np

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled_helper
from askwell.numerics.simd import LANES, lane_max, lane_sum, packed, splat
from askwell.numerics.small_products import multiply
from askwell.numerics.symmetric import (
    add_outer_product,
    invert_in_place,
    multiply_triangle,
    store_triangle,
)

_JITTER = 1e-10
"""Added to a block's diagonal, as a share of it, so that rounding leaves the inverse definite."""
_NOTABLE_DRIFT = 0.15
"""An example gets a rank-one update once it would move an eigenvalue by about this share."""
_MAX_UPDATE_RATIO = 1e5
"""An update that scales an eigenvalue by more than this, up or down, would lose too many digits."""


@compiled_helper
def invert_diagonal(scales: Floats, ridges: Floats) -> None:
    """Add the penalty to the loss's second derivatives, and overwrite them with their inverses."""
    diagonal, penalties = packed(scales), packed(ridges)
    for label in range(len(diagonal)):
        for at in range(len(penalties)):
            diagonal[label, at] = 1 / (diagonal[label, at] + penalties[at])


@compiled_helper
def apply_diagonal(scales: Floats, residual: Floats, result: Floats) -> None:
    """`result = scales * residual`, but with each column's sum over several classes kept at 0.

    Moving all classes together changes no probability, and would only slow the search.
    """
    inverses, given, scaled = packed(scales), packed(residual), packed(result)
    for at in range(given.shape[1]):
        mean = splat(0.0)
        if len(given) > 1:
            total = splat(0.0)
            for label in range(len(given)):
                mean += inverses[label, at] * given[label, at]
                total += inverses[label, at]
            mean = mean / total
        for label in range(len(given)):
            scaled[label, at] = inverses[label, at] * (given[label, at] - mean)


@compiled_helper
def apply_blocks(inverses: Floats, residual: Floats, result: Floats, room: Floats) -> None:
    """As `apply_diagonal`, with a symmetric matrix's triangle for each class."""
    classes, scaled = len(inverses), packed(result)
    for label in range(classes):
        multiply_triangle(inverses[label], residual[label], result[label], room[0])
    for at in range(scaled.shape[1] if classes > 1 else 0):
        total = splat(0.0)
        for label in range(classes):
            total += scaled[label, at]
        for label in range(classes):
            scaled[label, at] -= total * (1 / classes)


@compiled_helper
def update_block(
    inverse: Floats,
    assumed: Floats,
    curvatures: Floats,
    floor: float,
    values: Floats,
    room: Floats,
) -> float:
    """Bring a block's `inverse` nearer the `curvatures`, from those that it has `assumed`.

    An example's drift is the change in its curvature, over that curvature plus `floor`. Those that
    have drifted far are updated by Sherman and Morrison's formula, unless they are many. Returns
    the total drift left, or infinity if the block must be inverted anew.
    """
    now, before = packed(curvatures), packed(assumed)
    drifts, notable = splat(0.0), splat(0.0)
    for at in range(len(now)):
        drift = abs(now[at] - before[at]) / (max(now[at], before[at]) + floor)
        drifts += drift
        notable += min(max(drift * (1 / _NOTABLE_DRIFT) - 0.5, 0.0), 1.0)
    left: float = lane_sum(drifts)
    moved = packed(room[0])
    if lane_sum(notable) > len(room) / 2:
        return left
    for at in range(len(now)):
        allowed = _NOTABLE_DRIFT * (max(now[at], before[at]) + floor)
        if not lane_max(abs(now[at] - before[at]) - allowed) > 0:
            continue
        for example in range(at * LANES, (at + 1) * LANES):
            change = curvatures[example] - assumed[example]
            share = abs(change) / (max(curvatures[example], assumed[example]) + floor)
            if share <= _NOTABLE_DRIFT:
                continue
            multiply_triangle(inverse, values[example], room[0], room[1])
            point, leverage = packed(values[example]), splat(0.0)
            for column in range(len(point)):
                leverage += point[column] * moved[column]
            ratio = 1 + change * lane_sum(leverage)
            if not 1 / _MAX_UPDATE_RATIO < ratio < _MAX_UPDATE_RATIO:
                return np.inf
            add_outer_product(inverse, -change / ratio, room[0])
            assumed[example] = curvatures[example]
            left -= share
    return left


@compiled_helper
def invert_block(
    inverse: Floats,
    assumed: Floats,
    curvatures: Floats,
    ridges: Floats,
    values: Floats,
    transposed: Floats,
    weighted: Floats,
    room: Floats,
) -> None:
    """Make a block and its `inverse`. `weighted` is room too, shaped as `values`."""
    examples, products = packed(values), packed(weighted)
    for example in range(len(values)):
        assumed[example] = curvature = curvatures[example]
        for at in range(examples.shape[1]):
            products[example, at] = curvature * examples[example, at]
    multiply(transposed, weighted, None, room)
    for row in range(len(room)):
        room[row, row] += ridges[row] + _JITTER * room[row, row] + 1e-100
    invert_in_place(room, weighted[0])
    store_triangle(room, inverse)
