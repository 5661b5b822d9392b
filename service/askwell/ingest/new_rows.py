"""Reading later rows as an upload's own were read, to predict for them or to append them."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset
from askwell.core.input_schema import InputColumn, InputMatrix, InputSchema
from askwell.datasets.description import FEATURE_TYPES, ColumnType, Description
from askwell.errors import InvalidInput
from askwell.ingest.columns import numbers
from askwell.ingest.columns.blocks import feature_blocks, image_block
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.roles import missing_spellings
from askwell.ingest.columns.selection import folded_name, hinted_columns
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools import interpret_export
from askwell.ingest.readers import formats
from askwell.ingest.readers.image_archive import holds_images
from askwell.ingest.table import Table, default_name
from askwell.numerics.arrays import Matrix, dense, is_sparse
from askwell.settings import Settings
from askwell.validation import quoted_list

_MOST_NAMED = 10
_NO_HINTS = Hints()


class NewRows(NamedTuple):
    """Rows that were read with an upload's stored schema."""

    blocks: list[Block]
    """One for each of the upload's. Words and categories are still these rows' own."""
    columns: list[Cells]
    """Those of the schema's columns that the rows have."""

    def having(self, kind: ColumnType) -> list[Cells]:
        """The columns of this type."""
        return [cells for cells in self.columns if cells.type is kind]


def read_table(
    path: Path, file_name: str, schema: InputSchema, hints: Hints, settings: Settings, scratch: Path
) -> Table:
    """A file of any format. `hints` say only how the file itself is written."""
    # Knowing the names tells a header from a row, even in a file of one text.
    names = () if holds_images(path) else tuple(column.name for column in schema.columns)
    expecting = hints.model_copy(update={"keep": names})
    return interpret_export(formats.read(path, file_name, expecting, settings, scratch), hints)


def read_rows(table: Table, schema: InputSchema, settings: Settings) -> NewRows:
    """The features of a table's rows. Raises `InvalidInput` if a column is missing or unreadable.

    Columns are found by name, in any order. The table's other columns are not read.
    """
    if table.matrix is not None and schema.matrix is None:
        _spread_matrix(table)
    table.missing_spellings = list(schema.missing_spellings)
    positions, columns = positions_of(table, schema), []
    _require([one.name for one in features_of(schema) if one.name not in positions], table)
    for column in schema.columns:
        if column.name in positions and column.type != ColumnType.IGNORED:
            columns.append(Cells(table, positions[column.name], _NO_HINTS, copy(column)))
    blocks = feature_blocks(columns, settings)
    if any(column.type == ColumnType.IMAGE for column in schema.columns):
        if not table.images:
            raise InvalidInput.at("file", "the rows need their images; give a folder or zip")
        blocks.append(image_block(table))
    if schema.matrix:
        blocks.append(Block(BlockKind.NUMBERS, _matrix(table, schema.matrix)))
    kept = [block for at, block in enumerate(blocks) if at not in schema.empty_blocks]
    return NewRows(kept, columns)


def features_of(schema: InputSchema) -> list[InputColumn]:
    """The schema's feature columns."""
    return [column for column in schema.columns if column.type in FEATURE_TYPES]


def aligned(matrix: Matrix, columns: Any, width: int) -> Matrix:
    """A sparse matrix with its column `i` moved to `columns[i]`, or dropped where that is -1."""
    entries = sparse.coo_array(matrix)
    moved = np.asarray(columns, np.int32)[entries.col]
    kept = moved >= 0
    places = entries.row[kept].astype(np.int32), moved[kept]
    return sparse.csr_array((entries.data[kept], places), shape=(matrix.shape[0], width))


def positions_of(table: Table, schema: InputSchema) -> dict[str, int]:
    """Where each of the schema's columns is. Columns without names are taken in order."""
    names, features = [column.name for column in schema.columns], features_of(schema)
    if table.names == list(map(default_name, range(len(table.names)))) and not schema.matrix:
        unlabelled = [one.name for one in schema.columns if one.type != ColumnType.LABEL]
        for meant in (names, unlabelled, [column.name for column in features]):
            if len(meant) == len(table.names):
                return {name: at for at, name in enumerate(meant)}
    exact = {name: at for at, name in enumerate(table.names)}
    if table.names == ["text"] and [one.type for one in features] == [ColumnType.TEXT]:
        return {features[0].name: 0}  # As a list of texts is called.
    found = {name: exact.pop(name) for name in names if name in exact}
    loose = {folded_name(name): at for name, at in exact.items()}
    for name in names:
        if name not in found and (at := loose.pop(folded_name(name), None)) is not None:
            found[name] = at
    if table.images:  # Whatever the column that names them is called.
        own = [at for at, kind in table.declared.items() if kind is ColumnType.IMAGE]
        found |= {one.name: own[0] for one in features if one.type == ColumnType.IMAGE}
    return found


