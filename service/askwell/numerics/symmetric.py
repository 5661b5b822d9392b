"""Small symmetric matrices, stored as their lower triangle, for use inside numba loops.

Multiplying a vector by many of them is bound by memory, so half the values take half the time.
Rows are stored in groups of four: for each `Vector` of columns up to the diagonal's, the four rows'
parts follow one another. Vectors that meet such a matrix are padded to whole `Vector`s.
"""

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled_helper
from askwell.numerics.simd import LANES, lane_sum, packed, splat


def triangle_size(rows: int) -> int:
    """How many values are stored for a matrix with this many rows."""
    return sum(4 * LANES * (first // LANES + 1) for first in range(0, rows, 4))


@compiled_helper
def store_triangle(matrix: Floats, triangle: Floats) -> None:
    """Store a `matrix` whose columns are padded to whole `Vector`s."""
    rows, stored, at = packed(matrix), packed(triangle), 0
    for first in range(0, len(rows), 4):
        for column in range(first // LANES + 1):
            for row in range(first, first + 4):
                stored[at] = rows[row, column] if row < len(rows) else splat(0.0)
                at += 1


@compiled_helper
def multiply_triangle(triangle: Floats, vector: Floats, result: Floats, room: Floats) -> None:
    """`result[:] = matrix @ vector`. `room` is as long as `vector`."""
    stored, given, totals, mirrored = packed(triangle), packed(vector), packed(result), packed(room)
    for column in range(len(totals)):
        totals[column] = mirrored[column] = splat(0.0)
    first = at = 0
    while at < len(stored):
        a, b, c, d = vector[first], vector[first + 1], vector[first + 2], vector[first + 3]
        sum_a = sum_b = sum_c = sum_d = splat(0.0)
        for column in range(first // LANES + 1):
            one, two, three, four = stored[at], stored[at + 1], stored[at + 2], stored[at + 3]
            totals[column] += a * one + b * two + c * three + d * four
            if column < first // LANES:
                part = given[column]
                sum_a, sum_b = sum_a + one * part, sum_b + two * part
                sum_c, sum_d = sum_c + three * part, sum_d + four * part
            at += 4
        room[first], room[first + 1] = lane_sum(sum_a), lane_sum(sum_b)
        room[first + 2], room[first + 3] = lane_sum(sum_c), lane_sum(sum_d)
        first += 4
    for column in range(len(totals)):
        totals[column] += mirrored[column]


@compiled_helper
def add_outer_product(triangle: Floats, factor: float, vector: Floats) -> None:
    """`matrix += factor * outer(vector, vector)`."""
    stored, given = packed(triangle), packed(vector)
    first = at = 0
    while at < len(stored):
        for column in range(first // LANES + 1):
            part = factor * given[column]
            for offset in range(4):
                stored[at + offset] += vector[first + offset] * part
            at += 4
        first += 4


@compiled_helper
def invert_in_place(matrix: Floats, room: Floats) -> None:
    """Gauss-Jordan elimination, for a positive definite `matrix` with padded columns."""
    rows = packed(matrix)
    for pivot in range(len(matrix)):
        scale = 1 / matrix[pivot, pivot]
        for at in range(rows.shape[1]):
            rows[pivot, at] *= scale
        # The pivot's column is cleared apart: a vector load would wait for each scalar store.
        for row in range(len(matrix)):
            room[row], matrix[row, pivot] = matrix[row, pivot], 0.0
        room[pivot], matrix[pivot, pivot] = 0.0, scale
        for row in range(len(matrix)):
            factor = room[row]
            for at in range(rows.shape[1]):
                rows[row, at] -= factor * rows[pivot, at]
