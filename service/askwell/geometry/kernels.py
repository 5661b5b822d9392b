"""Several notions of how alike two rows are, as kernels. None of them uses a label."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.geometry.sample import sample_of
from askwell.geometry.space import Space, built_once, space_of
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled

Float32s: TypeAlias = NDArray[np.float32]

ANCHORS = 1500
"""The sample of rows that stands for all of them."""
KERNELS = 5

_NEIGHBOURS = 7
_AXES = 160
"""Profiles are cut to this many, which makes a row beyond the anchors quick to describe."""
_WALKING_ON = 0.95
"""The chance that a walk on the graph of neighbours takes another step."""
_LEVEL = 0.3
"""Added to every kernel, so that one class can be commoner everywhere."""


class Described(NamedTuple):
    rows: Indices
    profiles: Float32s
    """`(2, rows, axes)`: where walks from each row go, and which anchors it resembles."""
    kernels: Float32s
    """`(kernels, rows, anchors)`."""


class Likeness:
    """The kernels, in order along the first axis of each result.

    1. Nearly linear in the features.
    2. Rough, falling with distance.
    3. The mean of the second and the fourth.
    4. High where random walks among neighbours meet, as within a cluster.
    5. High where rows resemble the same others, as texts on one topic do.
    """

    def __init__(self, problem: Problem) -> None:
        self._points = space_of(problem).points
        self.anchors, sampled = sample_of(problem, ANCHORS)
        self._ranks = None if self._points.is_sparse else _Ranks(sampled.points.matrix)
        self._space = Space(self._features(self.anchors).matrix)
        distances = self._space.squared_distances(self._space.points)
        self._unit = float(distances.mean()) or 1.0
        scaled = self._scaled(distances)
        self._usual_distances = scaled.mean(axis=0)
        self._walks, resemblances = _unit_length(_walks(scaled)), self._resemblances(scaled)
        np.fill_diagonal(resemblances, 0)
        whole = self._walks, _unit_length(resemblances)
        generator = problem.randomness.generator("likeness")
        self._axes = np.stack([_main_axes(one, generator) for one in whole])
        self._profiles = np.stack([one @ axes for one, axes in zip(whole, self._axes, strict=True)])
        overlaps = _overlaps(self._profiles, self._profiles)
        for one in overlaps:
            np.fill_diagonal(one, 1)  # What the main axes leave out counts as a row's own.
        self.among_anchors = _kernels(scaled, overlaps)
        self.variances = _kernels(np.zeros(1, np.float32), np.ones((2, 1), np.float32))
        """Each kernel between a row and itself, shaped `(kernels, 1)`."""

    def describe_anchor(self, place: int) -> Described:
        one = slice(place, place + 1)
        return Described(self.anchors[one], self._profiles[:, one], self.among_anchors[:, one])

    def describe(self, rows: Indices) -> Described:
        """For rows that are not anchors. Their walks start from the nearest that are."""
        distances = self._scaled(self._space.squared_distances(self._features(rows)))
        walks = self._walks[_nearest(distances, _NEIGHBOURS)].sum(axis=1)
        profiles = _unit_length(np.stack([walks, self._resemblances(distances)])) @ self._axes
        return Described(rows, profiles, _kernels(distances, _overlaps(profiles, self._profiles)))

    def between(self, rows: Indices, profiles: Float32s, few: Described) -> Float32s:
        """From `rows`, which have these `profiles`, to `few`: shaped `(kernels, rows, few)`."""
        distances = Space(self._features(few.rows).matrix).squared_distances(self._features(rows))
        return _kernels(self._scaled(distances), _overlaps(profiles, few.profiles))

    def _scaled(self, distances: Floats) -> Float32s:
        return (distances / self._unit).astype(np.float32)

    def _resemblances(self, distances: Float32s) -> Float32s:
        nearer: Float32s = self._usual_distances - distances
        nearer -= nearer.mean(axis=1, keepdims=True)
        return nearer

    def _features(self, rows: Indices) -> Points:
        points = self._points[rows]
        if self._ranks is None:
            return points
        return Points(np.hstack([points.matrix, self._ranks(points.matrix)]))


def likeness_of(problem: Problem) -> Likeness:
    return built_once(problem, "likeness", lambda: Likeness(problem))


def likeness_bytes(shape: ProblemSize) -> float:
    anchors = min(shape.rows, ANCHORS)
    return 48.0 * anchors * (anchors + shape.row_values) + 16 * shape.rows * shape.row_values


class _Ranks:
    """Columns as ranks with their own spread, which keeps apart what a long tail squeezes."""

    def __init__(self, sample: Floats) -> None:
        self._sorted = np.ascontiguousarray(np.sort(sample, axis=0).T)
        spreads = _mid_ranks(self._sorted, sample).std(axis=0)
        self._scales = sample.std(axis=0) / np.where(spreads > 0, spreads, 1)

    def __call__(self, matrix: Floats) -> Floats:
        scaled: Floats = _mid_ranks(self._sorted, matrix) * self._scales
        return scaled


@compiled
def _mid_ranks(columns: Floats, matrix: Floats) -> Floats:
    """Each value's place in its sorted column, counted from the middle."""
    ranks = np.empty(matrix.shape)
    for column in range(len(columns)):
        known, values = columns[column], matrix[:, column]
        ends = np.searchsorted(known, values) + np.searchsorted(known, values, side="right")
        for row in range(len(matrix)):
            ranks[row, column] = (ends[row] - len(known)) / 2
    return ranks


def _nearest(distances: Float32s, count: int) -> Indices:
    count = min(count, distances.shape[1])
    return np.argpartition(distances, count - 1, axis=1)[:, :count]


def _walks(distances: Float32s) -> Float32s:
    """How often a walk from each anchor visits each, in symmetric form."""
    steps = np.zeros_like(distances)
    np.put_along_axis(steps, _nearest(distances, _NEIGHBOURS + 1), 1, axis=1)
    steps = steps + steps.T
    np.fill_diagonal(steps, 0)
    scales = np.maximum(steps.sum(axis=1), 1) ** -0.5
    steps *= -_WALKING_ON * scales
    steps *= scales[:, None]
    np.fill_diagonal(steps, 1)
    upper, _ = linalg.lapack.spotri(linalg.lapack.spotrf(steps.T)[0])
    visits: Float32s = upper + np.triu(upper, 1).T
    return visits


def _unit_length(profiles: Float32s) -> Float32s:
    profiles /= np.sqrt(np.einsum("...a,...a->...", profiles, profiles))[..., None] + 1e-12
    # Products of tiny numbers are denormal, which some processors are very slow at.
    profiles[np.abs(profiles) < 1e-12] = 0
    return profiles


def _main_axes(profiles: Float32s, generator: np.random.Generator) -> Float32s:
    """Orthonormal columns that span most of the profiles, by a randomized range finder."""
    axes = generator.standard_normal((len(profiles), min(_AXES, len(profiles))), np.float32)
    for _ in range(2):
        axes = linalg.qr(profiles.T @ (profiles @ axes), mode="economic", check_finite=False)[0]
    return axes


def _overlaps(left: Float32s, right: Float32s) -> Float32s:
    return left @ right.transpose(0, 2, 1)


def _kernels(squared_distances: Float32s, overlaps: Float32s) -> Float32s:
    smooth = 3 * np.exp(-0.3 * squared_distances)
    rough = 1.5 * np.exp(-np.sqrt(squared_distances))
    walks, resemblances = overlaps
    kernels: Float32s = np.stack([smooth, rough, (rough + walks) / 2, walks, resemblances])
    kernels += _LEVEL
    return kernels
