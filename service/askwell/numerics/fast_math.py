"""Vectorisable `exp`, `log` and softmax for use inside numba loops.

A loop that calls the C library's `exp` or `log` handles one value at a time. These have no branch
and no call, so the loop around them vectorises. Both are accurate to about 4e-16.
`benchmarks/numerics.py` measures the gain.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled, compiled_with

LANES = 8
"""How many values `add_lanes` handles: one cache line."""

_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_LOG2_E = 1.4426950408889634
_ROUNDER = 1.5 * 2.0**52
"""Adding this rounds to a whole number, which then stands in the sum's lowest bits."""
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / np.cumprod([1.0, *range(1, 13)])[::-1])
# Economized for the squared ratios that `log` meets, seven terms of the tail do the work of ten.
_ATANH_TAIL = Polynomial(2 / np.arange(3.0, 40, 2)).convert([0, 0.0295], Chebyshev).cutdeg(6)
_ATANH_SERIES = (*_ATANH_TAIL.convert(kind=Polynomial).coef[::-1], 2.0)


def _inlined(function: Callable[[float], float]) -> Callable[[float], float]:
    # Not `compiled`, whose reordering of sums would cancel the rounding steps below.
    return compiled_with(function, forceinline=True, fastmath={"contract"})


@intrinsic  # type: ignore[untyped-decorator]
def _polynomial(typing_context: Any, coefficients: Any, at: Any) -> Any:
    """Horner's rule, highest power first, written out: an inner loop would stop vectorising."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = builder.extract_value(arguments[0], 0)
        for position in range(1, len(coefficients)):
            term = builder.extract_value(arguments[0], position)
            total = builder.fadd(builder.fmul(total, arguments[1]), term)
        return total

    return numba.float64(coefficients, numba.float64), generate


@_inlined
def exp(value: float) -> float:
    """`e**value` up to 709, and exactly 0 below -708."""
    bounded = 709.0 if value > 709.0 else value
    rounded = bounded * _LOG2_E + _ROUNDER
    twos = rounded - _ROUNDER
    rest = bounded - twos * _LN2_HIGH - twos * _LN2_LOW
    power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    result: float = _polynomial(_EXP_SERIES, rest) * power
    return 0.0 if value < -708.0 else result


@_inlined
def log(value: float) -> float:
    """The natural logarithm of a finite number of at least 2.3e-308. For 0 it gives -709.09."""
    bits = np.float64(value).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    series = _polynomial(_ATANH_SERIES, ratio * ratio)
    result: float = twos * (_LN2_HIGH + _LN2_LOW) + ratio * series
    return result


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(typing_context: Any, totals: Any, row: Any, factor: Any, weights: Any) -> Any:
    """`totals[row] += factor * weights` for rows of `LANES` values, as one vector operation.

    numba leaves a loop this short scalar.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(32)

        def vectors(position: int) -> Any:
            array = context.make_array(signature.args[position])
            data = array(context, builder, arguments[position]).data
            return builder.bitcast(data, vector.as_pointer())

        place = builder.gep(vectors(0), [arguments[1]])
        first = builder.insert_element(vector(ir.Undefined), arguments[2], index(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))
        product = builder.fmul(factors, builder.load(vectors(3), align=8))
        builder.store(builder.fadd(builder.load(place, align=8), product), place, align=8)

    return numba.void(totals, numba.int64, numba.float64, weights), generate


def empty_lanes(rows: int) -> Floats:
    """An uninitialized `(rows, LANES)` array for `add_lanes`, aligned to cache lines."""
    room = np.empty((rows + 1) * LANES)
    start = -(room.ctypes.data // room.itemsize) % LANES
    return room[start : start + rows * LANES].reshape(rows, LANES)


@compiled
def softmax_in_place(values: Floats) -> None:
    """Overwrite each row of logits, in a C-ordered `(rows, classes)` array, with its softmax."""
    rows, columns = values.shape
    for row in range(rows):
        best = -np.inf
        for column in range(columns):
            best = max(best, values[row, column])
        for column in range(columns):
            values[row, column] -= best
    flat = values.reshape(-1)
    for at in range(len(flat)):
        flat[at] = exp(flat[at])
    for row in range(rows):
        total = 0.0
        for column in range(columns):
            total += values[row, column]
        for column in range(columns):
            values[row, column] /= total
