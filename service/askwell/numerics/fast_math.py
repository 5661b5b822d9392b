"""Vectorisable `exp`, `log` and softmax for use inside numba loops.

A loop that calls the C library's `exp` or `log` handles one value at a time. These have no branch
and no call, so the loop around them vectorises. Both are accurate to about 4e-16.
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
_EXP_SERIES = tuple((1 / np.cumprod([1.0, *range(1, 13)])[::-1]).tolist())
# Economized for the squared ratios that `log` meets, seven terms of the tail do the work of ten.
_ATANH_TAIL = Polynomial(2 / np.arange(3.0, 40, 2)).convert([0, 0.0295], Chebyshev).cutdeg(6)
_ATANH_SERIES = (*_ATANH_TAIL.convert(kind=Polynomial).coef[::-1].tolist(), 2.0)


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


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_IN_ORDER), addend, flags=_IN_ORDER)


def _polynomial(builder: Any, coefficients: tuple[float, ...], at: Any) -> Any:
    """Highest power first. Estrin's scheme pairs the terms, so that few steps wait for another.

    The constant is added last, which keeps the result as accurate as Horner's rule.
    """
    constant, *terms = (at.type(coefficient) for coefficient in reversed(coefficients))
    power = at
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        unpaired = terms[len(terms) // 2 * 2 :]
        terms = [_multiply_add(builder, high, power, low) for low, high in pairs] + unpaired
        power = builder.fmul(power, power, flags=_IN_ORDER)
    return _multiply_add(builder, terms[0], at, constant)


@_elementwise
def exp(builder: Any, value: Any) -> Any:
    """`e**value` up to 709, and exactly 0 below -708."""
    floats, integers = value.type, _integer_type(value.type)
    bounded = builder.select(builder.fcmp_ordered(">", value, floats(709.0)), floats(709.0), value)
    rounded = _multiply_add(builder, bounded, floats(_LOG2_E), floats(_ROUNDER))
    twos = builder.fsub(rounded, floats(_ROUNDER), flags=_IN_ORDER)
    rest = _multiply_add(builder, twos, floats(-_LN2_HIGH), bounded)
    rest = _multiply_add(builder, twos, floats(-_LN2_LOW), rest)
    exponent = builder.add(builder.bitcast(rounded, integers), integers(1023))
    power = builder.bitcast(builder.shl(exponent, integers(52)), floats)
    result = builder.fmul(_polynomial(builder, _EXP_SERIES, rest), power, flags=_IN_ORDER)
    return builder.select(builder.fcmp_ordered("<", value, floats(-708.0)), floats(0.0), result)


@_elementwise
def log(builder: Any, value: Any) -> Any:
    """The natural logarithm of a finite number of at least 2.3e-308. For 0 it gives -709.09."""
    floats, integers = value.type, _integer_type(value.type)
    bits = builder.bitcast(value, integers)
    twos = builder.ashr(builder.sub(bits, integers(_ROOT_HALF_BITS)), integers(52))
    near_one = builder.bitcast(builder.sub(bits, builder.shl(twos, integers(52))), floats)
    below = builder.fsub(near_one, floats(1.0), flags=_IN_ORDER)
    above = builder.fadd(near_one, floats(1.0), flags=_IN_ORDER)
    ratio = builder.fdiv(below, above, flags=_IN_ORDER)
    series = _polynomial(builder, _ATANH_SERIES, builder.fmul(ratio, ratio, flags=_IN_ORDER))
    whole = builder.fmul(
        builder.sitofp(twos, floats), floats(_LN2_HIGH + _LN2_LOW), flags=_IN_ORDER
    )
    return _multiply_add(builder, ratio, series, whole)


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
