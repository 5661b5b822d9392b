"""Routes for uploading, listing and deleting data sets."""

from http import HTTPStatus
from typing import Any

from apiflask import APIBlueprint
from flask import request, url_for

from askwell.datasets.openml import OpenmlSet
from askwell.store.tables import DatasetStatus
from askwell.usecases import datasets, uploads
from askwell.usecases.datasets import DatasetPage, DatasetReply
from askwell.usecases.replies import PageQuery
from askwell.validation import parse
from askwell_api.context import API, GONE, current_service
from askwell_api.uploaded_file import FILE_SCHEMA, uploaded_file

blueprint = APIBlueprint("datasets", __name__, tag="Data sets", url_prefix=f"{API}/datasets")

_DATASET = {"application/json": {"schema": {"$ref": "#/components/schemas/DatasetReply"}}}
_OTHER_OUTCOMES: Any = {
    200: {"description": "The same bytes and hints were there.", "content": _DATASET},
    202: {"description": "A worker is reading it.", "content": _DATASET},
}


def _upload_form() -> dict[str, Any]:
    form = uploads.UploadOptions.model_json_schema()
    # Swagger UI fills in, and sends, a made-up value for each field that has no example.
    hints = {
        key: field | {"examples": [[] if field.get("type") == "array" else ""]}
        for key, field in form["properties"].items()
    }
    form["properties"] = {"file": FILE_SCHEMA, **hints}
    return {"content": {"multipart/form-data": {"schema": form | {"required": ["file"]}}}}


def _stored(dataset: DatasetReply, is_new: bool) -> tuple[DatasetReply, int, dict[str, str]]:
    is_ready = dataset.status is DatasetStatus.READY
    status = (HTTPStatus.CREATED if is_ready else HTTPStatus.ACCEPTED) if is_new else HTTPStatus.OK
    return dataset, status, {"Location": url_for(".get", id=dataset.id)}


@blueprint.post("")
@blueprint.output(DatasetReply, status_code=HTTPStatus.CREATED.value, description="It is ready.")
@blueprint.doc(extensions={"requestBody": _upload_form()}, responses=_OTHER_OUTCOMES)
def upload() -> tuple[DatasetReply, int, dict[str, str]]:
    """Upload a file."""
    content, file_name = uploaded_file("data.csv")
    form = {key: given[0] if len(given) == 1 else given for key, given in request.form.lists()}
    options = parse(uploads.UploadOptions, form)
    return _stored(*uploads.upload(current_service(), content, file_name, options))


@blueprint.post("/<id>/readings")
@blueprint.input(uploads.UploadOptions, arg_name="options")
@blueprint.output(DatasetReply, status_code=HTTPStatus.CREATED.value, description="It is ready.")
@blueprint.doc(responses=_OTHER_OUTCOMES)
def reread(id: str, options: uploads.UploadOptions) -> tuple[DatasetReply, int, dict[str, str]]:
    """Read an upload's file again with other hints, as a new data set."""
    return _stored(*uploads.reread(current_service(), id, options))


@blueprint.post("/openml")
@blueprint.input(OpenmlSet, arg_name="wanted")
@blueprint.output(DatasetReply, status_code=HTTPStatus.ACCEPTED.value)
@blueprint.doc(responses={200: _OTHER_OUTCOMES[200] | {"description": "It was there already."}})
def fetch_openml(wanted: OpenmlSet) -> tuple[DatasetReply, int, dict[str, str]]:
    """Have a worker fetch a data set of OpenML, and store it like an upload."""
    return _stored(*datasets.fetch_openml(current_service(), wanted))


@blueprint.get("")
@blueprint.input(PageQuery, location="query", arg_name="query")
@blueprint.output(DatasetPage)
def page(query: PageQuery) -> DatasetPage:
    """List uploads, newest first, and then the built-in data sets."""
    return datasets.page(current_service(), query)


@blueprint.get("/<id>")
@blueprint.output(DatasetReply)
def get(id: str) -> DatasetReply:
    """Describe a data set."""
    return datasets.get(current_service(), id)


@blueprint.delete("/<id>")
@blueprint.input(datasets.Deletion, location="query", arg_name="query")
@blueprint.doc(responses=GONE)
def delete(id: str, query: datasets.Deletion) -> tuple[str, int]:
    """Delete a data set that nothing uses."""
    datasets.delete(current_service(), id, query.unless_shared)
    return "", HTTPStatus.NO_CONTENT
