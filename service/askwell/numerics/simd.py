"""Explicit SIMD for numba: a `Vector` of eight floats, and arrays viewed as arrays of those.

numba vectorises a loop only when it is innermost and long, and surrounds it with overlap checks and
a scalar remainder. Loops over `packed` arrays have neither, keep their sums in registers, and
compile faster. A `Vector` takes `+ - * /`, `abs`, `min` and `max`, with another or with a float.
"""

import operator
from collections.abc import Callable
from math import prod
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from askwell.numerics.arrays import Floats

LANES = 8
"""How many floats a `Vector` holds: one cache line."""

Vector: TypeAlias = Any
Vectors: TypeAlias = Any
"""An array that `packed` has viewed. Both exist in compiled code only."""

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LANE = ir.IntType(32)


class _VectorType(types.Type):
    pass


VECTOR = _VectorType("Vector")
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR)
)


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to a `multiple`."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start at a cache line, so that no `Vector` of them straddles two."""
    size = prod(shape)
    room = np.zeros(size + LANES)
    start = -(room.ctypes.data // room.itemsize) % LANES
    return room[start : start + size].reshape(shape)


def repeated(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """LLVM code for a vector with the scalar `value` in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, lanes)(None))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == VECTOR:
        return value
    return repeated(builder, context.cast(builder, value, kind, numba.float64))


@intrinsic  # type: ignore[untyped-decorator]
def packed(typing_context: Any, array: Any) -> Any:
    """View a C-ordered array as `Vector`s along its last axis.

    That must be a multiple of `LANES` long, but for one dimension, where a remainder is left out.
    """
    if array.layout != "C" or array.dtype != numba.float64:
        return None
    viewed = types.Array(VECTOR, array.ndim, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not context.enable_nrt:
            # A kernel's loops are as they should be. Unrolling and inlining them gains nothing,
            # and doubles the time to compile.
            builder.function.attributes.add("optsize")
            builder.function.attributes.add("noinline")
        source = context.make_array(array)(context, builder, arguments[0])
        view = context.make_array(viewed)(context, builder)
        *shape, length = cgutils.unpack_tuple(builder, source.shape)
        *strides, _ = cgutils.unpack_tuple(builder, source.strides)
        size = length.type(8 * LANES)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=[*shape, builder.udiv(length, length.type(LANES))],
            strides=[*strides, size],
            itemsize=size,
            meminfo=source.meminfo,
        )
        if context.enable_nrt:
            context.nrt.incref(builder, viewed, view._getvalue())
        return view._getvalue()

    return viewed(array), generate


@intrinsic  # type: ignore[untyped-decorator]
def splat(typing_context: Any, value: Any) -> Any:
    """The `Vector` with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, value, arguments[0])

    return VECTOR(value), generate


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def reduce(typing_context: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = arguments[0]
            for distance in (4, 2, 1):
                partners = ir.VectorType(_LANE, LANES)([lane ^ distance for lane in range(LANES)])
                value = combine(builder, value, builder.shuffle_vector(value, value, partners))
            return builder.extract_element(value, _LANE(0))

        return numba.float64(VECTOR), generate

    return intrinsic(reduce)


lane_sum = _across_lanes(_add)
lane_max = _across_lanes(_larger)


def _define(functions: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    """Let numba apply `functions` to two operands, of which one or both are `Vector`s."""

    def typer(left: Any, right: Any) -> Any:
        return VECTOR if VECTOR in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(signature.args, arguments, strict=True)
        return emit(builder, *(_as_vector(context, builder, *operand) for operand in operands))

    for function in functions:
        type_callable(function)(lambda context: typer)
        for kinds in ((VECTOR, VECTOR), (VECTOR, types.Number), (types.Number, VECTOR)):
            lower_builtin(function, *kinds)(lower)


_define((operator.add, operator.iadd), _add)
_define((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define((operator.mul, operator.imul), ir.IRBuilder.fmul)
_define((operator.truediv,), ir.IRBuilder.fdiv)
_define((max,), _larger)
_define((min,), _smaller)
type_callable(abs)(lambda context: lambda value: VECTOR if value == VECTOR else None)
lower_builtin(abs, VECTOR)(
    lambda context, builder, signature, given: _larger(builder, given[0], builder.fneg(given[0]))
)
