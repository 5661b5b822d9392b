"""From typed columns to blocks of features."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askwell.core.dataset import Block, BlockKind
from askwell.datasets.description import ColumnType
from askwell.ingest.columns import dates, numbers, vectors
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.indicators import one_hot
from askwell.ingest.columns.spellings import (
    NO_NUMBER,
    without,
)
from askwell.ingest.columns.words import count_words
from askwell.ingest.table import Table, check_size
from askwell.numerics.arrays import Floats, Matrix, is_sparse
from askwell.settings import Settings

_ROWS_AT_ONCE = 2048
_MOST_UNREADABLE = 1000


def feature_blocks(columns: list[Cells], settings: Settings) -> list[Block]:
    """The feature columns as blocks. Words come first, so a word's index is its column."""

    def having(*types: ColumnType) -> list[Cells]:
        return [cells for cells in columns if cells.type in types]

    blocks = []
    if texts := having(ColumnType.TEXT):
        blocks.append(_words(texts))
    if measured := having(ColumnType.NUMBER, ColumnType.DATE):
        blocks.append(_numbers(measured, BlockKind.NUMBERS))
    embeddings = having(ColumnType.VECTOR)
    if coordinates := [cells for cells in embeddings if _is_coordinate(cells)]:
        blocks.append(_numbers(coordinates, BlockKind.VECTORS))
    blocks += [_vectors(cells, settings) for cells in embeddings if not _is_coordinate(cells)]
    if discrete := having(ColumnType.CATEGORY, ColumnType.SEQUENCE):
        matrix, names = one_hot(discrete)
        blocks.append(Block(BlockKind.INDICATORS, _compact(matrix), names, discovered=True))
    return blocks


def matrix_block(table: Table, taken: list[int]) -> Block:
    """The features that came as a matrix, less the columns at the positions `taken`."""
    assert table.matrix is not None
    names: list[str] = []
    if is_sparse(table.matrix):
        matrix = sparse.csr_array(table.matrix, dtype=np.float64)
        if any(column is None for column in table.columns):
            kept = np.delete(np.arange(len(table.names)), taken)
            matrix, names = matrix[:, kept], [table.names[at] for at in kept]
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix, values = _compact(matrix), matrix.data
    else:
        matrix = values = np.ascontiguousarray(table.matrix, np.float64)
    if (is_infinite := np.abs(values) > numbers.LARGEST).any():
        values[is_infinite] = np.nan
        table.warnings.append(f"Infinite values, taken as missing: {is_infinite.sum():,}.")
    are_counts = is_sparse(matrix) and (values >= 0).all() and not (values % 1).any()
    if not is_sparse(matrix) and vectors.is_embedding(matrix):
        return Block(BlockKind.VECTORS, matrix, names)
    return Block(BlockKind.WORDS if are_counts else BlockKind.NUMBERS, matrix, names)


def image_block(table: Table) -> Block:
    """The images' thumbnails as features from 0 to 1."""
    return Block(BlockKind.THUMBNAILS, np.stack([image.thumbnail for image in table.images]) / 255)


def _words(columns: list[Cells]) -> Block:
    for cells in columns:
        cells.missing = cells.strings.null_count
    space = pa.scalar(" ", pa.large_string())
    texts = columns[0].strings.fill_null("")
    for cells in columns[1:]:
        texts = pc.binary_join_element_wise(texts, cells.strings.fill_null(""), space)
    counts, words = count_words(texts)
    return Block(BlockKind.WORDS, _compact(counts), words, discovered=True)


def _numbers(columns: list[Cells], kind: BlockKind) -> Block:
    read = [_measurements(cells) for cells in columns]
    matrix = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(matrix), _ROWS_AT_ONCE):  # In pieces that stay in the cache.
        rows = slice(start, start + _ROWS_AT_ONCE)
        matrix[rows] = np.array([values[rows] for values in read]).T
    return Block(kind, matrix, [cells.name for cells in columns])


def _measurements(cells: Cells) -> Floats:
    is_date = cells.type is ColumnType.DATE
    found = dates.read(cells) if is_date else cells.numbers
    cells.missing = int(np.isnan(found.values).sum())
    if not is_date and cells.unit and (unit := "".join(cells.unit).strip().strip("'=\"")):
        cells.note = f"in {unit}"
    if unreadable := int(found.is_unreadable.sum()):
        kind, example = "dates" if is_date else "finite numbers", cells.example(found.is_unreadable)
        spellings = cells.strings.filter(found.is_unreadable).unique()
        cells.schema.unreadable = tuple(spellings[:_MOST_UNREADABLE].to_pylist())
        if unreadable > len(cells) - cells.missing:
            cells.refuse(f"does not hold {kind}: it has {example}")
        cells.warn(
            f"has cells that are not {kind}, taken as missing: {unreadable:,}, such as {example}."
        )
    return found.values


def _is_coordinate(cells: Cells) -> bool:
    if cells.is_stored:
        return cells.schema.width is None
    return cells.numeric_share > 0.5 and not cells.numbers.is_unreadable.all()


def _vectors(cells: Cells, settings: Settings) -> Block:
    if cut := next((cell for cell in cells.sample if "..." in cell), None):
        example = cells.example(np.asarray(pc.equal(cells.strings, cut).fill_null(False)))
        cells.refuse(f"has {example}, which was cut short with '...'; save vectors as lists")
    lists = cells.raw
    is_typed = cells.is_typed_list and not pa.types.is_nested(lists.type.value_type)
    if not is_typed:
        lists = vectors.as_lists(without(cells.strings, NO_NUMBER), cells.sample)
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    width = cells.common_length(lengths, "numbers")
    check_size(len(cells), width, settings)
    items = pc.list_flatten(lists)
    found = numbers.read_plain(items)
    if found is None and not is_typed:
        found = numbers.read(items, ".", is_given=True)
    if found is None:
        cells.refuse("does not hold lists of numbers")
    matrix = np.full((len(cells), width), np.nan)
    matrix[lengths > 0] = found.values.reshape(-1, width)
    if found.is_unreadable.any():
        is_faulty = np.zeros(len(cells), bool)
        is_faulty[lengths > 0] = found.is_unreadable.reshape(-1, width).any(axis=1)
        cells.refuse(f"has {cells.example(is_faulty)}, which is not a list of finite numbers")
    cells.note = f"{width:,} numbers each"
    return Block(BlockKind.VECTORS, matrix, [f"{cells.name}[{at}]" for at in range(width)])


def _compact(matrix: Matrix) -> Matrix:
    if max(matrix.nnz, *matrix.shape) < 2**31:
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return matrix
