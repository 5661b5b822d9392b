"""Routes for a campaign's model, and for adding rows to a campaign."""

from http import HTTPStatus
from typing import Any

from apiflask import APIBlueprint
from flask import Response, request, url_for

from askwell.ingest.hints import Hints
from askwell.usecases.campaigns import appending, models, predicting
from askwell.usecases.campaigns.models import ModelQuery, ModelStatus, WhichModel
from askwell.validation import parse
from askwell_api.context import API, current_service, file_reply, file_response
from askwell_api.uploaded_file import FILE_SCHEMA, allow_upload, uploaded_file

blueprint = APIBlueprint("models", __name__, tag="Campaigns", url_prefix=f"{API}/campaigns")

_MODEL_TYPE = "application/octet-stream"


@blueprint.get("/<id>/model")
@blueprint.input(ModelQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The model.", _MODEL_TYPE))
def download(id: str, query: ModelQuery) -> Response:
    """Download the model as one file, once a worker has fitted it to the answers so far."""
    content = models.download(current_service(), id, query)
    return file_response(iter([content]), _MODEL_TYPE, f"{id}.askwell", "attachment")


@blueprint.get("/<id>/model/status")
@blueprint.input(WhichModel, location="query", arg_name="query")
@blueprint.output(ModelStatus)
def status(id: str, query: WhichModel) -> ModelStatus:
    """Describe the last fitted model."""
    return models.status(current_service(), id, query)


@blueprint.post("/<id>/model/fit")
@blueprint.input(WhichModel, arg_name="body")
@blueprint.output(ModelStatus, status_code=HTTPStatus.ACCEPTED.value)
def fit(id: str, body: WhichModel) -> ModelStatus:
    """Have the model fitted unless it is up to date, without waiting for that."""
    return models.start_fit(current_service(), id, body)


@blueprint.post("/<id>/predict")
@blueprint.input(predicting.Predict, arg_name="body")
@blueprint.output(predicting.Predictions)
def predict(id: str, body: predicting.Predict) -> predicting.Predictions:
    """Predict for new rows."""
    return predicting.predict(current_service(), id, body)


def _rows_form() -> dict[str, Any]:
    known = Hints.model_json_schema()["properties"]
    hints = {key: known[key] | {"examples": [""]} for key in appending.FILE_HINTS}
    stored = appending.StoredRows.model_json_schema()["properties"]["dataset"] | {"examples": [""]}
    form = {"type": "object", "properties": {"file": FILE_SCHEMA, "dataset": stored, **hints}}
    return {"content": {"multipart/form-data": {"schema": form}}}


_APPENDED = {"application/json": {"schema": {"$ref": "#/components/schemas/Appended"}}}
_LATER: Any = {202: {"description": "A worker is adding them.", "content": _APPENDED}}


@blueprint.post("/<id>/rows")
@blueprint.output(appending.Appended, description="They are in.")
@blueprint.doc(extensions={"requestBody": _rows_form()}, responses=_LATER)
def append(id: str) -> tuple[appending.Appended, int, dict[str, str]]:
    """Append the rows of a file or of an earlier upload, numbered after the campaign's own."""
    allow_upload()
    service, form = current_service(), request.form.to_dict()
    if form.get("dataset") and not request.files:
        reply = appending.append_upload(service, id, parse(appending.StoredRows, form))
    else:
        reply = appending.append(service, id, *uploaded_file("rows.csv"), parse(Hints, form))
    if reply.appending:
        return reply, HTTPStatus.ACCEPTED, {"Location": url_for("datasets.get", id=reply.appending)}
    return reply, HTTPStatus.OK, {}
