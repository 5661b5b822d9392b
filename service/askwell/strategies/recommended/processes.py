"""A Gaussian process for each kernel of a `Likeness`, given which rows are labelled.

Nothing here depends on what the labels are, so the tasks share it, and a crowd may revise them.
"""

from typing import NamedTuple

import numpy as np

from askwell.core.state import State
from askwell.geometry.kernels import KERNELS, Described, Float32s, Likeness, likeness_of
from askwell.numerics.arrays import Indices

NOISES = np.array([[0.1], [0.05], [0.05], [0.05], [0.1]], np.float32)
"""For each kernel, the variance of a label about the process."""

_GROWTH = 64


class Standing(NamedTuple):
    """What the labelled rows explain of some others."""

    kernels: Float32s
    """`(kernels, rows, anchors)`, before any label."""
    basis: Float32s
    """`(kernels, labels, rows)`: those to the labelled rows, solved through the Cholesky factor."""
    variances: Float32s
    """`(kernels, rows)`: what is left, with the noise."""


class Processes:
    def __init__(self, likeness: Likeness) -> None:
        self.likeness = likeness
        self._places = {row: place for place, row in enumerate(likeness.anchors.tolist())}
        self._rows: Indices = np.empty(0, np.int64)
        self._profiles = likeness.describe_anchor(0).profiles[:, :0]
        self._basis = np.empty((KERNELS, 0, len(self._places)), np.float32)
        self._inverse = np.empty((KERNELS, 0, 0), np.float32)
        self._variances = np.tile(likeness.variances + NOISES, len(self._places))

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def inverse_factors(self) -> Float32s:
        """Those of the labelled rows' Cholesky factors, shaped `(kernels, labels, labels)`."""
        return self._inverse[:, : len(self), : len(self)]

    @property
    def at_anchors(self) -> Standing:
        return Standing(self.likeness.among_anchors, self._basis[:, : len(self)], self._variances)

    def at(self, rows: Indices) -> Standing:
        """For rows that are not anchors."""
        if not len(rows):
            return self._at_places(slice(0))
        return self._at_others(self.likeness.describe(rows))

    def _at_places(self, places: slice) -> Standing:
        kernels, basis, variances = self.at_anchors
        return Standing(kernels[:, places], basis[:, :, places], variances[:, places])

    def _at_others(self, others: Described) -> Standing:
        kernels = self.likeness.between(self._rows, self._profiles[:, : len(self)], others)
        basis = self.inverse_factors @ kernels
        left = self.likeness.variances - (basis * basis).sum(axis=1)
        return Standing(others.kernels, basis, np.maximum(left, 0) + NOISES)

    def add(self, row: int) -> None:
        count = len(self)
        if count == self._basis.shape[1]:
            self._basis = np.pad(self._basis, [(0, 0), (0, _GROWTH), (0, 0)])
            self._profiles = np.pad(self._profiles, [(0, 0), (0, _GROWTH), (0, 0)])
            self._inverse = np.pad(self._inverse, [(0, 0), (0, _GROWTH), (0, _GROWTH)])
        if (place := self._places.get(row)) is None:
            described = self.likeness.describe(np.array([row]))
            kernels, basis, variances = self._at_others(described)
        else:
            described = self.likeness.describe_anchor(place)
            kernels, basis, variances = self._at_places(slice(place, place + 1))
        known, scales = np.ascontiguousarray(basis.transpose(0, 2, 1)), variances**-0.5
        self._basis[:, count] = added = (kernels - known @ self.at_anchors.basis)[:, 0] * scales
        self._variances = np.maximum(self._variances - added * added, NOISES)
        self._inverse[:, count, :count] = -(known @ self.inverse_factors)[:, 0] * scales
        self._inverse[:, count, count] = scales[:, 0]
        self._profiles[:, count] = described.profiles[:, 0]
        self._rows = np.append(self._rows, row)


def processes_of(state: State) -> Processes:
    """Rows are added one at a time, so that a replay gets the same bits as the run did."""
    processes = state.remember("processes", lambda: Processes(likeness_of(state.problem)))
    for row in state.evidence.rows[len(processes) :].tolist():
        processes.add(row)
    return processes
