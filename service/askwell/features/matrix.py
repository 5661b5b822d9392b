"""Turning a data set's columns into the matrix that a learner sees."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import accumulate
from math import sqrt
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Modality
from askwell.core.extras import Span
from askwell.core.learner import View
from askwell.features import scaling
from askwell.features.encoded import encoded_block, with_vectors
from askwell.numerics.arrays import Indices, Matrix, is_sparse

Preprocess: TypeAlias = Literal["auto", "standardize", "none"]

# Categories are made dense up to this size, since more methods can then use them.
_DENSE_COLUMNS = 2048
_DENSE_CELLS = 2**25
_COUNTED_WORDS = 5000
"""Smoothing adds a count for every word, so a larger vocabulary drowns a few hundred labels."""
_VECTOR_VARIANCE = 10.0
"""An embedding weighs as much as this many standardized columns, however wide it is."""
_MIXED_TEXT_LENGTH = 5.0
"""Any longer, and a text would leave the columns beside it no say."""


class Features(NamedTuple):
    """A feature matrix, with its columns' names."""

    matrix: Matrix
    """One row for each row of the data set."""
    names: Sequence[str]
    spans: tuple[Span, ...] = ()
    """Which columns each block became."""


class Outline(NamedTuple):
    """What `prepare` will give, as far as that is known before any split."""

    dimensions: int
    """At most this many: words and categories that only test rows have are dropped."""
    row_values: float
    sparse: bool
    nonnegative: bool


class Preprocessor(NamedTuple):
    """Turns the blocks of any rows into features, as `prepare` did for a data set's own."""

    transforms: tuple[tuple[scaling.Transform, ...], ...]
    """For each block, in order."""
    is_sparse: bool
    replaced_block: int | None
    """The block whose place an encoder's vectors take."""

    def __call__(self, blocks: Sequence[Matrix], vectors: Matrix | None) -> Matrix:
        matrices = [matrix for at, matrix in enumerate(blocks) if at != self.replaced_block]
        if self.replaced_block is not None:
            matrices.append(np.asarray(vectors, np.float64))
        for at, (_, transforms) in enumerate(zip(matrices, self.transforms, strict=True)):
            for transform in transforms:
                matrices[at] = transform(matrices[at])
        return _joined(matrices, self.is_sparse)


class _Part:
    """A block on its way to being features, and the transforms that it has been through."""

    def __init__(self, block: Block) -> None:
        self.block, self.matrix, self.names = block, block.matrix, block.names
        self.has_gaps = block.has_gaps
        self.applied: list[scaling.Transform] = []

    def apply(self, transform: scaling.Transform) -> None:
        self.matrix = transform(self.matrix)
        self.applied.append(transform)

    def fill_gaps(self, fit_rows: Indices) -> None:
        if self.has_gaps:
            self.apply(scaling.Fill.fit(self.matrix, fit_rows))
            self.has_gaps = False


class _Step(Enum):
    KEEP = auto()
    STANDARDIZE = auto()
    STANDARDIZE_TOGETHER = auto()
    UNIT_RANGE = auto()
    SHRINK = auto()
    TF_IDF = auto()
    COMMON_WORDS = auto()


def prepare(dataset: Dataset, fit_rows: Indices, preprocess: Preprocess, view: View) -> Features:
    """Features for every row, from statistics of `fit_rows` alone."""
    dataset = dataset if keeps_words(dataset, view) else with_vectors(dataset)
    return _prepare(dataset, fit_rows, preprocess, view)[0]


def fit_preprocessor(
    dataset: Dataset, fit_rows: Indices, preprocess: Preprocess, view: View
) -> Preprocessor:
    """What `prepare` does, in a form that other rows can go through."""
    replaced = None
    if dataset.encoding and not keeps_words(dataset, view):
        replaced, dataset = encoded_block(dataset), with_vectors(dataset)
    features, parts = _prepare(dataset, fit_rows, preprocess, view)
    # Later rows may have gaps where the data set has none.
    fills = (
        () if b.discovered else (scaling.Fill.fit(b.matrix, fit_rows),) for b in dataset.blocks
    )
    transforms = tuple((*fill, *part.applied) for fill, part in zip(fills, parts, strict=True))
    return Preprocessor(transforms, is_sparse(features.matrix), replaced)


