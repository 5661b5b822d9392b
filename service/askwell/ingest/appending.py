"""A data set with more rows. The earlier rows keep their numbers and their features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from askwell.core.dataset import UNLABELLED, Block, BlockKind, Dataset, Target
from askwell.core.input_schema import InputColumn, InputSchema
from askwell.datasets.copies import copies_to_keep_together, image_copies
from askwell.datasets.description import ColumnType, Description, describe
from askwell.errors import InvalidInput
from askwell.ingest.columns import row_facts
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.labels import PLACEHOLDERS
from askwell.ingest.columns.spellings import NO_VALUE, class_key, folded, without
from askwell.ingest.hints import Hints
from askwell.ingest.new_rows import NewRows, aligned, positions_of, read_rows
from askwell.ingest.pipeline import Ingested
from askwell.ingest.table import Table, check_size
from askwell.numerics.arrays import Labels, is_sparse
from askwell.settings import Settings
from askwell.validation import choices, quoted, quoted_list

_MOST_NAMED = 10


def with_rows(earlier: Ingested, schema: InputSchema, table: Table, settings: Settings) -> Ingested:
    """`earlier`, which has one target, followed by the rows of `table`.

    New words and categories become new features. Raises `InvalidInput` or `TooLarge`.
    """
    dataset, (target,) = earlier.dataset, earlier.dataset.targets
    has_label = any(
        one.type == ColumnType.LABEL or one.name == target.name for one in schema.columns
    )
    if not has_label and target.name in table.names:
        schema = replace(schema, columns=(*schema.columns, InputColumn(target.name, "label")))
    rows = read_rows(table, schema, settings)
    check_size(dataset.rows + table.rows, len(schema.columns), settings)
    blocks = [
        _stacked(old, new, is_matrix=bool(schema.matrix) and old is dataset.blocks[-1])
        for old, new in zip(dataset.blocks, rows.blocks, strict=True)
    ]
    check_size(0, sum(block.matrix.shape[1] for block in blocks), settings, sparse=True)
    images = [dataset.images[row] for row in range(len(dataset.images))]
    images += [image.file for image in table.images] if images else []
    joined = None if earlier.table is None else _joined(earlier.table, table, schema)
    labels = np.concatenate([target.values, _labels(rows, target, table.rows)])
    targets = (replace(target, values=labels),)
    words = next((block for block in blocks if block.kind is BlockKind.WORDS), None)
    grown = replace(
        dataset,
        blocks=tuple(blocks),
        targets=targets,
        copies=image_copies(images) if images else copies_to_keep_together(blocks, targets),
        text_lengths=words.matrix.sum(axis=1).astype(np.int64) if words else None,
        images=images,
        schema=_updated(schema, rows),
        **_row_facts(dataset, rows, table, joined),
    )
    return Ingested(grown, _described(grown, earlier.description, rows, table), joined)


def rename_label(table: Table, hinted: Sequence[str], name: str) -> None:
    """Call the column that a `label` hint names by `name`, the campaign's own label column."""
    if len(hinted) > 1:
        raise InvalidInput.at("label", "a campaign has one label column")
    (column,) = hinted
    if column not in table.names:
        message = f"there is no column {quoted(column)}; {choices(column, table.names)}"
        raise InvalidInput.at("label", message)
    if column != name and name in table.names:
        raise InvalidInput.at("label", f"the file also has the campaign's own, {quoted(name)}")
    table.names[table.names.index(column)] = name


def _stacked(old: Block, new: Block, is_matrix: bool) -> Block:
    if not old.discovered or is_matrix:
        parts = [old.matrix, new.matrix]
        return replace(
            old, matrix=sparse.vstack(parts, "csr") if is_sparse(parts[0]) else np.vstack(parts)
        )
    places = {name: at for at, name in enumerate(old.names)}
    names = [*old.names, *(name for name in new.names if name not in places)]
    places |= {name: at for at, name in enumerate(names[len(old.names) :], len(old.names))}
    arrays = old.matrix.data, old.matrix.indices, old.matrix.indptr
    widened = sparse.csr_array(arrays, shape=(old.matrix.shape[0], len(names)))
    added = aligned(new.matrix, [places[name] for name in new.names], len(names))
    return replace(old, matrix=sparse.vstack([widened, added], "csr"), names=names)


