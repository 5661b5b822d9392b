"""How far each row is from the nearest labelled one, kept up to date as labels arrive."""

from collections.abc import Callable, Hashable

import numpy as np

from askwell.core.state import State
from askwell.geometry.space import Space, space_of
from askwell.numerics.arrays import Floats, Indices

_DISTANCES = "nearest labelled"


def nearest_labelled(state: State) -> Floats:
    """Each row's squared distance to its nearest labelled row; infinite while there is none."""
    space = space_of(state.problem)

    def measure(rows: Indices) -> Floats:
        if len(rows) == 1:
            return space.squared_distances_from(rows[0])[None]
        return space.squared_distances(space.points[rows])

    return min_over_labelled(state, _DISTANCES, space, measure)


def expect_labelled(state: State, rows: list[int], distances: Floats) -> None:
    """Say what `nearest_labelled` will be if `rows` are labelled next, to spare measuring them."""
    running = state.remember(_DISTANCES, lambda: _RunningMinimum(len(distances)))
    running.expected = running.count, rows, distances


def min_over_labelled(
    state: State, key: Hashable, space: Space, measure: Callable[[Indices], Floats]
) -> Floats:
    """For each row of `space`, the minimum of `measure` over the labelled rows.

    `measure` maps labelled rows to an array shaped `(those rows, rows of space)`. The running
    minimum is cached under `key`, so each label is measured once. Returns a copy.
    """
    running = state.remember(key, lambda: _RunningMinimum(len(space)))
    rows = state.evidence.rows
    # The shape of a product sets its last bits, so a replay must cut the rows as the run did.
    if not running.count:
        initial = sum(answer.label is not None for answer in state.history.initial)
        for block in space.blocks(initial):
            running.update(measure(rows[block]))
    count, expected_rows, minimum = running.expected
    if (
        count == running.count
        and rows[count : count + len(expected_rows)].tolist() == expected_rows
    ):
        running.minimum, running.count = minimum, count + len(expected_rows)
    for position in range(running.count, len(rows)):
        running.update(measure(rows[position : position + 1]))
    return running.minimum.copy()


class _RunningMinimum:
    def __init__(self, size: int) -> None:
        self.minimum: Floats = np.full(size, np.inf)
        self.count = 0
        self.expected: tuple[int, list[int], Floats] = -1, [], self.minimum

    def update(self, values: Floats) -> None:
        np.minimum(
            self.minimum, values.min(axis=0) if len(values) > 1 else values[0], out=self.minimum
        )
        self.count += len(values)