def _require(missing: Sequence[str], table: Table) -> None:
    if missing:
        lacking = "the column {} is" if len(missing) == 1 else "the columns {} are"
        message = f"{lacking.format(quoted_list(missing, _MOST_NAMED))} missing; the rows have "
        raise InvalidInput.at(
            "rows", message + (quoted_list(table.names, _MOST_NAMED) or "no column")
        )


def _spread_matrix(table: Table) -> None:
    """Turn a table's matrix into columns: its named ones, or else nameless ones in its order."""
    if None in table.columns:
        table.columns = list(map(table.column, range(len(table.names))))
    else:
        table.columns = [pa.chunked_array([column]) for column in dense(table.matrix).T]
        table.names, table.declared = list(map(default_name, range(len(table.columns)))), {}
    table.matrix = None


def _matrix(table: Table, stored: InputMatrix) -> Matrix:
    """Of the stored width. A sparse row may leave out columns, and have unknown ones."""
    if table.matrix is None or (stored.names and None in table.columns):
        matrix = _named_matrix(table, stored)
    elif table.first_index is not None:
        first = table.first_index if stored.first_index is None else stored.first_index
        columns = np.arange(table.matrix.shape[1]) + table.first_index - first
        matrix = aligned(table.matrix, np.where(columns < stored.width, columns, -1), stored.width)
    elif (matrix := table.matrix).shape[1] != stored.width:
        message = f"the rows have {matrix.shape[1]:,} columns, and must have {stored.width:,}"
        raise InvalidInput.at("rows", message)
    if stored.is_sparse:
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        matrix = np.array(dense(matrix), np.float64, order="C")
    values = matrix.data if is_sparse(matrix) else matrix
    values[np.abs(values) > numbers.LARGEST] = np.nan
    return matrix


def _named_matrix(table: Table, stored: InputMatrix) -> Matrix:
    """From a column for each feature, called by its name or else by its number."""
    places = {name: at for at, name in enumerate(stored.names or map(str, range(stored.width)))}
    found = [at for at, name in enumerate(table.names) if name in places]
    if not (stored.is_sparse and found):
        _require(sorted(places.keys() - table.names, key=places.__getitem__), table)
    columns = [Cells(table, at, _NO_HINTS, InputColumn(table.names[at], "number")) for at in found]
    values = feature_blocks(columns, Settings.model_construct())[0].matrix
    values = np.nan_to_num(values) if stored.is_sparse else values
    return aligned(values, [places[cells.name] for cells in columns], stored.width)


def recovered_schema(
    dataset: Dataset,
    table: pa.Table | None,
    description: Description,
    hints: Mapping[str, Any],
    settings: Settings,
) -> InputSchema:
    """For a data set that was stored without one: the decisions are made again from its table."""
    if table is None:
        (block,) = dataset.blocks
        labels = (InputColumn(target.name, ColumnType.LABEL) for target in dataset.targets)
        shape = block.matrix.shape[1], tuple(block.names), is_sparse(block.matrix)
        return InputSchema(tuple(labels), matrix=InputMatrix(*shape))

    assert description.reading is not None
    own, given = Table(table.column_names, table.columns, description.reading), Hints(**hints)
    own.missing_spellings = missing_spellings(own, given)
    types = {column.name: column.type for column in description.columns}
    columns = [Cells(own, at, given) for at in range(len(own.names))]
    exact = hinted_columns(own.names, given).get("category", [])
    for cells in columns:
        cells.type = types.get(cells.name, ColumnType.IGNORED)
        cells.hint = "category" if cells.position in exact else None
    blocks = feature_blocks(columns, settings)
    # The stored indicators show which spellings were joined, and whether NA was a value.
    indicators = [one.names for one in dataset.blocks if one.kind is BlockKind.INDICATORS]
    for cells in columns:
        if cells.type is ColumnType.CATEGORY:
            prefix = f"{cells.name}="
            found = (one.removeprefix(prefix) for one in indicators[0] if one.startswith(prefix))
            cells.schema.categories = tuple(name for name in found if name != "?")
    return schema_from(own, columns, blocks)


def schema_from(table: Table, columns: list[Cells], blocks: list[Block]) -> InputSchema:
    """The decisions that reading `columns` into `blocks` has made."""
    matrix = None
    if table.matrix is not None:
        last = blocks[-1]
        shape = last.matrix.shape[1], tuple(last.names), is_sparse(last.matrix)
        matrix = InputMatrix(*shape, table.first_index)
    return InputSchema(
        tuple(replace(cells.schema, type=cells.type.value) for cells in columns),
        tuple(table.missing_spellings),
        matrix,
        tuple(at for at, block in enumerate(blocks) if not block.matrix.shape[1]),
    )
