"""Matrix products inside numba loops, for a left side with only a few rows.

BLAS first copies both sides into its own layout, which for such shapes takes longer than the
multiplications. Here a tile of the result stays in vector registers instead. The right side may be
sparse, as SciPy cannot be called from numba. `benchmarks/numerics.py` measures the gain.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from askwell.numerics.arrays import Floats, Matrix, is_sparse
from askwell.numerics.compiled import compiled
from askwell.numerics.sparse_rows import row_lists

Pattern: TypeAlias = tuple[NDArray[np.uint64], NDArray[np.uint32]] | None
"""A sparse matrix's column starts and row numbers. Its values are then one long row."""
Operand: TypeAlias = tuple[Floats, Pattern]

_TILE_ROWS = 5
_TILE_COLUMNS = 16 if binding.get_host_cpu_features().get("avx512f") else 8
MAX_TILED_VALUES = 2**22
"""A right side larger than this does not fit the CPU cache, and BLAS is faster."""


def operand(matrix: Matrix) -> Operand:
    """Convert a dense or sparse matrix to the `right` and `pattern` arguments of `multiply`."""
    if not is_sparse(matrix):
        return np.ascontiguousarray(matrix), None
    starts, positions, values = row_lists(matrix.T.tocsr())
    return values[None], (starts, positions)


@compiled
def multiply(left: Floats, right: Floats, pattern: Pattern, result: Floats) -> None:
    """`result[:] = left @ right`, for C-ordered arrays."""
    rows, columns = result.shape
    if pattern is not None:
        starts, positions = pattern
        for row in range(0, rows, 4):
            # Four rows share each look at the pattern. Past the end, the last row is repeated.
            second, third, fourth = (
                min(row + 1, rows - 1),
                min(row + 2, rows - 1),
                min(row + 3, rows - 1),
            )
            for column in range(columns):
                one = two = three = four = 0.0
                for entry in range(starts[column], starts[column + 1]):
                    value, position = right[0, entry], positions[entry]
                    one += value * left[row, position]
                    two += value * left[second, position]
                    three += value * left[third, position]
                    four += value * left[fourth, position]
                result[row, column], result[second, column] = one, two
                result[third, column], result[fourth, column] = three, four
    elif rows == 1 or columns < _TILE_COLUMNS or right.size > MAX_TILED_VALUES:
        np.dot(left, right, result)
    else:
        for column in range(0, columns, _TILE_COLUMNS):
            for row in range(0, rows, _TILE_ROWS):
                _tile(left, right, result, row, min(column, columns - _TILE_COLUMNS))


@intrinsic  # type: ignore[untyped-decorator]
def _tile(typing_context: Any, left: Any, right: Any, result: Any, row: Any, column: Any) -> Any:
    """The tile of the product that starts at `row` and `column`, less any rows past the end."""
    if any(array.layout != "C" for array in (left, right, result)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, result = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments[:3], strict=True)
        )
        first_row, column = arguments[3:]
        vector, lane = ir.VectorType(ir.DoubleType(), _TILE_COLUMNS), ir.IntType(32)

        def address(array: Any, row: Any, column: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            return builder.gep(array.data, [builder.add(builder.mul(row, width), column)])

        def strip(array: Any, row: Any) -> Any:
            return builder.bitcast(address(array, row, column), vector.as_pointer())

        row_count, inner_count = cgutils.unpack_tuple(builder, left.shape)
        wanted = [builder.add(first_row, first_row.type(offset)) for offset in range(_TILE_ROWS)]
        rows = [
            builder.select(builder.icmp_signed("<", row, row_count), row, first_row)
            for row in wanted
        ]
        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, inner_count) as loop:
            values = builder.load(strip(right, loop.index), align=8)
            for row, total in zip(rows, totals, strict=True):
                factor = builder.load(address(left, row, loop.index))
                first = builder.insert_element(vector(ir.Undefined), factor, lane(0))
                factors = builder.shuffle_vector(
                    first, first, ir.VectorType(lane, _TILE_COLUMNS)(None)
                )
                builder.store(
                    builder.fadd(builder.load(total), builder.fmul(factors, values)), total
                )
        for row, total in zip(rows, totals, strict=True):
            builder.store(builder.load(total), strip(result, row), align=8)

    return numba.void(left, right, result, numba.intp, numba.intp), generate
