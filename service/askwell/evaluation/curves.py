"""Learning curves of many trials on one grid, and what one arm saves over another."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from askwell.evaluation.statistics import LEVEL
from askwell.numerics.arrays import Floats

GRID_POINTS = 501
_DRAWS = 1000
_DRAWS_OF_MANY_REPEATS = 400


class Curve(NamedTuple):
    """One learning curve: the scores `y` at the points `x`."""

    x: Floats
    y: Floats

    def thinned(self) -> "Curve":
        """With few enough points to hold many trials in memory, and still more than a grid's."""
        if len(self.x) <= 4 * GRID_POINTS:
            return self
        kept = np.linspace(0, len(self.x) - 1, 4 * GRID_POINTS).round().astype(int)
        return Curve(self.x[kept], self.y[kept])


class Grid:
    """Common positions for curves that differ in their steps and ends.

    Curves are lined up by what they spend after their first point, as their areas are. Where the
    initial rows cost more in one repeat than in another, `x` starts at the mean.
    """

    def __init__(self, curves: Sequence[Curve]) -> None:
        # Most curves share one array for their axis.
        distinct = {id(curve.x): curve.x for curve in curves}
        self._spent = {key: (x - x[0]).round(9) for key, x in distinct.items()}
        steps = np.unique(np.concatenate(list(self._spent.values())))
        if len(steps) > GRID_POINTS:
            even = np.linspace(0, steps[-1], GRID_POINTS)
            steps = np.unique(steps[steps.searchsorted(even)])
        self._steps = steps
        self.x = steps + np.mean([curve.x[0] for curve in curves])

    def values(self, curve: Curve) -> Floats:
        """Of one of the grid's curves: straight between its points, and level after the last."""
        spent = self._spent[id(curve.x)]
        is_on_grid = np.array_equal(spent, self._steps)
        return curve.y if is_on_grid else np.asarray(np.interp(self._steps, spent, curve.y))


class Reached(NamedTuple):
    """Positions on the axis; infinite where the target is not reached."""

    target: float
    baseline_at: float
    arm_at: float
    saved_low: float
    saved_high: float


class BaselineTarget:
    """A baseline's final score, and where mean curves first rise to it.

    `curves` is shaped `(repeats, len(x))`. `finals` are the scores of the models that its trials
    kept, and `end` is where the last of them stopped: by default, the ends of the curves.
    """

    def __init__(
        self, x: Floats, curves: Floats, finals: Floats | None = None, end: float = np.inf
    ) -> None:
        self._x = x
        self._weights = bootstrap_weights(len(curves))
        self._targets = self._weights @ (curves[:, -1] if finals is None else finals)
        self._bars = (self._targets - 1e-12 * np.abs(self._targets))[:, None]
        # Kept models come from different rounds, so their mean may be above the whole mean curve.
        self._baseline_at = np.minimum(self._first_at_target(curves), end)

    def reached_by(self, curves: Floats) -> Reached:
        """Compare another arm, whose `curves` are of the same repeats."""
        arm_at = self._first_at_target(curves)
        saved = np.sort((self._baseline_at - arm_at)[1:])
        tail = int(len(saved) * LEVEL / 2)
        low, high = saved[[tail, -1 - tail]] if len(curves) > 1 else (np.nan, np.nan)
        return Reached(self._targets[0], self._baseline_at[0], arm_at[0], low, high)

    def _first_at_target(self, curves: Floats) -> Floats:
        is_there = self._weights @ curves >= self._bars
        first = is_there.argmax(axis=1)
        return np.where(is_there[np.arange(len(first)), first], self._x[first], np.inf)


@lru_cache(maxsize=2)
def bootstrap_weights(count: int) -> Floats:
    """Shaped `(1 + draws, count)`: the repeats as they are, and then resamples of them."""
    draws = _DRAWS if count <= 100 else _DRAWS_OF_MANY_REPEATS
    picks = np.random.default_rng(0).integers(count, size=(1 + draws, count))
    picks[0] = np.arange(count)
    picks += count * np.arange(1 + draws)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape) / count
