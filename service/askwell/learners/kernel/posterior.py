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
from askwell.numerics.compiled import compiled

_KERNEL_VALUES_AT_ONCE = 2**22
_TILE = 512
_FEW_POINTS = 32
_VECTOR = 16
"""Sums run on to a multiple of this, so the factor keeps as many columns to spare."""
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
    """The posterior `means`, shaped `(points, outputs)`, and `variances` after `count` labels."""

    def __init__(self, rows: int, outputs: int) -> None:
        self.count = 0
        self.means = np.zeros((rows, outputs))
        self.variances = np.ones(rows)
        self.panels: list[Floats] = []
        """Each point's kernel values against the labels, solved through the Cholesky factor."""

    def basis(self, rows: Indices) -> Floats:
        """`L⁻¹k` for the points at `rows`, shaped `(rows, labels)`; `L` is the Cholesky factor."""
        return np.hstack([panel[rows] for panel in self.panels])[:, : self.count]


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
        if count + _VECTOR > len(self._factor):
            self._factor = np.pad(self._factor[:known, :known], (0, count + _PANEL - known))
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
        """The means, shaped `(points, outputs)`, without the quadratic cost of the variances."""
        duals = self.duals()
        means = np.zeros((duals.shape[1], len(points)))
        for examples, kernel, slots in kernel_rows(self._evidence, 0, points, self.gamma):
            _add_weighted(kernel, slots, duals[examples], means)
        return np.ascontiguousarray(means.T)

    def _prior(self, points: Points) -> Marginals:
        return Marginals(len(points), self.whitened.shape[1])

    def _update(self, marginals: Marginals, points: Points) -> Marginals:
        at_once = _KERNEL_VALUES_AT_ONCE // (len(points) + 1) + 1
        while (first := marginals.count) < len(self.whitened):
            if first % _PANEL == 0:
                marginals.panels.append(np.zeros((len(points), _PANEL)))
            end = min(len(self.whitened), first + at_once, _PANEL * len(marginals.panels))
            kernel = gaussian(self._evidence.examples[first:end], points, self.gamma)
            *full, last = marginals.panels
            for position, panel in enumerate(full):
                _subtract_panel(kernel, panel, self._factor, first, _PANEL * position)
            moments = (marginals.means, marginals.variances)
            _condition(kernel, last, self._factor, first, self.whitened, *moments)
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
    for first in range(0, means.shape[1], _TILE):
        for example in range(len(slots)):
            line = kernel[slots[example], first : first + _TILE]
            for output in range(len(means)):
                dual, output_means = duals[example, output], means[output, first:]
                for at in range(len(line)):
                    output_means[at] += dual * line[at]


@compiled
def _subtract_panel(kernel: Floats, panel: Floats, factor: Floats, first: int, start: int) -> None:
    """Subtract one full panel's projection from the kernel values of labels `first` on."""
    for point in range(len(panel)):
        for added in range(len(kernel)):
            kernel[added, point] -= _inner(panel[point], factor[first + added, start:], _PANEL)


@compiled
def _condition(
    kernel: Floats,
    panel: Floats,
    factor: Floats,
    first: int,
    whitened: Floats,
    means: Floats,
    variances: Floats,
) -> None:
    """Update the last panel, the means and the variances with the labels from `first` on."""
    start = first - first % _PANEL
    # Each label depends on the last, so several points are interleaved to keep the CPU busy.
    for lowest in range(0, len(panel), _FEW_POINTS):
        for added in range(len(kernel)):
            label = first + added
            row, outputs_of_label, scale = (
                factor[label, start:],
                whitened[label],
                1 / factor[label, label],
            )
            place = np.uint64(label - start)
            for point in range(np.uint64(lowest), np.uint64(min(lowest + _FEW_POINTS, len(panel)))):
                explained = 0.0
                # The panel is 0 from `place` on, and whole vectors are quickest.
                for at in range((label - start + _VECTOR - 1) // _VECTOR * _VECTOR):
                    explained += panel[point, at] * row[at]
                panel[point, place] = coordinate = (kernel[added, point] - explained) * scale
                variances[point] = max(variances[point] - coordinate * coordinate, 0.0)
                for output in range(len(outputs_of_label)):
                    means[point, output] += coordinate * outputs_of_label[output]
