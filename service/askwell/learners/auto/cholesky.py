"""A Cholesky factor that grows with the labels, in blocks of rows that later rounds reuse.

Where the blocks are cut depends only on how many labels there are, never on how they arrived. A
resumed run thus gets the same bits as one that met them round by round.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import lapack

from askwell.learners.auto.features import Features
from askwell.learners.auto.kernel import Kernel
from askwell.numerics.arrays import Float32s, Indices, blocks

_LARGEST_BLOCK = 256


class _Solved(NamedTuple):
    rows: Float32s
    """One block's rows of `L⁻¹ K(labelled, others)`."""
    explained: Float32s
    """The sum of their squares and of all earlier blocks', for each of the others."""


@dataclass(frozen=True, eq=False)
class _Block:
    span: slice
    left: Float32s
    """The factor's rows, up to the diagonal block."""
    inverse: Float32s
    """The inverse of the diagonal block."""
    solved: WeakKeyDictionary[Features, _Solved] = field(default_factory=WeakKeyDictionary)


class Whitened(NamedTuple):
    """`L⁻¹ K(labelled, rows)` for some rows, in blocks of labels."""

    blocks: list[tuple[slice, Float32s]]
    explained: Float32s
    """How much of each row's variance the labels account for."""


def _spans(settled: int, count: int) -> Iterator[slice]:
    """Even blocks up to `settled`, then the binary digits of the rest, which seldom change."""
    cuts = [*range(0, settled, _LARGEST_BLOCK), settled]
    while rest := count - cuts[-1]:
        cuts.append(cuts[-1] + min(1 << (rest.bit_length() - 1), _LARGEST_BLOCK))
    return (slice(*ends) for ends in pairwise(cuts))


class Cholesky:
    """The factor `L` of the labelled rows' kernel matrix with its noise. It never changes."""

    def __init__(
        self, kernel: Kernel, labelled: Features, settled: int, earlier: "Cholesky | None" = None
    ) -> None:
        """`earlier` has the same kernel and `settled`, and its rows are the first of ours."""
        self.kernel, self.labelled = kernel, labelled
        known = {(one.span.start, one.span.stop): one for one in earlier._blocks} if earlier else {}
        self._blocks: list[_Block] = []
        for span in _spans(settled, len(labelled)):
            self._blocks.append(known.get((span.start, span.stop)) or self._next_block(span))

    def _next_block(self, span: slice) -> _Block:
        values = self.kernel(self.labelled[span], self.labelled[: span.stop])
        left = np.ascontiguousarray(self.forward(values[:, : span.start].T).T)
        remaining = (values[:, span] - left @ left.T).astype(np.float64)
        remaining.flat[:: len(remaining) + 1] += self.kernel.noise
        inverse = lapack.dtrtri(np.linalg.cholesky(remaining), lower=True)[0]
        return _Block(span, left, inverse.astype(np.float32))

    def forward(self, values: Float32s) -> Float32s:
        """`L⁻¹ values`, for `values` of shape (n_labelled, k)."""
        solved = np.empty(values.shape, np.float32)
        for block in self._blocks:
            rest = values[block.span]
            if start := block.span.start:
                rest = rest - block.left @ solved[:start]
            solved[block.span] = block.inverse @ np.ascontiguousarray(rest)
        return solved

    def backward(self, values: Float32s) -> Float32s:
        """`L⁻ᵀ values`."""
        solved = values.copy()
        for block in reversed(self._blocks):
            solved[block.span] = block.inverse.T @ solved[block.span]
            solved[: block.span.start] -= block.left.T @ solved[block.span]
        return solved

    def left_out_errors(self, residuals: Float32s, positions: Indices) -> Float32s:
        """How far the rows at `positions` would be mispredicted, were each left out in turn."""
        errors = self.backward(self.forward(residuals))[positions]
        for part in blocks(len(positions), _LARGEST_BLOCK):
            units = np.arange(len(self.labelled))[:, None] == positions[part]
            errors[part] /= np.square(self.forward(units.astype(np.float32))).sum(axis=0)[:, None]
        return errors

    def explained(self, rows: Features) -> Float32s:
        """How much of each row's variance the labels account for. Nothing is kept."""
        explained = np.empty(len(rows), np.float32)
        for part in blocks(len(rows), 4 * _LARGEST_BLOCK):
            whitened = self.forward(self.kernel(self.labelled, rows[part]))
            explained[part] = np.square(whitened).sum(axis=0)
        return explained

    def whiten(self, rows: Features) -> Whitened:
        """For any rows. Each block keeps its part for as long as the object `rows` lives."""
        done: list[tuple[slice, Float32s]] = []
        explained = np.zeros(len(rows), np.float32)
        for block in self._blocks:
            if (solved := block.solved.get(rows)) is None:
                values = self.kernel(self.labelled[block.span], rows)
                for span, earlier in done:
                    values -= block.left[:, span] @ earlier
                values = block.inverse @ values
                squares = np.einsum("ij,ij->j", values, values)
                solved = block.solved[rows] = _Solved(values, explained + squares)
            done.append((block.span, solved.rows))
            explained = solved.explained
        return Whitened(done, explained)
