"""A campaign's labels and predictions, joined to the columns of its file."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from pydantic_core import from_json
from sqlalchemy import Row

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.errors import InvalidInput, NotFound
from askwell.numerics.arrays import blocks
from askwell.results import formats, ris
from askwell.store import campaign_answers, campaign_models, campaign_queries
from askwell.store.campaign_tables import Shelf
from askwell.usecases.campaigns import models
from askwell.usecases.campaigns.finds import Works
from askwell.usecases.campaigns.lifecycle import brief_row, data_of, whole_row
from askwell.usecases.campaigns.models import ExportQuery, ModelQuery
from askwell.usecases.service import Service

_ROWS_AT_ONCE = 20_000


def stream(service: Service, campaign_id: str, query: ExportQuery) -> Iterator[bytes]:
    """One of a campaign's tables as a file, in chunks of bytes."""
    needs_model = query.table in ("predictions", "unread")
    predicted = _predicted(service, campaign_id, query) if needs_model else None
    with service.database.read() as connection:
        campaign = whole_row(connection, campaign_id)
    is_of_search = query.table in ("found", "unread")
    if is_of_search:
        own = _works(service, campaign, predicted)
    elif predicted is not None:
        own = _predictions(service, campaign, data_of(service, campaign), predicted)
    else:
        own = _labels(service, campaign, data_of(service, campaign))
    original = archive.load_table(service.cache.folder(campaign.dataset_id))
    if query.format == "ris":
        if original is None or not (is_of_search and ris.came_as_ris(original)):
            message = "only the `found` and `unread` rows of a RIS file can be RIS; use csv"
            raise InvalidInput.at("format", message)
        return ris.encode(
            original.take(own["row"][part]) for part in blocks(len(own), _ROWS_AT_ONCE)
        )
    batches = (formats.joined(own[part], original) for part in blocks(len(own), _ROWS_AT_ONCE))
    return formats.encode(formats.joined(own[:0], original).schema, batches, query.format)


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


def _predictions(
    service: Service, campaign: Row[Any], dataset: Dataset, predicted: pa.Table
) -> pa.Table:
    """Each row's label, beside what the model has `predicted`."""
    with service.database.read() as connection:
        told = campaign_queries.row_labels(connection, campaign.id)
    labels = np.full(dataset.rows, None)
    for row, label in (_file_labels(dataset) | told).items():
        labels[row] = label
    known = pa.array(labels[: len(predicted)], _label_type(campaign))
    own = predicted.add_column(0, "label", known)
    return own.add_column(0, "row", [np.arange(len(predicted))])


def _predicted(service: Service, campaign_id: str, query: ModelQuery) -> pa.Table:
    """Every row's prediction. Even without `refit`, a fit from before an append will not do."""
    predicted = _stored_predictions(service, models.fitted(service, campaign_id, query))
    with service.database.read() as connection:
        dataset_id = brief_row(connection, campaign_id).dataset_id
    if len(predicted) < service.cache.dataset(dataset_id).rows:
        renewed = ModelQuery(include_audit=query.include_audit, refit=True)
        return _stored_predictions(service, models.fitted(service, campaign_id, renewed))
    return predicted


def _stored_predictions(service: Service, model: Row[Any]) -> pa.Table:
    with service.database.read() as connection:
        name = models.file_name(model, "predictions")
        stored = campaign_models.file(connection, model.campaign_id, name)
    if stored is None:
        raise NotFound(f"no campaign has the id '{model.campaign_id}'")
    return parquet.read_table(BytesIO(stored))


def _works(service: Service, campaign: Row[Any], predicted: pa.Table | None) -> pa.Table:
    """A row of each work that has been found or, given what is `predicted`, that is unread."""
    works = Works(service, campaign)
    rows, columns = works.found, {}
    if predicted is not None:
        promise = np.full(len(works.unread), np.nan)
        if "promise" in predicted.column_names:  # Rows may have been appended since.
            is_scored = works.unread < len(predicted)
            promise[is_scored] = predicted["promise"].to_numpy()[works.unread[is_scored]]
        order = np.argsort(-promise, kind="stable")
        rows, columns["promise"] = works.unread[order], pa.array(promise[order], from_pandas=True)
    duplicates = [" ".join(map(str, works.duplicates(row))) or None for row in rows.tolist()]
    return pa.table({"row": rows, **columns, "duplicates": pa.array(duplicates, pa.string())})


def _file_labels(dataset: Dataset) -> dict[int, str | float]:
    rows = dataset.labelled_rows.tolist()
    values = dataset.targets[0].values[rows].tolist()
    if not dataset.is_regression:
        values = [dataset.targets[0].classes[code] for code in values]
    return dict(zip(rows, values, strict=True))


def _label_type(campaign: Row[Any]) -> pa.DataType:
    return pa.string() if campaign.classes else pa.float64()
