"""Routes for handing out batches of rows, and importing their answers."""

from http import HTTPStatus
from typing import Any

from apiflask import APIBlueprint
from flask import Response, request, url_for

from askwell.usecases.campaigns import batches, telling
from askwell.usecases.campaigns.batches import Batch, BatchPage, BatchQuery, NewBatch
from askwell.usecases.replies import PageQuery
from askwell.validation import parse
from askwell_api.context import API, EXPORT_TYPES, GONE, current_service, file_reply, file_response
from askwell_api.uploaded_file import FILE_SCHEMA, uploaded_file

blueprint = APIBlueprint("batches", __name__, tag="Batches", url_prefix=f"{API}/campaigns")

_SUFFIXES = {"csv": "csv", "xlsx": "xlsx", "label_studio": "json"}
_BATCH = {"application/json": {"schema": {"$ref": "#/components/schemas/Batch"}}}
_PREPARING: Any = {202: {"description": "A worker is choosing its rows.", "content": _BATCH}}
_FIELDS = {"file": FILE_SCHEMA, "annotator": {"type": "string"}}
_FORM = {"type": "object", "properties": _FIELDS, "required": list(_FIELDS)}


@blueprint.post("/<id>/batches")
@blueprint.input(NewBatch, arg_name="body")
@blueprint.output(Batch, status_code=HTTPStatus.CREATED.value)
@blueprint.doc(responses=_PREPARING)
def create(id: str, body: NewBatch) -> tuple[Batch, int, dict[str, str]]:
    """Take a batch of rows, which are held until they are answered or released."""
    batch = batches.create(current_service(), id, body)
    status = HTTPStatus.ACCEPTED if batch.preparing else HTTPStatus.CREATED
    return batch, status, {"Location": url_for(".download", id=id, batch=batch.id)}


@blueprint.get("/<id>/batches")
@blueprint.input(PageQuery, location="query", arg_name="query")
@blueprint.output(BatchPage)
def page(id: str, query: PageQuery) -> BatchPage:
    """List batches, newest first."""
    return batches.page(current_service(), id, query)


@blueprint.get("/<id>/batches/<batch>")
@blueprint.input(BatchQuery, location="query", arg_name="query")
@blueprint.doc(
    responses=file_reply("The rows.", *map(EXPORT_TYPES.__getitem__, _SUFFIXES.values()))
)
def download(id: str, batch: str, query: BatchQuery) -> Response:
    """Download a batch, with a `row` column, the rows' own columns and an empty `label`."""
    from askwell.usecases.campaigns import batch_files  # Arrow takes a while to import.

    chunks = batch_files.stream(current_service(), id, batch, query.format)
    suffix = _SUFFIXES[query.format]
    return file_response(chunks, EXPORT_TYPES[suffix], f"batch-{batch}.{suffix}", "attachment")


@blueprint.get("/<id>/batches/<batch>/queries")
@blueprint.output(Batch)
def get(id: str, batch: str) -> Batch:
    """Show a batch with its queries."""
    return batches.get(current_service(), id, batch)


@blueprint.delete("/<id>/batches/<batch>")
@blueprint.doc(responses=GONE)
def release(id: str, batch: str) -> tuple[str, int]:
    """Release a batch's unanswered rows. Its answers stay."""
    batches.release(current_service(), id, batch)
    return "", HTTPStatus.NO_CONTENT


@blueprint.post("/<id>/answers")
@blueprint.output(telling.Imported)
@blueprint.doc(extensions={"requestBody": {"content": {"multipart/form-data": {"schema": _FORM}}}})
def import_answers(id: str) -> telling.Imported:
    """Import a filled-in batch, or any table with `row` and `label`."""
    from askwell.usecases.campaigns import batch_files

    content, file_name = uploaded_file("batch.csv")
    annotator = parse(telling.Importing, request.form.to_dict()).annotator
    return batch_files.import_answers(current_service(), id, content, file_name, annotator)
