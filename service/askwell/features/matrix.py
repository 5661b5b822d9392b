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
from askwell.features.encoded import with_vectors
from askwell.numerics.arrays import Indices, Matrix, dense, is_sparse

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
    stays_sparse = _stays_sparse(dataset)
    parts = []
    for block in dataset.blocks:
        step = _step(block, dataset, preprocess, view)
        if not is_sparse(block.matrix):
            matrix, names = _dense_part(block, fit_rows, step), block.names
        elif stays_sparse:
            matrix, names, _ = _sparse_part(block, fit_rows, step, preprocess)
        else:
            matrix, names, _ = _sparse_part(block, fit_rows, _Step.KEEP, preprocess)
            matrix = _dense_part(Block(block.kind, dense(matrix)), fit_rows, step)
        if step is _Step.TF_IDF and view in (View.LINEAR, View.PENALIZED):
            matrix *= _text_length(matrix.shape[1], is_alone=len(dataset.blocks) == 1)
        if step is _Step.STANDARDIZE_TOGETHER and view is View.PENALIZED:
            matrix *= sqrt(_VECTOR_VARIANCE / max(matrix.shape[1], _VECTOR_VARIANCE))
        parts.append(Features(matrix, names))
    ends = list(accumulate((part.matrix.shape[1] for part in parts), initial=0))
    spans = tuple(map(Span, (block.kind for block in dataset.blocks), ends, ends[1:]))
    return _joined(parts, stays_sparse)._replace(spans=spans if ends[-1] else ())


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


def _dense_part(block: Block, fit_rows: Indices, step: _Step) -> Matrix:
    matrix = block.matrix
    if step is _Step.TF_IDF:
        counts = Block(block.kind, sparse.csr_array(matrix))
        return dense(_sparse_part(counts, fit_rows, step, "none").matrix)
    if step in (_Step.STANDARDIZE, _Step.STANDARDIZE_TOGETHER):
        together = step is _Step.STANDARDIZE_TOGETHER
        return scaling.standardized(matrix, fit_rows, block.has_gaps, together)
    if block.has_gaps:
        matrix = scaling.filled(matrix, fit_rows)
    return scaling.in_unit_range(matrix, fit_rows) if step is _Step.UNIT_RANGE else matrix


def _sparse_part(block: Block, fit_rows: Indices, step: _Step, preprocess: Preprocess) -> Features:
    matrix = block.matrix
    if block.has_gaps:
        matrix = scaling.filled(matrix, fit_rows)
    keeps_columns = preprocess != "auto" and not block.discovered
    if keeps_columns and step is _Step.KEEP:
        return Features(matrix, block.names)

    # A column that no fitted row uses would still change smoothing and default kernel widths.
    uses = scaling.column_uses(matrix, fit_rows)
    is_kept = np.full(len(uses), True) if keeps_columns else uses > 0
    if block.discovered and block.kind is BlockKind.INDICATORS:
        is_kept &= uses < len(fit_rows)
    kept = np.flatnonzero(is_kept)
    if step is _Step.COMMON_WORDS and len(kept) > _COUNTED_WORDS:
        kept = _common_words(uses, len(fit_rows))
    if step is _Step.TF_IDF:
        weights = 1 + np.log((1 + len(fit_rows)) / (1 + uses[kept]))
        matrix = scaling.selected(matrix, kept, weights, tf_idf=True)
    else:
        matrix = scaling.selected(matrix, kept, np.ones(len(kept)), tf_idf=False)
    if step is _Step.STANDARDIZE:
        matrix.data /= scaling.sparse_deviations(matrix, fit_rows)[matrix.indices]
    elif step is _Step.SHRINK:
        matrix.data /= scaling.sparse_peaks(matrix, fit_rows)[matrix.indices]

    if len(block.names):
        return Features(matrix, [block.names[column] for column in kept.tolist()])
    # Numbered words keep their numbers, so that a question about one means the same in each split.
    return Features(matrix, list(map(str, kept.tolist())) if block.kind is BlockKind.WORDS else ())


def _joined(parts: list[Features], stays_sparse: bool) -> Features:
    rows = parts[0].matrix.shape[0]
    parts = [part for part in parts if part.matrix.shape[1]]
    if not parts:
        nothing = np.zeros((rows, 1))
        return Features(sparse.csr_array(nothing) if stays_sparse else nothing, ())
    matrices = [sparse.csr_array(part.matrix) if stays_sparse else part.matrix for part in parts]
    if len(parts) == 1:
        return Features(matrices[0], parts[0].names)
    names: list[str] = []
    for part in parts:
        names += part.names or map(str, range(part.matrix.shape[1]))
    return Features(sparse.hstack(matrices, "csr") if stays_sparse else np.hstack(matrices), names)
