"""The Flask application."""

import pkgutil
from importlib import import_module
from importlib.metadata import version

from apiflask import APIFlask
from flask import Response, request
from werkzeug.exceptions import BadRequest

from askwell.usecases.service import Service
from askwell_api import access, observability, openapi, problems, routes
from askwell_api.strict_json import StrictJSON

_SAFETY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(service: Service, open_on_loopback: bool = False) -> APIFlask:
    """With `open_on_loopback`, no token is needed until the first is created."""
    app = APIFlask(__name__, title="askwell", version=version("askwell"), docs_path=None)
    app.extensions["askwell"] = service
    app.json = StrictJSON(app)
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        DESCRIPTION="Compare active-learning strategies on your own data.",
        AUTO_VALIDATION_ERROR_RESPONSE=False,
        AUTO_404_RESPONSE=False,
        AUTO_OPERATION_ID=True,
        AUTO_SERVERS=False,
        MAX_CONTENT_LENGTH=service.settings.max_body_bytes,
    )
    app.spec_processor(openapi.complete)  # type: ignore[arg-type]
    observability.install(app, service)
    access.install(app, open_on_loopback)
    problems.install(app)
    app.before_request(_refuse_nul)
    app.after_request(_add_headers)
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        app.register_blueprint(import_module(module.name).blueprint)
    return app


def _refuse_nul() -> None:
    """Postgres cannot hold the character, so no id or filter has it."""
    values = (value for _, value in request.args.items(multi=True))
    if any("\0" in text for text in (request.path, *values)):
        raise BadRequest("the URL holds a NUL character")


def _add_headers(response: Response) -> Response:
    for name, value in _SAFETY_HEADERS.items():
        response.headers.setdefault(name, value)
    # Pages poll, and are told in a few bytes when nothing has changed.
    if request.method == "GET" and response.status_code == 200 and not response.is_streamed:
        response.headers.setdefault("Cache-Control", "private, no-cache")
        response.add_etag()
        response.make_conditional(request)
    return response
