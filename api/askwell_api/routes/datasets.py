from http import HTTPStatus
from typing import Any

from apiflask import APIBlueprint
from flask import request, url_for

from askwell.errors import InvalidInput
from askwell.store.tables import DatasetStatus
from askwell.usecases import datasets, uploads
from askwell.usecases.datasets import DatasetPage, DatasetReply
from askwell.usecases.replies import PageQuery
from askwell.validation import parse
from askwell_api.context import API, GONE, current_service

blueprint = APIBlueprint("datasets", __name__, tag="Data sets", url_prefix=f"{API}/datasets")

FORM_BYTES = 1024**2
"""Room for the hints and multipart framing around a file."""


def _upload_documentation() -> dict[str, Any]:
    form = uploads.UploadOptions.model_json_schema()
    form["properties"] = {"file": {"type": "string", "format": "binary"}, **form["properties"]}
    body = {"content": {"multipart/form-data": {"schema": form | {"required": ["file"]}}}}
    dataset = {"application/json": {"schema": {"$ref": "#/components/schemas/DatasetReply"}}}
    return {
        "extensions": {"requestBody": body},
        "responses": {
            200: {"description": "The same bytes and hints were there.", "content": dataset},
            202: {"description": "A worker is reading it.", "content": dataset},
        },
    }


@blueprint.post("")
@blueprint.output(DatasetReply, status_code=HTTPStatus.CREATED.value, description="It is ready.")
@blueprint.doc(**_upload_documentation())
def upload() -> tuple[DatasetReply, int, dict[str, str]]:
    """Upload a file."""
    service = current_service()
    request.max_content_length = service.settings.max_upload_bytes + FORM_BYTES
    files = request.files.getlist("file")
    if len(files) != 1:
        raise InvalidInput.at("file", "send one file as multipart form data: -F file=@data.csv")
    form = {key: given[0] if len(given) == 1 else given for key, given in request.form.lists()}
    options = parse(uploads.UploadOptions, form)
    file_name = (files[0].filename or "").replace("\0", "").rpartition("/")[2]
    dataset, is_new = uploads.upload(service, files[0].stream, file_name, options)
    is_ready = dataset.status is DatasetStatus.READY
    status = (HTTPStatus.CREATED if is_ready else HTTPStatus.ACCEPTED) if is_new else HTTPStatus.OK
    return dataset, status, {"Location": url_for(".get", id=dataset.id)}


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
@blueprint.doc(responses=GONE)
def delete(id: str) -> tuple[str, int]:
    """Delete a data set that nothing uses."""
    datasets.delete(current_service(), id)
    return "", HTTPStatus.NO_CONTENT
