"""Vectorisable `exp`, `log` and softmax for use inside numba loops.

A loop that calls the C library's `exp` or `log` handles one value at a time. These have no branch
and no call, so the loop around them vectorises. They also take a `Vector`, and are accurate to
about 5e-16.
`benchmarks/numerics.py` measures the gain.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled, compiled_inline
from askwell.numerics.simd import VECTOR, Vector, Vectors, splat

_LN2_HIGH, _LN2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
_LOG2_E = 1.4426950408889634
_ROUNDER = 1.5 * 2.0**52
"""Adding this rounds to a whole number, which then stands in the sum's lowest bits."""
_ROOT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


def _economized(series: Floats, domain: tuple[float, float], degree: int) -> tuple[float, ...]:
    """A polynomial, highest power first, that is nearly the best for `series` over `domain`."""
    cut = Polynomial(series).convert(domain, Chebyshev).cutdeg(degree)
    return tuple(cut.convert(kind=Polynomial).coef[::-1].tolist())


_EXP_SERIES = tuple((1 / np.cumprod([1.0, *range(1, 13)])[::-1]).tolist())
# `log(x) = r·Σ 2·r²ⁿ / (2n + 1)`, where `r = (x - 1) / (x + 1)`.
_ATANH_SERIES, _SQUARED_RATIOS = 2 / np.arange(1.0, 40, 2), (0.0, 0.02944)
_LOG_SERIES = _economized(_ATANH_SERIES, _SQUARED_RATIOS, 6)
SCALED_LOG_UNIT = (_LN2_HIGH + _LN2_LOW) / 2**52
_SCALED_LOG_SERIES = _economized(_ATANH_SERIES / SCALED_LOG_UNIT, _SQUARED_RATIOS, 5)

# Steps that have flags of their own are spared the caller's reordering, which would cancel the
# rounding in `exp`.
_IN_ORDER = ("contract",)


def _elementwise(emit: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """From an emitter of LLVM code, make a function of a float or a `Vector` for compiled code."""

    def typer(typing_context: Any, value: Any) -> Any:
        kind = VECTOR if value == VECTOR else numba.float64
        return kind(kind), lambda context, builder, signature, values: emit(builder, *values)

    return cast(Callable[[Any], Any], intrinsic(typer))


def _integer_type(floats: Any) -> Any:
    integer = ir.IntType(64)
    return ir.VectorType(integer, floats.count) if isinstance(floats, ir.VectorType) else integer


def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    """LLVM code for `left * right + addend`, which is never reordered."""
    return builder.fadd(builder.fmul(left, right, flags=_IN_ORDER), addend, flags=_IN_ORDER)


def _polynomial(builder: Any, coefficients: tuple[float, ...], at: Any) -> Any:
    """Horner's rule, highest power first."""
    total = at.type(coefficients[0])
    for coefficient in coefficients[1:]:
        total = multiply_add(builder, total, at, at.type(coefficient))
    return total


@_elementwise
def exp(builder: Any, value: Any) -> Any:
    """`e**value` up to 709, and exactly 0 below -708."""
    floats, integers = value.type, _integer_type(value.type)
    bounded = builder.select(builder.fcmp_ordered(">", value, floats(709.0)), floats(709.0), value)
    rounded = multiply_add(builder, bounded, floats(_LOG2_E), floats(_ROUNDER))
    twos = builder.fsub(rounded, floats(_ROUNDER), flags=_IN_ORDER)
    rest = multiply_add(builder, twos, floats(-_LN2_HIGH), bounded)
    rest = multiply_add(builder, twos, floats(-_LN2_LOW), rest)
    exponent = builder.add(builder.bitcast(rounded, integers), integers(1023))
    power = builder.bitcast(builder.shl(exponent, integers(52)), floats)
    # The odd and the even terms are summed apart, so that each step waits for half as many.
    square = builder.fmul(rest, rest, flags=_IN_ORDER)
    even, odd = (_polynomial(builder, _EXP_SERIES[first:-1:2], square) for first in (0, 1))
    series = multiply_add(builder, multiply_add(builder, even, rest, odd), rest, floats(1.0))
    result = builder.fmul(series, power, flags=_IN_ORDER)
    return builder.select(builder.fcmp_ordered("<", value, floats(-708.0)), floats(0.0), result)


def _log_parts(builder: Any, value: Any, series: tuple[float, ...]) -> tuple[Any, Any, Any]:
    """For `value = 2**k · x` with `x` near 1: `k·2**52`, `r = (x - 1) / (x + 1)`, `series(r²)`."""
    floats, integers = value.type, _integer_type(value.type)
    bits = builder.bitcast(value, integers)
    exponent = builder.and_(builder.sub(bits, integers(_ROOT_HALF_BITS)), integers(-(2**52)))
    near_one = builder.bitcast(builder.sub(bits, exponent), floats)
    below = builder.fsub(near_one, floats(1.0), flags=_IN_ORDER)
    above = builder.fadd(near_one, floats(1.0), flags=_IN_ORDER)
    ratio = builder.fdiv(below, above, flags=_IN_ORDER)
    square = builder.fmul(ratio, ratio, flags=_IN_ORDER)
    return builder.sitofp(exponent, floats), ratio, _polynomial(builder, series, square)


@_elementwise
def log(builder: Any, value: Any) -> Any:
    """The natural logarithm of a finite number of at least 2.3e-308. For 0 it gives -709.09."""
    exponent, ratio, series = _log_parts(builder, value, _LOG_SERIES)
    whole = builder.fmul(exponent, value.type(SCALED_LOG_UNIT), flags=_IN_ORDER)
    return multiply_add(builder, ratio, series, whole)


@_elementwise
def scaled_log(builder: Any, value: Any) -> Any:
    """`log(value) / SCALED_LOG_UNIT` in fewer steps, for long sums. The log is within 2e-14."""
    exponent, ratio, series = _log_parts(builder, value, _SCALED_LOG_SERIES)
    return multiply_add(builder, ratio, series, exponent)


@compiled_inline
def softmax_at(logits: Vectors, probabilities: Vectors, at: int) -> tuple[Vector, Vector]:
    """Fill in the softmax of column `at` of `packed` logits, shaped `(classes, points)`.

    Returns the largest logit, and the sum of `exp(logit - largest)`.
    """
    largest, total = logits[0, at], splat(0.0)
    for label in range(1, len(logits)):
        largest = max(largest, logits[label, at])
    for label in range(len(logits)):
        probabilities[label, at] = odds = exp(logits[label, at] - largest)
        total += odds
    inverse = 1 / total
    for label in range(len(logits)):
        probabilities[label, at] *= inverse
    return largest, total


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
