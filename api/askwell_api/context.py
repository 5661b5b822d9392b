"""What routes have in common."""

from collections.abc import Iterable
from typing import Any

from flask import Response, current_app

from askwell.usecases.service import Service

API = "/api/v1"
GONE: Any = {204: {"description": "It is gone."}}
"""The documented reply to a DELETE."""
EXPORT_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def file_reply(description: str, *media_types: str) -> Any:
    """The documented reply of a route that answers with something other than a model."""
    return {200: {"description": description, "content": {kind: {} for kind in media_types}}}


def file_response(
    content: bytes | Iterable[bytes], media_type: str, name: str, disposition: str = "inline"
) -> Response:
    response = Response(content, mimetype=media_type)
    response.headers.set("Content-Disposition", disposition, filename=f"askwell-{name}")
    return response


def current_service() -> Service:
    service: Service = current_app.extensions["askwell"]
    return service
