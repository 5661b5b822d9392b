"""A campaign's labels and predictions, joined to the columns of its file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic_core import from_json
from sqlalchemy import Row

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.numerics.arrays import blocks
from askwell.results import formats
from askwell.store import campaign_answers, campaign_queries, campaigns
from askwell.store.campaign_tables import Shelf
from askwell.usecases.campaigns.lifecycle import ExportQuery, data_of, labelling_of, spec_of
from askwell.usecases.replies import found
from askwell.usecases.service import Service

_ROWS_AT_ONCE = 20_000


def stream(service: Service, campaign_id: str, query: ExportQuery) -> Iterator[bytes]:
    """A campaign's labels or predictions as a file, in chunks of bytes."""
    with service.database.read() as connection:
        campaign = found(campaigns.get(connection, campaign_id), "campaign", campaign_id)
    build = _labels if query.table == "labels" else _predictions
    own = build(service, campaign, data_of(service, campaign))
    original = archive.load_table(service.cache.folder(campaign.dataset_id))
    batches = (joined(own[part], original) for part in blocks(len(own), _ROWS_AT_ONCE))
    return formats.encode(joined(own[:0], original).schema, batches, query.format)


def _labels(service: Service, campaign: Row[Any], dataset: Dataset) -> pa.Table:
    """The file's labels, then every answer. A word has a line for each class that it suggests."""
    excluded = set(campaign.spec["exclude_rows"])
    lines: list[dict[str, Any]] = [
        {"kind": "row", "row": row, "label": label, "audit": False}
        for row, label in _file_labels(dataset).items()
        if row not in excluded
    ]
    with service.database.read() as connection:
        answers = campaign_answers.every(connection, campaign.id)
    for answer in answers:
        given, record = from_json(answer.label or "null"), answer.record
        line = {
            "kind": record["kind"],
            "row": record["row"],
            "words": " ".join(record.get("words", ())) or None,
            "annotator": answer.annotator,
            "answered_at": answer.answered_at,
            "skipped": given is None,
            "audit": answer.shelf == Shelf.AUDIT,
        }
        labels = (given or [None]) if isinstance(given, list) else [given]
        lines += [line | {"label": label} for label in labels]
    columns = {
        "row": pa.int64(),
        "label": _label_type(campaign),
        "annotator": pa.string(),
        "answered_at": pa.timestamp("us", "UTC"),
        "kind": pa.string(),
        "words": pa.string(),
        "skipped": pa.bool_(),
        "audit": pa.bool_(),
    }
    return pa.Table.from_pylist(lines, pa.schema(columns))


def _predictions(service: Service, campaign: Row[Any], dataset: Dataset) -> pa.Table:
    """From a model of every answer so far, whether or not a worker has seen them all."""
    with service.database.read() as connection:
        answered = campaign_queries.answered(connection, campaign.id)
        told = campaign_queries.row_labels(connection, campaign.id)
    labelling = labelling_of(service, campaign, spec_of(campaign).model_copy(update={"watch": ()}))
    labelling.tell([record | {"round": 1} for record in answered])
    predicted, confidence = labelling.predictions()

    labels = np.full(dataset.rows, None)
    for row, label in (_file_labels(dataset) | told).items():
        labels[row] = label
    return pa.table(
        {
            "row": np.arange(dataset.rows),
            "label": pa.array(labels, _label_type(campaign)),
            "prediction": pa.array(predicted, _label_type(campaign)),
            "confidence": pa.array(confidence, from_pandas=True),
        }
    )


def _file_labels(dataset: Dataset) -> dict[int, str | float]:
    rows = dataset.labelled_rows.tolist()
    values = dataset.targets[0].values[rows].tolist()
    if not dataset.is_regression:
        values = [dataset.targets[0].classes[code] for code in values]
    return dict(zip(rows, values, strict=True))


def _label_type(campaign: Row[Any]) -> pa.DataType:
    return pa.string() if campaign.classes else pa.float64()


def joined(own: pa.Table, original: pa.Table | None) -> pa.Table:
    """A file's column whose name we use too gets `original_` before it."""
    if original is None:
        return own
    names = list(own.column_names)
    for name in original.column_names:
        unique = name
        while unique in names or (unique != name and unique in original.column_names):
            unique = f"original_{unique}"
        names.append(unique)
    return pa.table([*own.columns, *original.take(own["row"]).columns], names=names)
