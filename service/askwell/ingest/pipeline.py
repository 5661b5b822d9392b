"""From a user's file to a data set."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.datasets.copies import copies_to_keep_together, image_copies
from askwell.datasets.description import (
    Column,
    ColumnType,
    Description,
    block_columns,
    describe,
    label_column,
)
from askwell.errors import InvalidInput
from askwell.ingest.columns import kinds, leaks, row_facts
from askwell.ingest.columns.blocks import feature_blocks, image_block, matrix_block
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.labels import read_targets, without_placeholder
from askwell.ingest.columns.roles import typed_columns
from askwell.ingest.columns.selection import hinted_columns
from askwell.ingest.hints import Hints
from askwell.ingest.labelling_tools import interpret_export
from askwell.ingest.new_rows import schema_from
from askwell.ingest.readers import formats
from askwell.ingest.table import Table, check_size
from askwell.settings import Settings
from askwell.temporary import temporary_folder
from askwell.validation import quoted_list

T = TypeVar("T")

_MOST_WARNINGS = 30


class Ingested(NamedTuple):
    """What a file became: the data set, its description and the original columns."""

    dataset: Dataset
    description: Description
    table: pa.Table | None
    """The file's own columns, one row for each row of the data set. None for a matrix."""


def ingest(path: Path, file_name: str, hints: Hints, settings: Settings) -> Ingested:
    """Read a file, or raise `InvalidInput` or `TooLarge` with the place and the cause."""
    with temporary_folder() as scratch:
        table = formats.read(path, file_name, hints, settings, scratch)
        return _interpret(interpret_export(table, hints), hints, settings)


def _interpret(table: Table, hints: Hints, settings: Settings) -> Ingested:
    hinted = hinted_columns(table.names, hints)
    columns = typed_columns(table, hints, hinted)
    labels = [cells for cells in columns if cells.type is ColumnType.LABEL]
    targets = read_targets(labels, hints, hinted)
    split = next((cells for cells in columns if cells.type is ColumnType.SPLIT), None)
    is_test = None
    if split is not None:
        if len(targets) == 1 and labels[0].position not in hinted.get("category", []):
            targets = [without_placeholder(labels[0], targets[0], row_facts.test_rows(split))]
        is_test = row_facts.labelled_test_rows(split, targets)
    row_facts.restore_features(columns, targets)
    if len(targets) == 1:
        leaks.leave_out_recodings(columns, targets[0])
        leaks.find_groups(columns, targets[0])

    blocks = feature_blocks(columns, settings)
    blocks += _image_blocks(table, columns)
    listed = []
    if table.matrix is not None:
        blocks.append(matrix_block(table, [cells.position for cells in columns]))
        listed = block_columns(blocks[-1])
    schema = schema_from(table, columns, blocks)
    blocks = [block for block in blocks if block.matrix.shape[1]]
    if not blocks:
        raise InvalidInput.at("file", "there is nothing to learn from: no word or value differs")
    check_size(0, sum(block.matrix.shape[1] for block in blocks), settings, sparse=True)

    def read(role: ColumnType, reader: Callable[[Cells], T]) -> T | None:
        return next((reader(cells) for cells in columns if cells.type is role), None)

    classes = targets[0].classes if len(targets) == 1 else ()
    words = next((block for block in blocks if block.kind is BlockKind.WORDS), None)
    images = [image.file for image in table.images]
    dataset = Dataset(
        tuple(blocks),
        tuple(targets),
        costs=read(ColumnType.COST, row_facts.costs),
        groups=read(ColumnType.GROUP, row_facts.groups),
        is_test=is_test,
        copies=image_copies(images) if images else copies_to_keep_together(blocks, targets),
        text_lengths=words.matrix.sum(axis=1).astype(np.int64) if words else None,
        suggestions=read(ColumnType.SUGGESTION, lambda c: row_facts.suggestions(c, classes)),
        images=images,
        has_table=table.matrix is None,
        schema=schema,
    )
    description = describe(dataset, listed + [_column(cells, targets) for cells in columns])
    description.reading = table.reading
    description.label_choices = table.label_choices
    description.leaks = leaks.describe_leaks(columns, dataset)
    description.warnings = _warnings(table, columns, description)
    original = pa.table(table.columns, table.names) if table.matrix is None else None
    return Ingested(dataset, description, original)


def _image_blocks(table: Table, columns: list[Cells]) -> list[Block]:
    if not table.images:
        return []
    if not any(cells.type is ColumnType.IMAGE for cells in columns):
        raise InvalidInput.at("image", "the column that names the images can have no other type")
    return [image_block(table)]


def _column(cells: Cells, targets: list[Target]) -> Column:
    if cells.type is ColumnType.LABEL:
        for target in targets:
            if target.name == cells.name:
                return label_column(target, targets)
    if cells.missing is None:
        cells.missing = cells.raw.null_count if cells.is_typed_list else cells.strings.null_count
    return Column(name=cells.name, type=cells.type, missing=cells.missing, note=cells.note)


def _warnings(table: Table, columns: list[Cells], description: Description) -> list[str]:
    for cells in columns:
        if cells.type is ColumnType.IGNORED and cells.note not in (None, kinds.BOOKKEEPING):
            cells.warn(f"is left out: {cells.note}.")
    if unused := [cells.name for cells in columns if cells.note == kinds.BOOKKEEPING]:
        listed = quoted_list(unused, _MOST_WARNINGS)
        table.warnings.append(f"Left out as bookkeeping: {listed}. Give `keep` to use a column.")
    warnings = table.warnings[:_MOST_WARNINGS]
    if more := len(table.warnings) - len(warnings):
        warnings.append(f"{more:,} more warnings are not shown.")
    warnings += description.leaks
    if description.conflicting_rows:
        count = description.conflicting_rows
        warnings.append(f"{count:,} rows have the same features as a row with another label.")
    if description.task is None:
        warnings.append("The file has no labels, so it can be labelled but not experimented on.")
    return warnings
