"""The version space of linear classifiers, and random walks that sample from it.

A *constraint* is a labelled row at unit length, negated for the first class. The version space is
the cone of weights `w` with `constraints @ w > 0`. `constraints` is shaped `(labels, dimensions)`.
"""

import numpy as np

from askwell.numerics.arrays import Floats
from askwell.numerics.compiled import compiled

_ROUNDING = 1e-9


def unit_vectors(matrix: Floats, intercept: bool) -> Floats:
    """Rows at unit length, after a constant 1 is added for an intercept. Zeros stay zero."""
    if intercept:
        matrix = np.column_stack([matrix, np.ones(len(matrix))])
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))


def _nonnegative_fit(columns: Floats, target: Floats) -> tuple[Floats, float]:
    from scipy.optimize import nnls

    weights, residual = nnls(columns, target, maxiter=30 * sum(columns.shape))
    return weights, residual


def _max_margin(constraints: Floats) -> tuple[Floats | None, Floats]:
    """`separator`, and each constraint's weight in the point of their hull that is nearest the
    origin."""
    count, dimensions = constraints.shape
    if not count:
        return np.zeros(dimensions), np.empty(0)
    target = np.append(np.zeros(dimensions), 1)
    weights, _ = _nonnegative_fit(np.vstack([constraints.T, np.ones(count)]), target)
    # That point is the answer, but beside a thin margin its rounding errors are not small.
    active = constraints[weights > 0]
    normal = np.linalg.lstsq(active, np.ones(len(active)))[0]
    if (constraints @ normal).min() < 0.5:
        return None, weights
    return normal / np.linalg.norm(normal), weights


def separator(constraints: Floats) -> Floats | None:
    """The unit weights of maximum margin; zeros without constraints, None if none can be met."""
    return _max_margin(constraints)[0]


def relaxed_separator(constraints: Floats) -> Floats:
    """`separator`, after dropping the most conflicting constraints until the rest can be met."""
    while True:
        normal, weights = _max_margin(constraints)
        if normal is not None:
            return normal
        constraints = np.delete(constraints, weights.argmax(), axis=0)


def is_implied(constraints: Floats, direction: Floats) -> bool:
    """Whether `direction·w > 0` throughout a cone that is not empty (Farkas's lemma)."""
    return len(constraints) > 0 and _nonnegative_fit(constraints.T, direction)[1] < _ROUNDING


class VersionSpaceSampler:
    """Samples weights uniformly from the version space within the unit ball, by MCMC.

    The chain is hit-and-run or a billiard walk, from a `start` that meets every constraint.
    """

    def __init__(
        self, constraints: Floats, start: Floats, is_billiard: bool, generator: np.random.Generator
    ) -> None:
        self._constraints, self._position = np.ascontiguousarray(constraints.T), start.copy()
        self._generator = generator
        self._mean_length = 0.0
        if is_billiard:
            # A path much longer than the cone is wide would be cancelled for its reflections.
            headings = unit_vectors(generator.standard_normal((16, len(start))), False)
            slacks = constraints @ start
            chords = [_chord_lengths(slacks, constraints @ one, start, one)[0] for one in headings]
            self._mean_length = min(1.0, len(start) * float(np.median(chords)) / 2)

    def draw(self, steps: int) -> Floats:
        """Advance the chain by `steps` and return its position, shaped `(dimensions,)`."""
        if self._mean_length:
            _billiard(self._constraints, self._position, steps, self._mean_length, self._generator)
        else:
            _hit_and_run(self._constraints, self._position, steps, self._generator)
        return self._position.copy()


@compiled
def _hit_and_run(
    constraints: Floats, position: Floats, steps: int, generator: np.random.Generator
) -> None:
    slacks, rates = np.empty(constraints.shape[1]), np.empty(constraints.shape[1])
    heading = np.empty(len(position))
    _project(constraints, position, slacks)
    for _ in range(steps):
        _random_heading(heading, generator)
        _project(constraints, heading, rates)
        ahead, behind = _chord_lengths(slacks, rates, position, heading)
        length = generator.random() * (ahead + behind) - behind
        _add_scaled(position, heading, length)
        _add_scaled(slacks, rates, length)


@compiled
def _billiard(
    constraints: Floats,
    position: Floats,
    steps: int,
    mean_length: float,
    generator: np.random.Generator,
) -> None:
    slacks, rates = np.empty(constraints.shape[1]), np.empty(constraints.shape[1])
    heading, path = np.empty(len(position)), np.empty(len(position))
    for _ in range(steps):
        for axis in range(len(path)):
            path[axis] = position[axis]
        _project(constraints, path, slacks)
        _random_heading(heading, generator)
        left = -mean_length * np.log(1 - generator.random())
        for _ in range(10 * len(path) + 1):
            _project(constraints, heading, rates)
            length = min(left, _chord_lengths(slacks, rates, path, heading)[0])
            _add_scaled(path, heading, length)
            _add_scaled(slacks, rates, length)
            left -= length
            if left <= 0:
                for axis in range(len(path)):
                    position[axis] = path[axis]
                break
            _reflect(heading, constraints, slacks, rates, path)


@compiled
def _reflect(
    heading: Floats, constraints: Floats, slacks: Floats, rates: Floats, at: Floats
) -> None:
    """Turn `heading` at whichever it has just met: a constraint's plane, or the unit sphere."""
    hit, least = -1, 1e-13
    for constraint in range(len(rates)):
        if rates[constraint] < 0 and slacks[constraint] < least:
            hit, least = constraint, slacks[constraint]
    along = 0.0
    for axis in range(len(heading)):
        along += heading[axis] * (at[axis] if hit < 0 else constraints[axis, hit])
    for axis in range(len(heading)):
        heading[axis] -= 2 * along * (at[axis] if hit < 0 else constraints[axis, hit])


@compiled
def _chord_lengths(
    slacks: Floats, rates: Floats, position: Floats, heading: Floats
) -> tuple[float, float]:
    """The distance to the boundary along the unit vector `heading`, and against it."""
    along = squared = 0.0
    for axis in range(len(position)):
        along += position[axis] * heading[axis]
        squared += position[axis] ** 2
    half = np.sqrt(max(along**2 + 1 - squared, 0.0))
    ahead, behind = max(half - along, 0.0), max(half + along, 0.0)
    for constraint in range(len(rates)):
        slack = max(slacks[constraint], 0.0)
        if slack < -ahead * rates[constraint]:
            ahead = -slack / rates[constraint]
        if slack < behind * rates[constraint]:
            behind = slack / rates[constraint]
    return ahead, behind


@compiled
def _random_heading(heading: Floats, generator: np.random.Generator) -> None:
    squared = 0.0
    for axis in range(len(heading)):
        heading[axis] = generator.standard_normal()
        squared += heading[axis] ** 2
    for axis in range(len(heading)):
        heading[axis] /= np.sqrt(squared)


@compiled
def _project(constraints: Floats, vector: Floats, products: Floats) -> None:
    for constraint in range(len(products)):
        products[constraint] = 0.0
    for axis in range(len(vector)):
        _add_scaled(products, constraints[axis], vector[axis])


@compiled
def _add_scaled(values: Floats, change: Floats, length: float) -> None:
    for at in range(len(values)):
        values[at] += length * change[at]
