"""What routes have in common."""

from collections.abc import Iterable
from typing import Any

from flask import Response, current_app, request

from askwell.errors import InvalidInput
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
_LONGEST_KEY = 255
IDEMPOTENCY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Sending the same key and body again returns what the first request made.",
    "schema": {"type": "string", "maxLength": _LONGEST_KEY},
}


def idempotency_key() -> str | None:
    """The request's `Idempotency-Key` header, if it has one."""
    key = request.headers.get("Idempotency-Key") or None
    if key and (len(key) > _LONGEST_KEY or not key.isprintable()):
        raise InvalidInput.at("Idempotency-Key", f"use up to {_LONGEST_KEY} printable characters")
    return key


def file_reply(description: str, *media_types: str) -> Any:
    """The documented reply of a route that answers with something other than a model."""
    return {200: {"description": description, "content": {kind: {} for kind in media_types}}}


def file_response(
    content: bytes | Iterable[bytes], media_type: str, name: str, disposition: str = "inline"
) -> Response:
    """A response that sends `content` as the file `askwell-NAME`."""
    response = Response(content, mimetype=media_type)
    response.headers.set("Content-Disposition", disposition, filename=f"askwell-{name}")
    return response


def current_service() -> Service:
    """The `Service` of the app that is handling this request."""
    service: Service = current_app.extensions["askwell"]
    return service
