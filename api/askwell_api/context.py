"""What routes have in common."""

from typing import Any

from flask import current_app

from askwell.jobs.service import Service

API = "/api/v1"
GONE: Any = {204: {"description": "It is gone."}}
"""The documented reply to a DELETE."""


def file_reply(description: str, *media_types: str) -> Any:
    """The documented reply of a route that answers with something other than a model."""
    return {200: {"description": description, "content": {kind: {} for kind in media_types}}}


def current_service() -> Service:
    service: Service = current_app.extensions["askwell"]
    return service
