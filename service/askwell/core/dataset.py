"""A data set as it is stored: typed columns, before any split or scaling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwell.core.input_schema import InputSchema
from askwell.numerics.arrays import Floats, Indices, Labels, Mask, Matrix, is_sparse

UNLABELLED = -1


class BlockKind(StrEnum):
    """What the values of a block mean, which decides how they are scaled."""

    NUMBERS = "numbers"
    """Measurements, each on its own scale. NaN is a missing value."""
    INDICATORS = "indicators"
    """Zeros and ones, as from categories and sequences."""
    WORDS = "words"
    """Word counts."""
    VECTORS = "vectors"
    """Coordinates on one scale, such as embeddings or pixels."""
    THUMBNAILS = "thumbnails"
    """The pixels of each row's image, much reduced. An encoder's vectors take their place."""


class Modality(StrEnum):
    """What an encoder reads."""

    TEXT = "text"
    IMAGE = "image"


@dataclass(frozen=True, eq=False)
class Block:
    """Feature columns that are scaled in the same way. `matrix` is `(rows, columns)`."""

    kind: BlockKind
    matrix: Matrix
    names: Sequence[str] = ()
    """One for each column, or none where columns are only numbered."""
    discovered: bool = False
    """Whether a column is there only because some row has its word or category."""

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing."""
        return bool(np.isnan(self._values.min(initial=0)))

    @cached_property
    def is_nonnegative(self) -> bool:
        return bool(np.fmin.reduce(self._values, axis=None, initial=0) >= 0)

    @property
    def _values(self) -> Floats:
        values: Floats = self.matrix.data if is_sparse(self.matrix) else self.matrix
        return values


@dataclass(frozen=True, eq=False)
class Target:
    """A label column."""

    name: str
    values: Labels
    """Codes into `classes` (`UNLABELLED` for none), or real numbers (NaN for none)."""
    classes: tuple[str, ...] = ()
    """As the file spelled them, in numeric or else alphabetical order. Empty for regression."""

    @property
    def is_real(self) -> bool:
        """Whether it is a regression target."""
        return self.values.dtype.kind == "f"

    @property
    def is_labelled(self) -> Mask:
        """Which rows have a label, shaped `(rows,)`."""
        labelled: Mask = ~np.isnan(self.values) if self.is_real else self.values != UNLABELLED
        return labelled


@dataclass(frozen=True, eq=False)
class Encoding:
    """What a pretrained model made of each row's text or image."""

    views: Mapping[str, NDArray[np.float16]]
    """Arrays of shape (n_rows, d), in half precision: convert the rows that you use.

    `mean` is the usual embedding, at unit length. Text also has `first` (the last layer's first
    token, less the mean over tokens) and `max` (the maximum over tokens).
    """
    class_vectors: tuple[Floats, ...] = ()
    """For each target, the `mean` view of its classes' names or descriptions, (n_classes, d).

    A class with nothing to say, such as a tag's absence, has zeros. Empty for images.
    """


@dataclass(frozen=True, eq=False)
class Texts:
    """What a learner needs to fine-tune a pretrained model."""

    rows: Sequence[str]
    """The text of each row of the data set."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """The revision to start from, by the model's name."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Feature blocks and label columns. Every array has one entry for each row."""

    blocks: tuple[Block, ...]
    targets: tuple[Target, ...]
    costs: Floats | None = None
    """Each row's labelling cost."""
    groups: Indices | None = None
    """Each row's group or bag, coded from 0. A split keeps a group on one side."""
    copies: Indices | None = None
    """A code shared by the copies of a text or of a row, which a split also keeps together."""
    is_test: Mask | None = None
    """The user's own split."""
    text_lengths: Indices | None = None
    """Words in each row's text."""
    origin: Mapping[str, Any] = field(default_factory=dict)
    """For generated data, the component that made it."""
    suggestions: NDArray[np.str_] | None = None
    """The class that some model suggested for each row, or "" for none. Shape (rows,).

    A name is spelled as in `targets` where it is one of their classes, but need not be one.
    """
    images: Sequence[bytes] = ()
    """Each row's image as a PNG or JPEG file, where the rows have images."""
    has_table: bool = False
    """Whether the file's own columns are kept, and so the texts behind the word counts."""
    schema: InputSchema | None = None
    """How its file was read. None for built-in data, and for uploads to version 0.1.0."""
    encoding: Encoding | None = None
    """Attached for an arm or campaign that has an encoder. It is not part of the archive."""
    texts: Texts | None = None
    """Attached likewise for a learner that fine-tunes."""

    @property
    def rows(self) -> int:
        return int(self.blocks[0].matrix.shape[0])

    @property
    def modality(self) -> Modality | None:
        """What there is to encode: images if there are any, or else the texts of an upload."""
        if any(block.kind is BlockKind.THUMBNAILS for block in self.blocks):
            return Modality.IMAGE
        has_words = any(one.kind is BlockKind.WORDS and one.discovered for one in self.blocks)
        return Modality.TEXT if has_words and self.has_table else None

    @property
    def is_regression(self) -> bool:
        return any(target.is_real for target in self.targets)

    def code_of(self, name: str | None) -> int | None:
        """The code of a class of the first label column; None for None."""
        return None if name is None else self.targets[0].classes.index(name)

    def take(self, rows: Indices) -> "Dataset":
        """A data set of these rows alone, with the same columns and classes."""
        by_row: dict[str, Any] = {
            one.name: values[rows]
            for one in fields(self)
            if isinstance(values := getattr(self, one.name), np.ndarray)
        }
        if self.groups is not None:
            by_row["groups"] = np.unique(by_row["groups"], return_inverse=True)[1]
        if encoding := self.encoding:
            views = {name: view[rows] for name, view in encoding.views.items()}
            by_row["encoding"] = replace(encoding, views=views)
        if texts := self.texts:
            by_row["texts"] = replace(texts, rows=[texts.rows[row] for row in rows.tolist()])
        return replace(
            self,
            blocks=tuple(replace(block, matrix=block.matrix[rows]) for block in self.blocks),
            targets=tuple(replace(target, values=target.values[rows]) for target in self.targets),
            images=[self.images[row] for row in rows.tolist()] if self.images else (),
            **by_row,
        )

    @cached_property
    def labelled_rows(self) -> Indices:
        """The rows that have a label for every task."""
        if not self.targets:
            return np.empty(0, np.int64)
        return np.flatnonzero(np.all([target.is_labelled for target in self.targets], axis=0))
