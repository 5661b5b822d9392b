"""From typed columns to blocks of features."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from askwell.core.dataset import Block, BlockKind
from askwell.datasets.description import ColumnType
from askwell.ingest.columns import dates, numbers, vectors
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.spelling_variants import joined
from askwell.ingest.columns.spellings import (
    NO,
    NO_CATEGORY,
    NO_NUMBER,
    NO_VALUE,
    YES,
    folded,
    without,
)
from askwell.ingest.columns.words import count_words
from askwell.ingest.table import Table, check_size
from askwell.numerics.arrays import Floats, Indices, Matrix, is_sparse
from askwell.settings import Settings

_ROWS_AT_ONCE = 2048
_MOST_UNREADABLE = 1000
_ABSENT = NO_VALUE | NO_CATEGORY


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
        blocks.append(_indicators(discrete))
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
    width = _common_length(cells, lengths, "numbers")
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


def _common_length(cells: Cells, lengths: Indices, unit: str) -> int:
    """The length that all cells have; 0 stands for a missing one."""
    cells.missing = int((lengths == 0).sum())
    if (width := cells.schema.width) is None:
        if cells.missing == len(cells):
            cells.refuse("is empty")
        found, counts = np.unique(lengths[lengths > 0], return_counts=True)
        width = cells.schema.width = int(found[np.argmax(counts)])
    if (is_other := (lengths > 0) & (lengths != width)).any():
        row, usual = int(np.argmax(is_other)), "the upload" if cells.is_stored else "most rows"
        place = cells.table.place(row)
        cells.refuse(f"has {lengths[row]:,} {unit} in {place}, but {width:,} in {usual}")
    return width


def _indicators(columns: list[Cells]) -> Block:
    parts, names = [], list[str]()
    for cells in columns:
        codes, found = (_categories if cells.type is ColumnType.CATEGORY else _positions)(cells)
        parts.append(np.where(codes < 0, -1, codes + len(names)).astype(np.int32))
        names += found
    codes = np.hstack(parts)
    is_set = codes >= 0
    arrays = np.ones(is_set.sum()), codes[is_set], np.append(0, np.cumsum(is_set.sum(axis=1)))
    matrix = sparse.csr_array(arrays, shape=(len(codes), len(names)))
    return Block(BlockKind.INDICATORS, _compact(matrix), names, discovered=True)


def _categories(cells: Cells) -> tuple[Indices, list[str]]:
    """A column of codes and their names. That a value is missing is one more category."""
    codes, spellings = cells.coded()
    schema = cells.schema
    if cells.is_stored:
        codes, spellings = _as_in_upload(cells, codes, spellings)
    else:
        schema.joins_spellings = not cells.hint and cells.position not in cells.table.declared
        if schema.joins_spellings:
            codes, spellings = joined(cells, codes, spellings, list(map(folded, spellings)))
    is_absent = np.array([*(text.lower() in _ABSENT for text in spellings), True])
    if "NA" in spellings and _is_na_a_value(cells, spellings):
        is_absent[spellings.index("NA")] = False
    kept = np.flatnonzero(~is_absent)
    renumbered = np.full(len(is_absent), len(kept))
    renumbered[kept] = np.arange(len(kept))
    cells.missing, cells.note = int(is_absent[codes].sum()), f"{len(kept):,} categories"
    schema.categories = tuple(spellings[code] for code in kept)
    names = [f"{cells.name}={category}" for category in schema.categories]
    return renumbered[codes, None], [*names, f"{cells.name}=?"] if cells.missing else names


def _as_in_upload(cells: Cells, codes: Indices, spellings: list[str]) -> tuple[Indices, list[str]]:
    """Respell the categories that the upload has. New ones join only each other."""
    known, joins = set(cells.schema.categories), cells.schema.joins_spellings
    if known.issuperset(spellings):
        return codes, spellings
    # A DataFrame holds the categories 007 and TRUE as 7.0 and True.
    is_typed = cells.is_typed_number or pa.types.is_boolean(cells.raw.type)
    meaning = _typed_value if is_typed else folded if joins else str
    usual = {meaning(text): text for text in reversed(cells.schema.categories)}
    respelled: dict[str, int] = {}
    renumbered = []
    for text in spellings:
        if text not in known:
            is_absent = joins and folded(text) in _ABSENT
            text = usual.setdefault(meaning(text), "?" if is_absent else text)
        renumbered.append(respelled.setdefault(text, len(respelled)))
    return np.array([*renumbered, -1])[codes], list(respelled)


def _typed_value(text: str) -> str:
    try:
        return repr(float(text))
    except ValueError:
        return text.lower()


def _is_na_a_value(cells: Cells, spellings: list[str]) -> bool:
    """Beside EU or APAC it is a place; and a file that leaves cells empty has no need of NA."""
    if cells.is_stored:
        return "NA" in cells.schema.categories
    others = [text for text in spellings if text.lower() not in _ABSENT | YES | NO]
    are_codes = bool(others) and all(re.fullmatch("[A-Z]{2,5}", text) for text in others)
    return are_codes or cells.hint == "category" or cells.strings.null_count > 0


def _positions(cells: Cells) -> tuple[Indices, list[str]]:
    """A column of codes for each position at which the sequences differ, and their names."""
    strings = pc.ascii_upper(without(cells.strings, _ABSENT)).fill_null("")
    # Protein language models take them with spaces.
    if all(cell[1::2].isspace() for cell in cells.sample):
        strings = pc.replace_substring(strings, " ", "")
    if not (is_ascii := np.asarray(pc.string_is_ascii(strings))).all():
        cells.refuse(f"has {cells.example(~is_ascii)}, which is not a sequence of ASCII letters")
    lengths = pc.binary_length(strings).to_numpy()
    width = _common_length(cells, lengths, "letters")
    present = lengths > 0
    letters = np.frombuffer(strings.buffers()[2], np.uint8, lengths.sum()).reshape(-1, width)
    if not cells.is_stored:
        shared = np.where(letters.min(axis=0) == letters.max(axis=0), letters[0], ord(" "))
        cells.schema.constant_letters = shared.astype(np.uint8).tobytes().decode()
    constant = np.frombuffer(cells.schema.constant_letters.encode(), np.uint8)
    varying = np.flatnonzero((letters != constant).any(axis=0))
    codes, names = np.full((len(cells), len(varying)), -1), list[str]()
    for column, position in enumerate(varying):
        is_used = np.bincount(letters[:, position]) > 0
        if constant[position] != ord(" "):  # The upload's one letter here has no indicator.
            is_used &= np.arange(len(is_used)) != constant[position]
        numbered = np.where(is_used, len(names) - 1 + np.cumsum(is_used), -1)
        codes[present, column] = numbered[letters[:, position]]
        names += (f"{cells.name}[{position}]={chr(letter)}" for letter in np.flatnonzero(is_used))
    cells.note = f"{width:,} positions, of which {len(varying):,} vary"
    return codes, names


def _compact(matrix: Matrix) -> Matrix:
    if max(matrix.nnz, *matrix.shape) < 2**31:
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return matrix