def _labels(rows: NewRows, target: Target, count: int) -> Labels:
    """A label must be one of the classes, so that a typo does not become one."""
    if not (columns := rows.having(ColumnType.LABEL)):
        return np.full(count, np.nan if target.is_real else UNLABELLED)
    cells = columns[0]
    if target.is_real:
        if (is_unreadable := cells.numbers.is_unreadable).any():
            cells.refuse(f"must hold numbers, but has {cells.example(is_unreadable)}")
        return cells.numbers.values
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    code_of = {class_key(name): code for code, name in enumerate(target.classes)}
    code_of = dict.fromkeys([*map(folded, PLACEHOLDERS), "[]"], UNLABELLED) | code_of
    exact = {name: code for code, name in enumerate(target.classes)}
    known = [exact.get(text, code_of.get(class_key(text))) for text in spellings]
    if None in known:
        unknown = known.index(None)
        advice = f"add that class first, or {choices(spellings[unknown], target.classes)}"
        cells.refuse(f"has {cells.example(codes == unknown)}; {advice}")
    return np.array([*known, UNLABELLED], np.int64)[codes]


def _row_facts(
    dataset: Dataset, rows: NewRows, table: Table, joined: pa.Table | None
) -> dict[str, Any]:
    """The arrays that have an entry for each row. Their columns may be left out."""
    facts: dict[str, Any] = {}
    if dataset.costs is not None:
        given = [row_facts.costs(cells) for cells in rows.having(ColumnType.COST)]
        usual = np.full(table.rows, np.median(dataset.costs))
        facts["costs"] = np.concatenate([dataset.costs, *(given or [usual])])
    if dataset.is_test is not None:
        facts["is_test"] = np.append(dataset.is_test, np.zeros(table.rows, bool))
    if dataset.suggestions is not None:
        columns, classes = rows.having(ColumnType.SUGGESTION), dataset.targets[0].classes
        suggested = [row_facts.suggestions(cells, classes) for cells in columns]
        facts["suggestions"] = np.concatenate(
            [dataset.suggestions, *(suggested or [np.full(table.rows, "")])]
        )
    if dataset.groups is not None:
        facts["groups"] = np.append(
            dataset.groups, dataset.groups.max() + 1 + np.arange(table.rows)
        )
        if joined is not None and (named := rows.having(ColumnType.GROUP)):
            whole = Table([named[0].name], [joined[named[0].name]], table.reading)
            facts["groups"] = row_facts.groups(Cells(whole, 0, Hints()))
    return facts


def _joined(old: pa.Table, table: Table, schema: InputSchema) -> pa.Table:
    """The cells to show, in the upload's columns. Where types differ, both sides become text."""
    positions, columns = positions_of(table, schema), []
    for name, cells in zip(old.column_names, old.columns, strict=True):
        parts = [cells, pa.chunked_array([pa.nulls(table.rows, cells.type)])]
        if name in positions:
            parts[1] = table.column(positions[name])
        try:
            is_exact = pa.types.is_string(parts[1].type) and parts[1].type != cells.type
            parts = list(map(_as_text, parts)) if is_exact else [cells, parts[1].cast(cells.type)]
        except pa.ArrowException:
            parts = list(map(_as_text, parts))
        columns.append(pa.chunked_array(parts[0].chunks + parts[1].chunks, parts[0].type))
    if unused := [name for at, name in enumerate(table.names) if at not in positions.values()]:
        listed = quoted_list(unused, _MOST_NAMED)
        table.warnings.append(f"Columns that the upload does not have were left out: {listed}.")
    return pa.table(columns, old.column_names)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:
        spelled = [None if cell is None else str(cell) for cell in column.to_pylist()]
        return pa.chunked_array([spelled], pa.large_string())


def _updated(schema: InputSchema, rows: NewRows) -> InputSchema:
    """With the new categories, and any order of dates that the new rows are the first to show."""
    read = {cells.name: cells.schema for cells in rows.columns}

    def merged(old: InputColumn, new: InputColumn) -> InputColumn:
        categories = _union(old.categories, new.categories)
        unreadable = _union(old.unreadable, new.unreadable)
        return replace(old, categories=categories, unreadable=unreadable, day_first=new.day_first)

    columns = tuple(merged(one, read.get(one.name, one)) for one in schema.columns)
    return replace(schema, columns=columns)


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def _described(dataset: Dataset, earlier: Description, rows: NewRows, table: Table) -> Description:
    missing = {cells.name: cells.missing or 0 for cells in rows.columns}
    columns = [
        one.model_copy(update={"missing": one.missing + missing.get(one.name, 0)})
        for one in earlier.columns
    ]
    for column in columns:
        if column.name == dataset.targets[0].name and column.type is ColumnType.LABEL:
            column.missing = dataset.rows - len(dataset.labelled_rows)
    description = describe(dataset, columns)
    description.reading, description.warnings = earlier.reading, table.warnings
    return description
