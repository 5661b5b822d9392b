"""Every failure as an RFC 9457 problem document."""

import errno
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import structlog
from apiflask import APIFlask, HTTPError
from flask import Response, render_template, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from askwell import errors
from askwell.store import database
from askwell.usecases import existence
from askwell.usecases.uploads import upload_too_large
from askwell.validation import explain
from askwell_api.context import API, current_service

log = structlog.get_logger()

MEDIA_TYPE = "application/problem+json"
_STATUSES = {
    errors.InvalidInput: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.NotFound: HTTPStatus.NOT_FOUND,
    errors.Conflict: HTTPStatus.CONFLICT,
    errors.TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
}
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "2"},
}


class FieldProblem(BaseModel):
    """What is wrong with one field of a request."""

    field: str
    message: str


class Problem(BaseModel):
    """An RFC 9457 problem document. A 422 adds `errors`."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] | None = None

    @classmethod
    def of(cls, status: int, detail: str, **more: Any) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail, **more)

    def response(self) -> Response:
        headers = _HEADERS.get(HTTPStatus(self.status))
        return Response(self.model_dump_json(exclude_none=True), self.status, headers, MEDIA_TYPE)


def problem_for(error: Exception) -> Problem:
    """The problem document, with its HTTP status, for any exception that a request raises."""
    if isinstance(error, HTTPError) and isinstance(error.__cause__, ValidationError):
        given = request.get_json(force=True) if "json" in error.detail else request.args.to_dict()
        error = explain(error.__cause__, given)
    elif isinstance(error, RequestEntityTooLarge):
        error = _too_large()
    elif not isinstance(error, errors.AskwellError | HTTPException | HTTPError):
        error = disk_fault(error) or _deleted_meanwhile() or error
    if isinstance(error, errors.Unavailable):
        log.warning("unavailable", path=request.path, cause=database.explain(error))
    if isinstance(error, errors.InvalidInput):
        fields = [entry._asdict() for entry in error.errors]
        return Problem.of(HTTPStatus.UNPROCESSABLE_ENTITY, str(error), errors=fields)
    if status := next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), None):
        return Problem.of(status, str(error))
    if isinstance(error, HTTPException) and error.code:
        return Problem.of(error.code, error.description or error.name)
    log.error("request failed", path=request.path, exc_info=error)
    return Problem.of(HTTPStatus.INTERNAL_SERVER_ERROR, "the service's log has the cause")


def disk_fault(error: Exception) -> errors.Unavailable | None:
    """`Unavailable` if `error` says that the disk is full, else None."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return errors.Unavailable(
            "the service's disk is full; free some space in its ASKWELL_HOME or temporary folder"
        )
    return None


def _deleted_meanwhile() -> errors.NotFound | None:
    """A request takes several statements, and its subject may vanish between any two."""
    collection = request.path.removeprefix(API).split("/")[1]
    if subject_id := (request.view_args or {}).get("id"):
        with suppress(errors.Unavailable):
            return existence.absence(current_service(), collection, subject_id)
    return None


def _too_large() -> errors.TooLarge:
    settings = current_service().settings
    if request.max_content_length != settings.max_body_bytes:
        return upload_too_large(settings)
    limit = f"{settings.max_body_bytes:,} bytes (ASKWELL_MAX_BODY_BYTES)"
    return errors.TooLarge(f"the body is over the limit of {limit}")


def install(app: APIFlask) -> None:
    """Make `app` answer every exception with a problem document, or a browser with a page."""

    def respond(error: Exception) -> Response:
        problem = problem_for(error)
        response = problem.response()
        if "text/html" in request.accept_mimetypes.values() and not request.path.startswith(API):
            response.set_data(render_template("error.html", problem=problem))
            response.mimetype = "text/html"
        if allowed := getattr(error, "valid_methods", None):
            response.allow.update(allowed)
        return response

    for kind in (Exception, HTTPError, HTTPException):
        app.register_error_handler(kind, respond)
