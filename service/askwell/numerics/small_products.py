"""Matrix products inside numba loops, for a left side with only a few rows.

BLAS first copies both sides into its own layout, which for such shapes takes longer than the
multiplications. Here a tile of the result stays in vector registers instead. The right side may be
sparse, as SciPy cannot be called from numba. `benchmarks/numerics.py` measures the gain.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Matrix, is_sparse
from askwell.numerics.compiled import compiled, compiled_helper, compiled_kernel
from askwell.numerics.simd import LANES, packed, repeated, splat
from askwell.numerics.sparse_rows import row_lists

_Starts: TypeAlias = NDArray[np.uint64]
_Positions: TypeAlias = NDArray[np.uint32]
Pattern: TypeAlias = tuple[_Starts, _Positions] | None
"""A sparse matrix's column starts and row numbers. Its values are then one long row."""
Operand: TypeAlias = tuple[Floats, Pattern]

# A tile's sums must fit the vector registers, and be enough to keep the multipliers busy.
_HAS_AVX512 = binding.get_host_cpu_features().get("avx512f")
TILE_ROWS, TILE_COLUMNS = 5, 16 if _HAS_AVX512 else 8
_NARROW_TILE_ROWS = 10 if _HAS_AVX512 else 5
_MAX_ONE_ROW_VALUES = 2**16
MAX_TILED_VALUES = 2**22
"""A right side larger than this does not fit the CPU cache, and BLAS is faster."""


def operand(matrix: Matrix) -> Operand:
    """Convert a dense or sparse matrix to the `right` and `pattern` arguments of `multiply`."""
    if not is_sparse(matrix):
        return np.ascontiguousarray(matrix), None
    starts, positions, values = row_lists(matrix.T.tocsr())
    return values[None], (starts, positions)


@compiled_kernel
def multiply(left: Floats, right: Floats, pattern: Pattern, result: Floats) -> None:
    """`result[:] = left @ right`, for C-ordered arrays.

    If `right` has at least `LANES` columns, `left` may end in padding, which is skipped.
    """
    rows, columns = result.shape
    most_tiled = MAX_TILED_VALUES if rows > 1 else _MAX_ONE_ROW_VALUES
    if pattern is not None:
        starts, positions = pattern
        if rows > 2:
            _multiply_sparse(left, right[0], starts, positions, result)
            return
        for row in range(rows):
            for column in range(columns):
                total = 0.0
                for entry in range(starts[column], starts[column + 1]):
                    total += right[0, entry] * left[row, positions[entry]]
                result[row, column] = total
    elif left.shape[1] == len(right) and (columns < LANES or right.size > most_tiled):
        _multiply_by_blas(left, right, result)
    else:
        multiply_tiled(left, right, result)


@compiled
def _multiply_sparse(
    left: Floats, values: Floats, starts: _Starts, positions: _Positions, result: Floats
) -> None:
    """`LANES` rows at a time are interleaved, so that each stored value meets them all at once."""
    room = np.zeros((left.shape[1] + 2) * LANES)
    room = room[-(np.int64(room.ctypes.data) // 8) % LANES :]
    vectors = packed(room)
    for first in range(0, len(left), LANES):
        some = left[first : first + LANES]
        for position in range(left.shape[1]):
            for lane in range(len(some)):
                room[np.uint64(position * LANES + lane)] = some[lane, position]
        sums = room[left.shape[1] * LANES :]
        for column in range(result.shape[1]):
            totals = splat(0.0)
            for entry in range(starts[column], starts[column + 1]):
                totals += values[entry] * vectors[positions[entry]]
            packed(sums)[0] = totals
            for lane in range(len(some)):
                result[first + lane, column] = sums[lane]


@compiled
def _multiply_by_blas(left: Floats, right: Floats, result: Floats) -> None:
    np.dot(left, right, result)


@compiled_helper
def multiply_tiled(left: Floats, right: Floats, result: Floats) -> None:
    """`multiply` for a dense `right` that fits the CPU cache and has at least `LANES` columns."""
    rows, columns = result.shape
    if rows == 1:
        multiply_row(left[0], right, result[0])
        return
    column = 0
    while column + TILE_COLUMNS <= columns:
        for row in range(0, rows, TILE_ROWS):
            _tile(left, right, result, row, column)
        column += TILE_COLUMNS
    for start in range(column, columns, LANES):
        for row in range(0, rows, _NARROW_TILE_ROWS):
            _narrow_tile(left, right, result, row, min(start, columns - LANES))


@compiled_helper
def multiply_row(left: Floats, right: Floats, result: Floats) -> None:
    """`result[:] = left @ right` for a single row, reading `right` in order."""
    totals, last = packed(result), len(right) - 1
    rest = range(len(totals) * LANES, len(result))
    for at in range(len(totals)):
        totals[at] = splat(0.0)
    for row in range(0, len(right), 4):
        # Four rows share each visit to the totals. Past the end, the last is repeated with 0.
        a, one = left[row], packed(right[row])
        b, two = left[min(row + 1, last)] * (row + 1 <= last), packed(right[min(row + 1, last)])
        c, three = left[min(row + 2, last)] * (row + 2 <= last), packed(right[min(row + 2, last)])
        d, four = left[min(row + 3, last)] * (row + 3 <= last), packed(right[min(row + 3, last)])
        for at in range(len(totals)):
            totals[at] += a * one[at] + b * two[at] + c * three[at] + d * four[at]
    for column in rest:
        total = 0.0
        for row in range(len(right)):
            total += left[row] * right[row, column]
        result[column] = total


def tile_function(height: int, width: int, add_term: Callable[..., Any]) -> Any:
    """Make `tile(left, right, result, row, column)` for compiled code. It fills in a tile of a
    matrix product that starts there, less any rows past the end, with its sums in registers.

    `add_term(builder, total, left, right)` emits the code for one term. Terms are added in order.
    """

    def typer(
        typing_context: Any, left: Any, right: Any, result: Any, row: Any, column: Any
    ) -> Any:
        if any(array.layout != "C" for array in (left, right, result)):
            return None
        return numba.void(left, right, result, numba.intp, numba.intp), generate

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, result = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments[:3], strict=True)
        )
        first_row, column = arguments[3:]
        vector = ir.VectorType(ir.DoubleType(), width)

        def address(array: Any, row: Any, column: Any) -> Any:
            stride = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, stride), column)])

        def strip(array: Any, row: Any) -> Any:
            return builder.bitcast(address(array, row, column), vector.as_pointer())

        row_count, inner_count = (builder.extract_value(one.shape, 0) for one in (left, right))
        wanted = [builder.add(first_row, first_row.type(offset)) for offset in range(height)]
        rows = [
            builder.select(builder.icmp_signed("<", row, row_count), row, first_row)
            for row in wanted
        ]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, inner_count) as loop:
            values = builder.load(strip(right, loop.index), align=8)
            for row, total in zip(rows, totals, strict=True):
                factors = repeated(builder, builder.load(address(left, row, loop.index)), width)
                builder.store(add_term(builder, builder.load(total), factors, values), total)
        for row, total in zip(rows, totals, strict=True):
            builder.store(builder.load(total), strip(result, row), align=8)

    return intrinsic(typer)


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right))


_tile = tile_function(TILE_ROWS, TILE_COLUMNS, _add_product)
_narrow_tile = tile_function(_NARROW_TILE_ROWS, LANES, _add_product)
