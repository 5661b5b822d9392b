"""From raw rows to predictions: the reading of the columns, the features and the learner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from askwell.catalog import load_components
from askwell.core.dataset import Block, Modality
from askwell.core.exported import ExportedModel, ModelInputs, ModelOutputs
from askwell.core.input_schema import InputSchema
from askwell.datasets.description import ColumnType
from askwell.encoders import models
from askwell.encoders.inputs import joined_text
from askwell.encoders.models import ModelUnavailable, PinnedModel
from askwell.encoders.names import refusal
from askwell.encoders.text import Views
from askwell.errors import InvalidInput
from askwell.features.matrix import Preprocessor
from askwell.ingest.columns import row_facts
from askwell.ingest.new_rows import aligned, features_of, read_rows
from askwell.ingest.table import Table
from askwell.learners.refitted import Refitted  # noqa: F401  (a class that a file may hold)
from askwell.models import archive
from askwell.numerics.arrays import Indices, Matrix, blocks
from askwell.settings import Settings
from askwell.validation import quoted

COVERAGE = 0.95
"""The share of real targets that their intervals are meant to hold."""

_ROWS_AT_ONCE = 2048


class Vocabulary(NamedTuple):
    """A block's words or categories as hashes, so that the file does not list them."""

    hashes: NDArray[np.uint64]
    """Ascending."""
    columns: Indices

    @classmethod
    def of(cls, names: Sequence[str]) -> "Vocabulary":
        """The vocabulary of a block whose columns have these names."""
        hashes = _hashes(names)
        order = hashes.argsort()
        return cls(hashes[order], order)

    def align(self, block: Block) -> Matrix:
        """A block of other rows in these columns. Its unknown words or categories are dropped."""
        hashes = _hashes(block.names)
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        columns = np.where(self.hashes[places] == hashes, self.columns[places], -1)
        return aligned(block.matrix, columns, len(self.hashes))


def _hashes(names: Iterable[str]) -> NDArray[np.uint64]:
    digests = (blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True, eq=False)
class Pipeline:
    """All that a model file holds."""

    schema: InputSchema
    vocabularies: tuple[Vocabulary | None, ...]
    """For each block that the schema gives."""
    label_is_feature: bool
    """Whether the column that the upload took for its label is one more number."""
    encoder: PinnedModel | None
    preprocessor: Preprocessor
    model: ExportedModel
    classes: tuple[str, ...]
    """Empty for a real target."""
    has_probabilities: bool
    half_width: float | None
    """Of a real target's intervals."""
    about: dict[str, Any]
    """The learner, the count of labels and the version of askwell."""

    @classmethod
    def load(cls, file: IO[bytes], settings: Settings) -> "Pipeline":
        """Raises `NotAModel`, or `ModelUnavailable` if it names an encoder that is not allowed."""
        load_components()
        pipeline = archive.load(file, cls, settings.max_unpacked_bytes)
        for pinned in (pipeline.encoder, getattr(pipeline.model, "pretrained", None)):
            if pinned and (message := refusal(models.name_of(pinned), settings.encoders)):
                raise ModelUnavailable(message)
        return pipeline

    @property
    def needs_worker(self) -> bool:
        """Whether the API leaves its predictions to a worker."""
        return self.model.needs_worker or bool(self.encoder and self.encoder.runtime == "torch")

    @property
    def column_names(self) -> list[str]:
        """The columns that rows must have."""
        columns = [column.name for column in features_of(self.schema)]
        if matrix := self.schema.matrix:
            columns += matrix.names or map(str, range(matrix.width))
        labels = [one.name for one in self.schema.columns if one.type == ColumnType.LABEL]
        return columns + labels[: self.label_is_feature]

    def predict(self, table: Table, settings: Settings) -> ModelOutputs:
        """For raw rows. Raises `InvalidInput` if a column is missing or cannot be read."""
        rows = read_rows(table, self.schema, settings)
        matrices = [
            block.matrix if vocabulary is None else vocabulary.align(block)
            for block, vocabulary in zip(rows.blocks, self.vocabularies, strict=True)
        ]
        if self.label_is_feature:
            if not (labels := rows.having(ColumnType.LABEL)):
                name = quoted(self.column_names[-1])
                raise InvalidInput.at("rows", f"the column {name} is missing")
            matrices.append(labels[0].numbers.values[:, None])
        cells = (column.raw.to_pylist() for column in rows.having(ColumnType.TEXT))
        texts = list(map(joined_text, zip(*cells, strict=True)))
        suggested = rows.having(ColumnType.SUGGESTION)
        suggestions = row_facts.suggestions(suggested[0], self.classes) if suggested else None
        has_images = bool(rows.having(ColumnType.IMAGE))

        def encode(part: slice) -> Views:
            if self.encoder is None:
                return {}
            inputs: Any = (
                [image.file for image in table.images[part]] if has_images else texts[part]
            )
            modality = Modality.IMAGE if has_images else Modality.TEXT
            try:
                return models.load(self.encoder, modality).encode(inputs)
            except ModelUnavailable as error:
                raise ModelUnavailable(
                    f"the encoder {self.encoder.source} is needed, but {error}"
                ) from error

        return self.predict_blocks(matrices, texts, encode, suggestions)

    def predict_blocks(
        self,
        matrices: Sequence[Matrix],
        texts: Sequence[str],
        encode: Callable[[slice], Views],
        suggestions: NDArray[np.str_] | None,
    ) -> ModelOutputs:
        """For rows that are read already. `encode` gives the views of some of them."""
        parts = []
        for part in blocks(matrices[0].shape[0], _ROWS_AT_ONCE):
            vectors = encode(part)
            matrix = self.preprocessor([one[part].copy() for one in matrices], vectors.get("mean"))
            own_texts = [texts[row] for row in range(len(texts))[part]]
            suggested = None if suggestions is None else suggestions[part]
            parts.append(self.model(ModelInputs(matrix, own_texts, vectors, suggested)))
        predicted, probabilities = zip(*parts, strict=True)
        stacked = np.vstack(probabilities) if self.has_probabilities else None
        return ModelOutputs(np.concatenate(predicted), stacked)


def prediction_table(
    outputs: ModelOutputs, classes: Sequence[str], half_width: float | None
) -> pa.Table:
    """`prediction` and `confidence`; for a real target also `low` and `high`."""
    predicted, probabilities = outputs
    columns = {"prediction": predicted, "confidence": pa.nulls(len(predicted), pa.float64())}
    if classes:
        columns["prediction"] = pa.array(classes, pa.string()).take(predicted)
    else:
        width = np.nan if half_width is None else half_width
        ends = {"low": predicted - width, "high": predicted + width}
        columns |= {name: pa.array(values, from_pandas=True) for name, values in ends.items()}
    if probabilities is not None:
        columns["confidence"] = probabilities[np.arange(len(predicted)), predicted]
    return pa.table(columns)
