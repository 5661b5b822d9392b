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
_MOST_EXPORTS = 5
"""More rows that share most columns are those of one branch or machine, joined to its details."""


def copies_to_keep_together(features: Sequence[Block], targets: Sequence[Target]) -> Indices | None:
    """A code for each row, shared by the rows that a split must not separate; None if none are.

    Those are the rows with one text, whatever their other columns hold, or else rows that are
    equal in all but their bookkeeping columns.
    """
    words = next((b for b in features if b.kind is BlockKind.WORDS and b.discovered), None)
    if words is None:
        return _table_copies(features, targets)
    others = [block for block in features if block is not words]
    texts, is_empty = copy_codes(words.matrix), np.diff(words.matrix.indptr) == 0
    if others and len(np.unique(texts[~is_empty])) < min(_FEWEST_TEXTS, (~is_empty).sum() / 2):
        return _table_copies([*others, Block(BlockKind.NUMBERS, texts[:, None] + 0.0)], targets)
    # Rows without a text are copies only by their other columns.
    by_others = _table_copies(others, targets) if others and is_empty.any() else None
    own_codes = np.arange(len(texts)) if by_others is None else by_others
    codes = copy_codes(texts[:, None], np.where(is_empty, own_codes, -1)[:, None])
    return codes if codes.max() + 1 < len(codes) else None


def _table_copies(features: Sequence[Block], targets: Sequence[Target]) -> Indices | None:
    if (codes := _copies_despite_bookkeeping(features, targets)) is not None:
        return codes
    codes = copy_codes(*(block.matrix for block in features))
    repeats = len(codes) - int(codes.max()) - 1
    return None if not repeats or _could_be_chance(features, repeats) else codes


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
    are_few = np.median(np.bincount(codes)[codes]) <= _MOST_EXPORTS
    return codes if are_few and all(_share_labels(codes, one) for one in targets) else None


def _share_labels(codes: Indices, target: Target) -> bool:
    """Whether rows with one code differ in their label at most half as often as other rows do.

    Measurements of one sample at several doses or ages do not.
    """
    rows = np.flatnonzero(target.is_labelled)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    differs, is_pair = np.diff(target.values[rows]) != 0, np.diff(codes[rows]) == 0
    if is_pair.all() or not is_pair.any():
        return True
    return bool(2 * differs[is_pair].mean() <= differs[~is_pair].mean())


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
    """For each of the rows `repeating`, one row of `among` that it is a copy of, if it has one.

    No row is given twice, and none where rows are equal only by chance.
    """
    if dataset.copies is None or not len(repeating):
        return among[:0]
    codes = dataset.copies
    if dataset.modality is not None:  # One text or image may be in rows that are not the same.
        codes = copy_codes(codes[:, None], *(block.matrix for block in dataset.blocks))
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
