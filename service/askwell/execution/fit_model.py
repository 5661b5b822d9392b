"""The task that fits a campaign's model, and stores its file and every row's prediction."""

import hashlib
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import structlog
from pydantic_core import to_json
from sqlalchemy import Row

from askwell.campaigns import audit
from askwell.campaigns.labelling import Labelling
from askwell.campaigns.labels import LabelUse
from askwell.encoders.models import PinnedModel
from askwell.errors import AskwellError, Unavailable
from askwell.execution.resuming import make_room
from askwell.execution.task import Interrupted, Task, describe_failure
from askwell.store import campaign_models, campaign_queries, campaigns, encodings
from askwell.strategies.relevance import can_rank, promise
from askwell.trials.records import Record
from askwell.usecases import schemas
from askwell.usecases.campaigns.lifecycle import labelling_of, spec_of, wake
from askwell.usecases.campaigns.models import file_name
from askwell.usecases.encodings import EncodingPending

if TYPE_CHECKING:
    import pyarrow as pa

log = structlog.get_logger()

_MOST_COLUMNS_NAMED = 200
_TOO_FEW_LABELS = "there is no model yet; label a few more rows, of at least two kinds"
_NOT_REPEATABLE = (
    "this learner gives another model each time it is fitted, so no file can hold it; "
    "seed it from `evidence.generator()`, or implement `Model.export`"
)


class _Answers(NamedTuple):
    records: list[Record]
    """What the run learns from, in the order in which it was told."""
    audit_records: list[Record]
    audited: dict[int, Any]
    """The labels of the audit rows that are a random sample."""


def fit_model(task: Task) -> None:
    with task.service.database.read() as connection:
        due = campaign_models.due(connection, task.subject)
    for model in due:
        files: dict[str, bytes | None] = {}
        try:
            values = _renew(task, model, files)
        except EncodingPending:
            return  # Recovery sends it again, once the rows are encoded.
        except Unavailable:
            raise
        except Exception as error:
            log.exception("fitting the model failed")
            values, files = {"error": describe_failure(error)}, {}
        with task.write() as connection:
            if campaigns.lock(connection, task.subject) is None:
                raise Interrupted
            campaign_models.conclude(connection, model, **values)
            for name, content in files.items():
                campaign_models.put_file(connection, task.subject, name, content)
            if campaign_queries.open_round(connection, task.subject):
                campaigns.change(connection, task.subject, "revision")  # Its scores may lag.
        wake(task.service, task.subject)


def _renew(task: Task, model: Row[Any], files: dict[str, bytes | None]) -> dict[str, Any]:
    """Fill `files` unless the stored ones still hold, and return the new values of `model`."""
    from pyarrow import parquet  # Arrow takes a while to import.

    name = file_name(model, "predictions")
    with task.service.database.read() as connection:
        if (campaign := campaigns.get(connection, task.subject)) is None:
            raise Interrupted
        # The stamp comes first, so an answer that arrives meanwhile outdates this fit.
        stamp = campaign_models.stamp(connection, campaign)
        answers = _Answers(
            campaign_queries.answered(connection, campaign.id),
            campaign_queries.audit_records(connection, campaign.id),
            campaign_queries.audited(connection, campaign.id),
        )
        digest = _digest(campaign, answers, model.include_audit)
        stored = digest == model.digest and campaign_models.file(connection, campaign.id, name)
    if stored:
        summary, predictions = dict(model.summary), parquet.read_table(BytesIO(stored))
    else:
        summary, predictions, content = _fit(task, campaign, answers, model.include_audit)
        parquet.write_table(predictions, packed := BytesIO())
        files |= {file_name(model, "model"): content, name: packed.getvalue()}
    summary |= {"accuracy": None, "rmse": None}
    if answers.audited and not (model.include_audit or predictions["prediction"].null_count):
        predicted = predictions["prediction"].take(list(answers.audited)).to_numpy()
        metric, score = ("accuracy", audit.accuracy) if campaign.classes else ("rmse", audit.rmse)
        summary[metric] = score(np.array(list(answers.audited.values())), predicted)
    return {"stamp": stamp, "digest": digest, "summary": summary, "error": None}


