"""Routes that show a data set's rows."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response

from askwell.usecases import rows
from askwell_api.context import API, current_service

blueprint = APIBlueprint("rows", __name__, tag="Data sets", url_prefix=API)

_IMAGES = {
    kind: {"schema": {"type": "string", "format": "binary"}} for kind in ("image/png", "image/jpeg")
}
_IMAGE_REPLY: Any = {200: {"description": "At most 512 pixels across.", "content": _IMAGES}}


@blueprint.get("/datasets/<id>/rows")
@blueprint.input(rows.RowQuery, location="query", arg_name="query")
@blueprint.output(rows.Rows)
def get_rows(id: str, query: rows.RowQuery) -> rows.Rows:
    """Show some rows of an upload as its file had them."""
    return rows.get(current_service(), id, query)


@blueprint.get("/datasets/<id>/images/<int:row>")
@blueprint.doc(responses=_IMAGE_REPLY)
def get_image(id: str, row: int) -> Response:
    """Show a row's image."""
    file, media_type = rows.image(current_service(), id, row)
    return Response(file, mimetype=media_type, headers={"Cache-Control": "private, max-age=3600"})
