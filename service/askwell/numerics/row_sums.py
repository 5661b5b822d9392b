"""Sums of dense rows by group."""

from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled


@compiled
def add_rows(matrix: Floats, rows: Indices, groups: Indices, factor: float, sums: Floats) -> None:
    """`np.add.at(sums, groups, factor * matrix[rows])`: in order, so batching changes no bits."""
    for at in range(len(rows)):
        row, total = matrix[rows[at]], sums[groups[at]]
        for column in range(len(total)):
            total[column] += factor * row[column]