def _prepare(
    dataset: Dataset, fit_rows: Indices, preprocess: Preprocess, view: View
) -> tuple[Features, list[_Part]]:
    stays_sparse = _stays_sparse(dataset)
    parts = []
    for block in dataset.blocks:
        step, part = _step(block, dataset, preprocess, view), _Part(block)
        if not is_sparse(block.matrix):
            _prepare_dense(part, fit_rows, step)
        elif stays_sparse:
            _prepare_sparse(part, fit_rows, step, preprocess)
        else:
            _prepare_sparse(part, fit_rows, _Step.KEEP, preprocess)
            part.apply(scaling.Convert(to_sparse=False))
            _prepare_dense(part, fit_rows, step)
        width = part.matrix.shape[1]
        if step is _Step.TF_IDF and view in (View.LINEAR, View.PENALIZED):
            part.apply(scaling.Multiply(_text_length(width, is_alone=len(dataset.blocks) == 1)))
        if step is _Step.STANDARDIZE_TOGETHER and view is View.PENALIZED:
            part.apply(scaling.Multiply(sqrt(_VECTOR_VARIANCE / max(width, _VECTOR_VARIANCE))))
        parts.append(part)
    ends = list(accumulate((part.matrix.shape[1] for part in parts), initial=0))
    spans = tuple(map(Span, (block.kind for block in dataset.blocks), ends, ends[1:]))
    matrix = _joined([part.matrix for part in parts], stays_sparse)
    return Features(matrix, _joined_names(parts), spans if ends[-1] else ()), parts


def outline(dataset: Dataset, preprocess: Preprocess, view: View) -> Outline:
    """Describe the features cheaply, without making them."""
    dataset = dataset if keeps_words(dataset, view) else with_vectors(dataset, is_outline=True)
    stays_sparse = _stays_sparse(dataset)
    stored = sum(block.matrix.size for block in dataset.blocks)

    def width(block: Block) -> int:
        is_cut = _step(block, dataset, preprocess, view) is _Step.COMMON_WORDS
        return int(min(block.matrix.shape[1], _COUNTED_WORDS) if is_cut else block.matrix.shape[1])

    def is_nonnegative(block: Block) -> bool:
        step = _step(block, dataset, preprocess, view)
        if step in (_Step.STANDARDIZE, _Step.STANDARDIZE_TOGETHER):
            return stays_sparse and is_sparse(block.matrix) and block.is_nonnegative
        return step is _Step.UNIT_RANGE or block.is_nonnegative

    dimensions = sum(map(width, dataset.blocks))
    row_values = stored / dataset.rows if stays_sparse else dimensions
    return Outline(dimensions, row_values, stays_sparse, all(map(is_nonnegative, dataset.blocks)))


def keeps_words(dataset: Dataset, view: View) -> bool:
    """Whether this view has the words where others have an encoder's vectors in their place."""
    return view is View.COUNTS or (view is View.ALL and dataset.modality is not Modality.IMAGE)


def _stays_sparse(dataset: Dataset) -> bool:
    sparse_blocks = [block for block in dataset.blocks if is_sparse(block.matrix)]
    if any(block.kind is not BlockKind.INDICATORS for block in sparse_blocks):
        return True
    width = sum(block.matrix.shape[1] for block in dataset.blocks)
    is_small = width <= _DENSE_COLUMNS and width * dataset.rows <= _DENSE_CELLS
    stored = sum(block.matrix.size for block in dataset.blocks)
    return bool(not is_small and 2 * stored < width * dataset.rows)


def _step(block: Block, dataset: Dataset, preprocess: Preprocess, view: View) -> _Step:
    if preprocess != "auto":
        return _Step.STANDARDIZE if preprocess == "standardize" else _Step.KEEP
    if block.kind is BlockKind.WORDS:
        if view is not View.COUNTS:
            return _Step.TF_IDF
        return _Step.COMMON_WORDS if block.discovered else _Step.KEEP
    if block.kind is BlockKind.INDICATORS or view is View.RAW:
        return _Step.KEEP
    if view is View.COUNTS:
        # Beside words or categories, a salary must not count as 50,000 occurrences.
        is_mixed = any(other.discovered for other in dataset.blocks)
        return _Step.UNIT_RANGE if is_mixed and not is_sparse(block.matrix) else _Step.KEEP
    if is_sparse(block.matrix):
        return _Step.SHRINK
    return _Step.STANDARDIZE if block.kind is BlockKind.NUMBERS else _Step.STANDARDIZE_TOGETHER


