"""The version space of linear separators: the cone of `w` with `wall·w > 0` for every label."""

import numpy as np

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled

_ROUNDING = 1e-9


def directions(matrix: Floats, intercept: bool) -> Floats:
    """Rows at unit length, after a constant 1 is added for an intercept. Zeros stay zero."""
    if intercept:
        matrix = np.column_stack([matrix, np.ones(len(matrix))])
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))


def _nonnegative_fit(columns: Floats, target: Floats) -> tuple[Floats, float]:
    from scipy.optimize import nnls

    weights, residual = nnls(columns, target, maxiter=30 * sum(columns.shape))
    return weights, residual


def _widest(walls: Floats) -> tuple[Floats | None, Floats]:
    """`separator`, and each wall's weight in the point of their hull that is nearest the origin."""
    count, dimensions = walls.shape
    if not count:
        return np.zeros(dimensions), np.empty(0)
    target = np.append(np.zeros(dimensions), 1)
    weights, _ = _nonnegative_fit(np.vstack([walls.T, np.ones(count)]), target)
    # That point is the answer, but beside a thin margin its rounding errors are not small.
    touching = walls[weights > 0]
    normal = np.linalg.lstsq(touching, np.ones(len(touching)))[0]
    if (walls @ normal).min() < 0.5:
        return None, weights
    return normal / np.linalg.norm(normal), weights


def separator(walls: Floats) -> Floats | None:
    """The unit `w` of widest margin; zero without walls, and None if the cone is empty."""
    return _widest(walls)[0]


def compromise(walls: Floats) -> Floats:
    """`separator`, once the walls most in conflict have been given up one by one."""
    while True:
        normal, weights = _widest(walls)
        if normal is not None:
            return normal
        walls = np.delete(walls, weights.argmax(), axis=0)


def is_implied(walls: Floats, direction: Floats) -> bool:
    """Whether `direction·w > 0` throughout a cone that is not empty (Farkas's lemma)."""
    return len(walls) > 0 and _nonnegative_fit(walls.T, direction)[1] < _ROUNDING


class Walker:
    """A random walk whose law tends to be uniform in the part of a cone within the unit ball."""

    def __init__(
        self, walls: Floats, start: Floats, is_billiard: bool, generator: np.random.Generator
    ) -> None:
        self._walls, self._position = np.ascontiguousarray(walls.T), start.copy()
        self._generator = generator
        self._mean_length = 0.0
        if is_billiard:
            # A path much longer than the cone is wide would be cancelled for its reflections.
            courses = directions(generator.standard_normal((16, len(start))), False)
            clearances = walls @ start
            reaches = [_reach(clearances, walls @ one, start, one)[0] for one in courses]
            self._mean_length = min(1.0, len(start) * float(np.median(reaches)) / 2)

    def draw(self, steps: int) -> Floats:
        if self._mean_length:
            _billiard(self._walls, self._position, steps, self._mean_length, self._generator)
        else:
            _hit_and_run(self._walls, self._position, steps, self._generator)
        return self._position.copy()


@compiled
def _hit_and_run(
    walls: Floats, position: Floats, steps: int, generator: np.random.Generator
) -> None:
    clearances, rates = np.empty(walls.shape[1]), np.empty(walls.shape[1])
    course = np.empty(len(position))
    _project(walls, position, clearances)
    for _ in range(steps):
        _aim(course, generator)
        _project(walls, course, rates)
        ahead, behind = _reach(clearances, rates, position, course)
        length = generator.random() * (ahead + behind) - behind
        _move(position, course, length)
        _move(clearances, rates, length)


@compiled
def _billiard(
    walls: Floats, position: Floats, steps: int, mean_length: float, generator: np.random.Generator
) -> None:
    clearances, rates = np.empty(walls.shape[1]), np.empty(walls.shape[1])
    course, path = np.empty(len(position)), np.empty(len(position))
    for _ in range(steps):
        for axis in range(len(path)):
            path[axis] = position[axis]
        _project(walls, path, clearances)
        _aim(course, generator)
        left = -mean_length * np.log(1 - generator.random())
        for _ in range(10 * len(path) + 1):
            _project(walls, course, rates)
            length = min(left, _reach(clearances, rates, path, course)[0])
            _move(path, course, length)
            _move(clearances, rates, length)
            left -= length
            if left <= 0:
                for axis in range(len(path)):
                    position[axis] = path[axis]
                break
            _reflect(course, walls, clearances, rates, path)


@compiled
def _reflect(course: Floats, walls: Floats, clearances: Floats, rates: Floats, at: Floats) -> None:
    """Turn `course` at whichever it has just met: a wall, or the sphere."""
    met, least = -1, 1e-13
    for wall in range(len(rates)):
        if rates[wall] < 0 and clearances[wall] < least:
            met, least = wall, clearances[wall]
    along = 0.0
    for axis in range(len(course)):
        along += course[axis] * (at[axis] if met < 0 else walls[axis, met])
    for axis in range(len(course)):
        course[axis] -= 2 * along * (at[axis] if met < 0 else walls[axis, met])


@compiled
def _reach(
    clearances: Floats, rates: Floats, position: Floats, course: Floats
) -> tuple[float, float]:
    """How far one can go along a unit `course`, and how far against it."""
    along = squared = 0.0
    for axis in range(len(position)):
        along += position[axis] * course[axis]
        squared += position[axis] ** 2
    half = np.sqrt(max(along**2 + 1 - squared, 0.0))
    ahead, behind = max(half - along, 0.0), max(half + along, 0.0)
    for wall in range(len(rates)):
        clearance = max(clearances[wall], 0.0)
        if clearance < -ahead * rates[wall]:
            ahead = -clearance / rates[wall]
        if clearance < behind * rates[wall]:
            behind = clearance / rates[wall]
    return ahead, behind


@compiled
def _aim(course: Floats, generator: np.random.Generator) -> None:
    squared = 0.0
    for axis in range(len(course)):
        course[axis] = generator.standard_normal()
        squared += course[axis] ** 2
    for axis in range(len(course)):
        course[axis] /= np.sqrt(squared)


@compiled
def _project(walls: Floats, vector: Floats, products: Floats) -> None:
    for wall in range(len(products)):
        products[wall] = 0.0
    for axis in range(len(vector)):
        _move(products, walls[axis], vector[axis])


@compiled
def _move(values: Floats, change: Floats, length: float) -> None:
    for at in range(len(values)):
        values[at] += length * change[at]
