"""The description of a data set in API replies: its size, labels and columns."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

import numpy as np

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.datasets.copies import count_copies
from askwell.documented import Documented
from askwell.numerics.arrays import Matrix, is_sparse

_MOST_LISTED = 200


class ColumnType(StrEnum):
    """What a column holds, which decides how it is used."""

    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "text"
    DATE = "date"
    VECTOR = "vector"
    SEQUENCE = "sequence"
    IMAGE = "image"
    LABEL = "label"
    COST = "cost"
    GROUP = "group"
    SPLIT = "split"
    SUGGESTION = "suggestion"
    IGNORED = "ignored"


FEATURE_TYPES = frozenset(
    {ColumnType.NUMBER, ColumnType.CATEGORY, ColumnType.TEXT, ColumnType.DATE}
    | {ColumnType.VECTOR, ColumnType.SEQUENCE, ColumnType.IMAGE}
)


class Column(Documented):
    """One column of the file, or one matrix of numbered columns."""

    name: str
    type: ColumnType
    missing: int = 0
    """Cells with no value."""
    note: str | None = None
    """More about the column, such as why it is left out."""
    classes: dict[str, int] | None = None
    """The rows in each class, where there are several label columns."""


class Reading(Documented):
    """How the file was read. The hint of the same name overrides each field."""

    format: str
    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    sheet: str | None = None
    tool: str | None = None
    """The labelling tool whose export this is. It is recognized, and has no hint."""


class Description(Documented):
    """A data set's size, labels and columns."""

    task: Literal["classification", "regression", "multilabel"] | None
    """Null when there are no labels."""
    rows: int
    labelled_rows: int
    classes: dict[str, int]
    """The rows in each class. With several yes-or-no labels, the rows that have each."""
    columns: list[Column]
    features: int
    """Columns of the feature matrix, once words and categories have one each."""
    missing_cells: int
    duplicate_rows: int
    """Rows whose features repeat those of an earlier row."""
    conflicting_rows: int
    """Labelled rows whose features also occur with another label."""
    label_choices: list[str] = []
    """Where the label is a toss-up, the columns that might be it, the likeliest first."""
    leaks: list[str] = []
    """Sentences that name the features which give the label away."""
    warnings: list[str] = []
    reading: Reading | None = None
    """Null for built-in data."""


def describe(dataset: Dataset, columns: Sequence[Column] | None = None) -> Description:
    """Count a data set's rows, classes and copies. By default `columns` are the blocks' own."""
    if columns is None:
        columns = [column for block in dataset.blocks for column in block_columns(block)]
        columns += [label_column(target, dataset.targets) for target in dataset.targets]
    duplicates, conflicts = count_copies(dataset)
    return Description(
        task=_task(dataset),
        rows=dataset.rows,
        labelled_rows=len(dataset.labelled_rows),
        classes=_classes(dataset.targets),
        columns=list(columns),
        features=sum(block.matrix.shape[1] for block in dataset.blocks),
        missing_cells=sum(column.missing for column in columns),
        duplicate_rows=duplicates,
        conflicting_rows=conflicts,
    )


def describe_placeholder(dataset: Dataset) -> Description:
    """What is known of a data set before it is generated. Counts that need the data are 0."""
    return Description(
        task=_task(dataset),
        rows=dataset.rows,
        labelled_rows=dataset.rows,
        classes=dict.fromkeys(dataset.targets[0].classes, 0),
        columns=[Column(name=target.name, type=ColumnType.LABEL) for target in dataset.targets],
        features=sum(block.matrix.shape[1] for block in dataset.blocks),
        missing_cells=0,
        duplicate_rows=0,
        conflicting_rows=0,
    )


def block_columns(block: Block) -> list[Column]:
    """An entry for each column of a narrow, named block; else one for the whole block."""
    width = block.matrix.shape[1]
    if block.kind is BlockKind.NUMBERS and 0 < len(block.names) <= _MOST_LISTED:
        return [
            Column(name=name, type=ColumnType.NUMBER, missing=_gaps(block.matrix[:, [at]]))
            for at, name in enumerate(block.names)
        ]
    kinds = {BlockKind.WORDS: "counts", BlockKind.INDICATORS: "indicators"}
    storage = "sparse" if is_sparse(block.matrix) else "dense"
    note = f"{width:,} {storage} columns of {kinds.get(block.kind, 'numbers')}"
    kind = ColumnType.VECTOR if block.kind is BlockKind.VECTORS else ColumnType.NUMBER
    return [Column(name="features", type=kind, missing=_gaps(block.matrix), note=note)]


def label_column(target: Target, among: Sequence[Target]) -> Column:
    """The description of one label column, `among` all of the data set's."""
    return Column(
        name=target.name,
        type=ColumnType.LABEL,
        missing=int((~target.is_labelled).sum()),
        classes=_class_counts(target) if len(among) > 1 else None,
    )


def _gaps(matrix: Matrix) -> int:
    return int(np.isnan(matrix.data if is_sparse(matrix) else matrix).sum())


def _task(dataset: Dataset) -> Literal["classification", "regression", "multilabel"] | None:
    if not dataset.targets:
        return None
    if dataset.is_regression:
        return "regression"
    return "classification" if len(dataset.targets) == 1 else "multilabel"


def _class_counts(target: Target) -> dict[str, int]:
    if target.is_real:
        return {}
    counts = np.bincount(target.values[target.is_labelled], minlength=len(target.classes))
    return dict(zip(target.classes, counts.tolist(), strict=True))


def _classes(targets: Sequence[Target]) -> dict[str, int]:
    if len(targets) > 1 and all(len(target.classes) == 2 for target in targets):
        return {target.name: int((target.values == 1).sum()) for target in targets}
    return _class_counts(targets[0]) if targets else {}