def _digest(campaign: Row[Any], answers: _Answers, include_audit: bool) -> str:
    """Of all that the fit depends on. A real target's interval depends on the audit."""
    records = answers.records + answers.audit_records * (include_audit or not campaign.classes)
    told = [(one["row"], one.get("words"), one["answer"]) for one in records]
    own = campaign.dataset_id, campaign.classes, campaign.from_file, campaign.spec, include_audit
    return hashlib.sha256(to_json([own, [one for one in told if one[2] is not None]])).hexdigest()


def _fit(
    task: Task, campaign: Row[Any], answers: _Answers, include_audit: bool
) -> tuple[dict[str, Any], "pa.Table", bytes | None]:
    """The model's summary, every row's prediction, and its file."""
    import pyarrow as pa

    from askwell.campaigns import fitting
    from askwell.models import archive
    from askwell.models.pipeline import prediction_table

    service, spec = task.service, spec_of(campaign).model_copy(update={"watch": ()})

    def told(with_audit: bool) -> Labelling:
        records = answers.records + answers.audit_records * with_audit
        labelling = labelling_of(service, campaign, spec, holds_out_audit=not with_audit)
        labelling.check_memory(len(records), service.settings.max_trial_bytes)
        make_room(task, labelling.memory_bytes(len(records)))
        labelling.tell([record | {"round": 1} for record in records])
        return labelling

    half_width, labelling = None, told(include_audit and bool(campaign.classes))
    if not campaign.classes:
        half_width = fitting.interval_half_width(labelling, answers.audited)
        labelling = told(True) if include_audit else labelling
    state, rows = labelling.final, labelling.dataset.rows
    summary = {"learner": state.learner.name, "labels": len(state.evidence)}
    if not state.has_model:
        numbers = pa.nulls(rows, pa.float64())
        labels = pa.nulls(rows, pa.string()) if campaign.classes else numbers
        ends = {} if campaign.classes else {"low": numbers, "high": numbers}
        empty = pa.table({"prediction": labels, "confidence": numbers, **ends})
        return summary | {"error": _TOO_FEW_LABELS}, empty, None

    encoder = _encoder(task, campaign) if labelling.dataset.encoding else None
    is_feature = campaign.from_file["use"] == LabelUse.FEATURE
    try:
        schema, problem = schemas.of(service, campaign.dataset_id), _NOT_REPEATABLE
        pipeline, outputs = fitting.fit(labelling, spec, schema, encoder, is_feature, half_width)
    except schemas.NoSchema as error:
        pipeline, outputs, problem = None, fitting.own_outputs(labelling), str(error)
    predictions = prediction_table(outputs, labelling.target.classes, half_width)
    if labelling.search and can_rank(state.learner):
        scores = np.full(rows, np.nan)
        scores[state.problem.file_rows] = promise(state.model, state.problem.points)
        predictions = predictions.append_column("promise", pa.array(scores, from_pandas=True))
    if pipeline is None:
        return summary | {"error": problem}, predictions, None
    content = archive.dumps(pipeline)
    summary |= {
        "columns": pipeline.column_names[:_MOST_COLUMNS_NAMED],
        "bytes": len(content),
        "half_width": half_width,
        "encodes": encoder is not None,
        "needs_worker": pipeline.needs_worker,
    }
    return summary, predictions, content


def _encoder(task: Task, campaign: Row[Any]) -> PinnedModel:
    with task.service.database.read() as connection:
        requests = encodings.requests_of(connection, campaign.id)
    for request in requests:
        if request.model == campaign.spec["encoder"]:
            return PinnedModel(**request.pinned)
    raise AskwellError("the campaign has no record of its encoder")
