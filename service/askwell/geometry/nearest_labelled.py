"""How far each row is from the nearest labelled one, kept up to date as labels arrive."""

from collections.abc import Callable, Hashable

import numpy as np

from askwell.core.state import State
from askwell.geometry.space import Space, space_of
from askwell.numerics.arrays import Floats, Indices


def nearest_labelled(state: State) -> Floats:
    """Each row's squared distance to its nearest labelled row; infinite while there is none."""
    space = space_of(state.problem)
    return min_over_labelled(
        state, "nearest labelled", space, lambda rows: space.squared_distances(space.points[rows])
    )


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
    for position in range(running.count, len(rows)):
        running.update(measure(rows[position : position + 1]))
    return running.minimum.copy()


class _RunningMinimum:
    def __init__(self, size: int) -> None:
        self.minimum: Floats = np.full(size, np.inf)
        self.count = 0

    def update(self, values: Floats) -> None:
        np.minimum(self.minimum, values.min(axis=0), out=self.minimum)
        self.count += len(values)
