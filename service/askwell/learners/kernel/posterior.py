"""The posterior of a Gaussian process, brought up to date one label at a time.

Each number is computed by the same operations however the labels were grouped on their way in, so
a resumed run, which meets many at once, gets the same bits as one that met them round by round.
"""

from weakref import WeakKeyDictionary

import numpy as np

from askwell.core.evidence import Evidence
from askwell.core.points import Points
from askwell.core.problem import Problem
from askwell.core.problem_size import ProblemSize
from askwell.learners.kernel.kernel_cache import kernel_rows
from askwell.learners.kernel.rbf import gaussian
from askwell.numerics.arrays import Floats, Indices
from askwell.numerics.compiled import compiled, compiled_kernel
from askwell.numerics.simd import LANES, aligned_zeros, packed, padded

_KERNEL_VALUES_AT_ONCE = 2**22
_TILE = 512
_PANEL_POINTS = 4 * LANES
_PANEL = 64
"""Labels to a panel. Adding a panel copies nothing, where widening one table would double it."""


def spread(problem: Problem) -> float:
    """The total variance of the training rows: `d` for standardized features."""

    def measure() -> float:
        points = problem.points
        if points.is_sparse:
            centre = points.matrix.mean(axis=0)
            return float(max(points.squared_norms.mean() - centre @ centre, 1e-12))
        return float(points.matrix.var(axis=0).sum()) or 1.0

    return problem.shared("spread", measure)


class Marginals:
    """The posterior `means`, shaped `(outputs, points)`, and `variances` after `count` labels."""

    def __init__(self, rows: int, outputs: int) -> None:
        self.count = 0
        self.moments = aligned_zeros(1 + outputs, padded(rows, _PANEL_POINTS))
        self.moments[0] = 1
        self.variances, self.means = self.moments[0, :rows], self.moments[1:, :rows]
        self.panels: list[Floats] = []
        """The points' kernel values against the labels, solved through the Cholesky factor.

        Each is shaped `(tiles, labels, points in a tile)`."""

    def basis(self, rows: Indices) -> Floats:
        """`L⁻¹k` for the points at `rows`, shaped `(rows, labels)`; `L` is the Cholesky factor."""
        tiles, places = np.divmod(rows, _PANEL_POINTS)
        counts = range(self.count, 0, -_PANEL)
        parts = zip(self.panels, counts, strict=True)
        return np.hstack([panel[tiles, :count, places] for panel, count in parts])


