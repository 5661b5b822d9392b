"""Predicting for new rows with a campaign's stored model."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any

from pydantic import Field
from pydantic_core import from_json, to_json
from sqlalchemy import Row

from askwell.encoders.models import ModelUnavailable
from askwell.errors import Conflict, FieldError, InvalidInput
from askwell.store import campaign_models
from askwell.store.database import new_id
from askwell.store.tasks import Job, JobKind
from askwell.usecases.campaigns import models
from askwell.usecases.campaigns.lifecycle import locked
from askwell.usecases.replies import Reply
from askwell.usecases.service import Service

if TYPE_CHECKING:
    from askwell.models.pipeline import Pipeline

_MOST_KEPT = 4
_MOST_ENCODED_IN_A_REQUEST = 64
_kept: dict[tuple[str, str], "Pipeline"] = {}
"""By campaign and digest, the least recently used first."""
_loading = threading.Lock()


class Predict(models.ModelQuery):
    """New rows to predict for."""

    rows: tuple[dict[str, Any], ...] = Field(min_length=1, max_length=10_000)
    """Each row's cells by column, as the upload had them. An image is given in base64."""


class Prediction(Reply):
    """The model's answer for one row."""

    label: str | float
    confidence: float | None = None
    """The label's probability, where the learner gives any."""
    probabilities: dict[str, float] | None = None
    low: float | None = None
    """With `high`, a real target's 95% prediction interval."""
    high: float | None = None


class Predictions(Reply):
    """One prediction for each row, in order."""

    predictions: list[Prediction]
    warnings: Sequence[str] = ()
    """About cells that could not be read, and were taken as missing."""


def predict(service: Service, campaign_id: str, request: Predict) -> Predictions:
    """Predict for new rows: in this process if that is cheap, else on a worker."""
    model = models.fitted(service, campaign_id, request)
    is_long = model.summary.get("encodes") and len(request.rows) > _MOST_ENCODED_IN_A_REQUEST
    if not (model.summary.get("needs_worker") or is_long):
        with suppress(ModelUnavailable):  # Perhaps only the workers can reach the encoder.
            return predict_here(service, model, request)
    return _on_worker(service, campaign_id, request)


def predict_here(service: Service, model: Row[Any], request: Predict) -> Predictions:
    """Predict in this process, with the fit that the row `model` describes."""
    from askwell.ingest.in_memory import as_table  # These take a while to import.
    from askwell.models.pipeline import prediction_table

    pipeline = _loaded(service, model)
    table = as_table(list(request.rows), pipeline.schema, service.settings, opens_files=False)
    outputs = pipeline.predict(table, service.settings)
    lines = prediction_table(outputs, pipeline.classes, pipeline.half_width).to_pylist()
    if outputs.probabilities is not None:
        for line, shares in zip(lines, outputs.probabilities.tolist(), strict=True):
            line["probabilities"] = dict(zip(pipeline.classes, shares, strict=True))
    predictions = [Prediction(label=line.pop("prediction"), **line) for line in lines]
    return Predictions(predictions=predictions, warnings=table.warnings)


def _loaded(service: Service, model: Row[Any]) -> "Pipeline":
    from askwell.models.pipeline import Pipeline

    key = model.campaign_id, model.digest
    with _loading:
        if (pipeline := _kept.pop(key, None)) is None:
            pipeline = Pipeline.load(BytesIO(models.file_of(service, model)), service.settings)
        _kept[key] = pipeline
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]
    return pipeline


def _on_worker(service: Service, campaign_id: str, request: Predict) -> Predictions:
    request_id = new_id()
    asked, answered = f"rows {request_id}", f"reply {request_id}"
    with service.database.write() as connection:
        locked(connection, campaign_id)
        campaign_models.put_file(connection, campaign_id, asked, to_json(request))
    try:
        service.enqueue(
            Job(JobKind.PREDICT_ROWS, request_id, parent=campaign_id, payload=campaign_id)
        )
        reply = from_json(
            models.await_worker(
                service,
                lambda connection: campaign_models.file(connection, campaign_id, answered),
                "the workers are busy",
            )
        )
    finally:
        with service.database.write() as connection:
            for name in (asked, answered):
                campaign_models.put_file(connection, campaign_id, name, None)
    if "errors" in reply:
        raise InvalidInput(FieldError(*error) for error in reply["errors"])
    if "error" in reply:
        raise Conflict(f"the model could not predict: {reply['error']}")
    return Predictions.model_validate(reply)