def _text_length(words: int, is_alone: bool) -> float:
    """The length at which TF-IDF suits defaults made for standardized numbers.

    Unrelated texts are then `words` apart in squared distance, as `gamma = 1/d` supposes, and
    `C = 1` leaves a model free to fit them.
    """
    length = sqrt(words / 2)
    return length if is_alone else min(length, _MIXED_TEXT_LENGTH)


def _common_words(uses: Indices, rows: int) -> Indices:
    """The most widely used words, less those that most rows have: they tell little but length."""
    telling = np.flatnonzero((uses > 0) & (2 * uses <= rows))
    return np.sort(telling[np.argsort(-uses[telling], kind="stable")[:_COUNTED_WORDS]])


def _prepare_dense(part: _Part, fit_rows: Indices, step: _Step) -> None:
    if step is _Step.TF_IDF:
        part.apply(scaling.Convert(to_sparse=True))
        names, part.block = part.names, Block(part.block.kind, part.matrix)
        _prepare_sparse(part, fit_rows, step, "none")
        part.apply(scaling.Convert(to_sparse=False))
        part.names = names
    elif step in (_Step.STANDARDIZE, _Step.STANDARDIZE_TOGETHER):
        together = step is _Step.STANDARDIZE_TOGETHER
        part.apply(scaling.Standardize.fit(part.matrix, fit_rows, part.has_gaps, together))
    else:
        part.fill_gaps(fit_rows)
        if step is _Step.UNIT_RANGE:
            part.apply(scaling.UnitRange.fit(part.matrix, fit_rows))


def _prepare_sparse(part: _Part, fit_rows: Indices, step: _Step, preprocess: Preprocess) -> None:
    block = part.block
    part.fill_gaps(fit_rows)
    keeps_columns = preprocess != "auto" and not block.discovered
    if keeps_columns and step is _Step.KEEP:
        return

    # A column that no fitted row uses would still change smoothing and default kernel widths.
    uses = scaling.column_uses(part.matrix, fit_rows)
    is_kept = np.full(len(uses), True) if keeps_columns else uses > 0
    if block.discovered and block.kind is BlockKind.INDICATORS:
        is_kept &= uses < len(fit_rows)
    kept = np.flatnonzero(is_kept)
    if step is _Step.COMMON_WORDS and len(kept) > _COUNTED_WORDS:
        kept = _common_words(uses, len(fit_rows))
    if step is _Step.TF_IDF:
        weights = 1 + np.log((1 + len(fit_rows)) / (1 + uses[kept]))
        part.apply(scaling.Select(kept, weights, tf_idf=True))
    else:
        part.apply(scaling.Select(kept, np.ones(len(kept)), tf_idf=False))
    if step is _Step.STANDARDIZE:
        part.apply(scaling.Divide(scaling.sparse_deviations(part.matrix, fit_rows)))
    elif step is _Step.SHRINK:
        part.apply(scaling.Divide(scaling.sparse_peaks(part.matrix, fit_rows)))

    if len(block.names):
        part.names = [block.names[column] for column in kept.tolist()]
    elif block.kind is BlockKind.WORDS:
        # Numbered words keep their numbers, so a question about one means the same in each split.
        part.names = list(map(str, kept.tolist()))


def _joined(parts: list[Matrix], stays_sparse: bool) -> Matrix:
    matrices = [part for part in parts if part.shape[1]] or [np.zeros((parts[0].shape[0], 1))]
    matrices = [sparse.csr_array(matrix) if stays_sparse else matrix for matrix in matrices]
    if len(matrices) == 1:
        return matrices[0]
    return sparse.hstack(matrices, "csr") if stays_sparse else np.hstack(matrices)


def _joined_names(parts: list[_Part]) -> Sequence[str]:
    parts = [part for part in parts if part.matrix.shape[1]]
    if len(parts) <= 1:
        return parts[0].names if parts else ()
    return [name for part in parts for name in part.names or map(str, range(part.matrix.shape[1]))]
