"""The one file of a multipart request."""

from typing import IO

from flask import request

from askwell.errors import InvalidInput
from askwell_api.context import current_service

FILE_SCHEMA = {"type": "string", "format": "binary"}
FORM_BYTES = 1024**2
"""Room for the hints and multipart framing around a file."""


def allow_upload() -> None:
    """Raise this request's size limit to that of an upload. Call it before reading the form."""
    request.max_content_length = current_service().settings.max_upload_bytes + FORM_BYTES


def uploaded_file(example: str) -> tuple[IO[bytes], str]:
    """The content and base name of the `file` field. `example` is a file name for the error."""
    allow_upload()
    if len(files := request.files.getlist("file")) != 1:
        raise InvalidInput.at("file", f"send one file as multipart form data: -F file=@{example}")
    return files[0].stream, (files[0].filename or "").replace("\0", "").rpartition("/")[2]