class Posterior:
    """The posterior of a zero-mean, unit-variance RBF Gaussian process, observed with `noise`.

    It regresses the indicator of each class. For a real target it regresses the target and the
    constant 1, from which the posterior under any constant prior mean follows.
    """

    def __init__(self, gamma: float, noise: float, evidence: Evidence) -> None:
        self.gamma = gamma
        self.noise = noise
        self._is_reused = False
        self._start(evidence)

    def _start(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._factor = np.empty((0, 0))
        self.whitened = np.empty((0, evidence.class_count or 2))
        """The outputs solved through the Cholesky factor."""
        self._cached: WeakKeyDictionary[Points, Marginals] = WeakKeyDictionary()
        self._extend(evidence)

    def given(self, evidence: Evidence) -> "Posterior":
        """Condition on `evidence` in place, and return self. Cheap if it extends the last."""
        if evidence is not self._evidence:
            self._is_reused = True
            (self._extend if evidence.extends(self._evidence) else self._start)(evidence)
        return self

    def _extend(self, evidence: Evidence) -> None:
        known, count = len(self.whitened), len(evidence)
        self._evidence = evidence
        if count == known:
            return
        if count > len(self._factor):
            factor, self._factor = self._factor, np.zeros((count + _PANEL,) * 2)
            self._factor[:known, :known] = factor[:known, :known]
        labels, added = evidence.labels[known:], evidence.examples_from(known)
        if evidence.class_count:
            outputs = labels[:, None] == np.arange(evidence.class_count)
        else:
            outputs = np.column_stack([labels, np.ones(len(labels))])
        self.whitened = np.concatenate([self.whitened, outputs])
        self._factor[known:count, :count] = gaussian(added, evidence.examples, self.gamma)
        _factorise(self._factor, self.whitened, known, self.noise)

    def at(self, points: Points) -> tuple[Marginals, Indices]:
        """Marginals that cover `points`, and the position of each point in them.

        Those of `points.whole` are kept, so that later labels only add to them. A posterior that
        was fitted once, as on a fold, computes only the few points that it is asked about.
        """
        whole = points.whole
        if whole not in self._cached:
            if not self._is_reused and 2 * len(points) <= len(whole):
                return self._update(self._prior(points), points), np.arange(len(points))
            self._cached[whole] = self._prior(whole)
        return self._update(self._cached[whole], whole), points.rows

    def duals(self) -> Floats:
        """The weight of each example's kernel in the means, (n_examples, n_outputs)."""
        duals = self.whitened.copy()
        _substitute_back(self._factor, duals)
        return duals

    def means_alone(self, points: Points) -> Floats:
        """The means, shaped `(outputs, points)`, without the quadratic cost of the variances."""
        duals = self.duals()
        means = np.zeros((duals.shape[1], len(points)))
        for examples, kernel, slots in kernel_rows(self._evidence, 0, points, self.gamma):
            _add_weighted(kernel, slots, duals[examples], means)
        return means

    def _prior(self, points: Points) -> Marginals:
        return Marginals(len(points), self.whitened.shape[1])

    def _update(self, marginals: Marginals, points: Points) -> Marginals:
        at_once, width = _KERNEL_VALUES_AT_ONCE // (len(points) + 1) + 1, marginals.moments.shape[1]
        while (first := marginals.count) < len(self.whitened):
            if first % _PANEL == 0:
                marginals.panels.append(
                    aligned_zeros(width // _PANEL_POINTS, _PANEL, _PANEL_POINTS)
                )
            end = min(len(self.whitened), first + at_once, _PANEL * len(marginals.panels))
            kernel, examples = np.zeros((end - first, width)), self._evidence.examples[first:end]
            kernel[:, : len(points)] = gaussian(examples, points, self.gamma)
            for number, panel in enumerate(marginals.panels):
                known = self._factor, self.whitened, marginals.moments
                _condition(kernel, first, panel, _PANEL * number, *known)
            marginals.count = end
        return marginals


def posterior_bytes(shape: ProblemSize) -> float:
    """The peak memory of a posterior with marginals for every training row."""
    width = shape.labelled + _PANEL
    each_row = 8 * width + 32 * shape.outputs + 16 * shape.row_values
    return 24.0 * width**2 + shape.rows * each_row


@compiled
def _inner(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for position in range(count):
        total += left[position] * right[position]
    return total


@compiled
def _factorise(factor: Floats, whitened: Floats, first: int, noise: float) -> None:
    """From row `first` on, turn kernel values into the factor and outputs into whitened ones."""
    for label in range(first, len(whitened)):
        row = factor[label]
        for earlier in range(label):
            row[earlier] -= _inner(row, factor[earlier], earlier)
            row[earlier] /= factor[earlier, earlier]
            for output in range(whitened.shape[1]):
                whitened[label, output] -= row[earlier] * whitened[earlier, output]
        row[label] = np.sqrt(max(1 - _inner(row, row, label), 0.0) + noise)
        for output in range(whitened.shape[1]):
            whitened[label, output] /= row[label]


@compiled
def _substitute_back(factor: Floats, values: Floats) -> None:
    for label in range(len(values) - 1, -1, -1):
        for output in range(values.shape[1]):
            values[label, output] /= factor[label, label]
            for earlier in range(label):
                values[earlier, output] -= factor[label, earlier] * values[label, output]


@compiled
def _add_weighted(kernel: Floats, slots: Indices, duals: Floats, means: Floats) -> None:
    last = len(slots) - 1
    for first in range(0, means.shape[1], _TILE):
        # Four examples share each visit to the means. Past the end, the last has no weight.
        for at in range(0, len(slots), 4):
            second, third, fourth = min(at + 1, last), min(at + 2, last), min(at + 3, last)
            a, b = kernel[slots[at]][first : first + _TILE], kernel[slots[second]][first:]
            c, d = kernel[slots[third]][first:], kernel[slots[fourth]][first:]
            for output in range(len(means)):
                of_a, of_b = duals[at, output], duals[second, output] * (at + 1 <= last)
                of_c = duals[third, output] * (at + 2 <= last)
                of_d, sums = duals[fourth, output] * (at + 3 <= last), means[output][first:]
                for row in range(len(a)):
                    sums[row] += of_a * a[row] + of_b * b[row] + of_c * c[row] + of_d * d[row]


@compiled_kernel
def _condition(
    kernel: Floats,
    first: int,
    panel: Floats,
    start: int,
    factor: Floats,
    whitened: Floats,
    moments: Floats,
) -> None:
    """Subtract the projection on a panel, whose labels begin at `start`, from `kernel`.

    That holds the values of the labels from `first` on. Those that belong in the panel are stored
    there, and update the variances and the means.
    """
    values, tiles, sums = packed(kernel), packed(panel), packed(moments)
    for tile in range(len(tiles)):
        at = 4 * tile
        for added in range(len(kernel)):
            label = first + added
            a, b = values[added, at], values[added, at + 1]
            c, d = values[added, at + 2], values[added, at + 3]
            for earlier in range(min(label - start, _PANEL)):
                weight = factor[label, start + earlier]
                a, b = a - weight * tiles[tile, earlier, 0], b - weight * tiles[tile, earlier, 1]
                c, d = c - weight * tiles[tile, earlier, 2], d - weight * tiles[tile, earlier, 3]
            values[added, at], values[added, at + 1] = a, b
            values[added, at + 2], values[added, at + 3] = c, d
            scale = 1 / factor[label, label]
            for part in range(4 if label - start < _PANEL else 0):
                tiles[tile, label - start, part] = solved = values[added, at + part] * scale
                sums[0, at + part] = max(sums[0, at + part] - solved * solved, 0.0)
                for output in range(whitened.shape[1]):
                    sums[1 + output, at + part] += solved * whitened[label, output]
