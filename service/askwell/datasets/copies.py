"""Finding rows that repeat one another."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.datasets.bookkeeping import bookkeeping_columns
from askwell.numerics.arrays import Floats, Indices, Matrix, blocks, is_sparse

Hashes: TypeAlias = NDArray[np.uint64]

_CELLS_AT_ONCE = 2**15
_FEWEST_TEXTS = 20
"""Fewer texts that each recur are a category in words, such as the answers to a survey."""
_FEWEST_ORIGINALS = 50
"""Fewer rows that each recur describe a few places or machines, which new data will have too."""


def copies_to_keep_together(features: Sequence[Block], targets: Sequence[Target]) -> Indices | None:
    """A code for each row, shared by the rows that a split must not separate; None if none are.

    Those are the rows with one text, whatever their other columns hold, or else rows that are
    equal in all but their bookkeeping columns.
    """
    matrices = [block.matrix for block in features]
    words = next((b.matrix for b in features if b.kind is BlockKind.WORDS and b.discovered), None)
    if words is None:
        if (codes := _copies_despite_bookkeeping(features, targets)) is not None:
            return codes
        codes = copy_codes(*matrices)
    else:
        is_empty = np.diff(words.indptr) == 0  # Empty texts are not copies of each other.
        own_codes = np.where(is_empty, np.arange(len(is_empty)), -1)[:, None]
        codes = copy_codes(words, own_codes)
        if codes.max() + 1 - is_empty.sum() < min(_FEWEST_TEXTS, (~is_empty).sum() / 2):
            codes = copy_codes(own_codes, *matrices)
    repeats = len(codes) - int(codes.max()) - 1
    is_honest = not repeats or (words is None and _could_be_chance(features, repeats))
    return None if is_honest else codes


def image_copies(images: Sequence[bytes]) -> Indices | None:
    """As `copies_to_keep_together`, for rows that are image files."""
    codes: dict[bytes, int] = {}
    coded = np.array([codes.setdefault(image, len(codes)) for image in images])
    return coded if len(codes) < len(images) else None


def _copies_despite_bookkeeping(
    features: Sequence[Block], targets: Sequence[Target]
) -> Indices | None:
    """Codes that disregard the bookkeeping columns, or None if the table has none."""
    found = list(_source_columns(features))
    columns = [column for column in found if column is not None]
    if len(columns) < len(found) or not (disregarded := bookkeeping_columns(columns)):
        return None
    codes = copy_codes(*(one[:, None] for at, one in enumerate(columns) if at not in disregarded))
    if codes.max() < _FEWEST_ORIGINALS or any(_mostly_differs(one, codes) for one in targets):
        return None
    return codes


def _mostly_differs(target: Target, codes: Indices) -> bool:
    """Whether rows with one code are measurements at several doses or ages, rather than copies."""
    rows = np.flatnonzero(target.is_labelled)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    changes = np.diff(target.values[rows])[np.diff(codes[rows]) == 0]
    return 2 * int(np.count_nonzero(changes)) > len(changes)


def _could_be_chance(features: Sequence[Block], repeats: int) -> bool:
    """Whether rows would repeat at least half as often with each column shuffled on its own."""
    generator = np.random.default_rng(0)
    hashes = np.zeros(features[0].matrix.shape[0], np.uint64)
    for column in _source_columns(features):
        if column is None:
            return False
        hashes = _scrambled(hashes + generator.permutation(column + 0.0).view(np.uint64))
        if 2 * np.count_nonzero(np.diff(np.sort(hashes)) == 0) < repeats:
            return False
    return True


def _source_columns(features: Sequence[Block]) -> Iterator[Floats | None]:
    """Each number, and each category's codes. None for a sparse block with no such columns."""
    for block in features:
        matrix = block.matrix
        if not is_sparse(matrix):
            yield from matrix.T
        elif block.kind is BlockKind.INDICATORS and not np.ptp(np.diff(matrix.indptr)):
            yield from matrix.indices.reshape(matrix.shape[0], -1).T
        else:
            yield None


def count_copies(dataset: Dataset) -> tuple[int, int]:
    """Rows that repeat an earlier row's features, and rows whose copies have another label."""
    codes = copy_codes(*(block.matrix for block in dataset.blocks))
    duplicates = dataset.rows - int(codes.max()) - 1
    if not duplicates or not dataset.targets:
        return duplicates, 0
    rows = dataset.labelled_rows
    labels = np.column_stack([target.values[rows] for target in dataset.targets])
    _, first = np.unique(copy_codes(codes[rows, None], labels), return_index=True)
    labels_per_code = np.bincount(codes[rows][first])
    return duplicates, int((labels_per_code[codes[rows]] > 1).sum())


def originals_of(dataset: Dataset, repeating: Indices, among: Indices) -> Indices:
    """For each of the rows `repeating`, one row of `among` with the same features, if it has one.

    No row is given twice, and none where rows are equal only by chance.
    """
    if dataset.copies is None or not len(repeating):
        return among[:0]
    codes = copy_codes(dataset.copies[:, None], *(block.matrix for block in dataset.blocks))
    wanted = np.bincount(codes[repeating], minlength=len(codes))
    ordered = among[np.argsort(codes[among], kind="stable")]
    place_among_equals = np.arange(len(ordered)) - codes[ordered].searchsorted(codes[ordered])
    return np.sort(ordered[place_among_equals < wanted[codes[ordered]]])


def copy_codes(*matrices: Matrix) -> Indices:
    """A code for each row, counted from 0 and shared by rows that are equal in every matrix."""
    hashes = np.zeros(matrices[0].shape[0], np.uint64)
    for matrix in matrices:
        hashes = _scrambled(hashes)
        step = max(1, _CELLS_AT_ONCE * len(hashes) // max(matrix.size, 1))
        for rows in blocks(len(hashes), step):
            hashes[rows] += _row_hashes(matrix[rows])
    codes: Indices = np.unique(hashes, return_inverse=True)[1]
    return codes


def _row_hashes(matrix: Matrix) -> Hashes:
    if not is_sparse(matrix):
        cells = _cell_hashes(matrix, np.arange(matrix.shape[1]))
        return np.asarray(cells.sum(axis=1), np.uint64)
    running = np.zeros(matrix.nnz + 1, np.uint64)
    np.cumsum(_cell_hashes(matrix.data, matrix.indices), out=running[1:])
    return np.asarray(np.diff(running[matrix.indptr]), np.uint64)


def _cell_hashes(values: Floats, columns: Indices) -> Hashes:
    bits = (values + 0.0).view(np.uint64)  # The sum turns -0.0 into 0.0.
    return _scrambled(_scrambled(bits) + columns.astype(np.uint64))


def _scrambled(bits: Hashes) -> Hashes:
    """The SplitMix64 mixing step (Steele, Lea and Flood, 2014)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
