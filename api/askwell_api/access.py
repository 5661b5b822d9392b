"""Who may make a request."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Flask, current_app, g, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import Forbidden, Unauthorized

from askwell.usecases import access
from askwell_api import invited
from askwell_api.context import current_service

COOKIE = "askwell_token"
PAGES = "pages"
"""The blueprint whose routes send a browser without a token to the login."""

_PUBLIC_ENDPOINTS = {
    "operations.healthz",
    "operations.readyz",
    "login.login",
    "login.join",
    "login.logout",
}
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")
_READING_METHODS = {"GET", "HEAD", "OPTIONS"}
_READING_ENDPOINTS = {"experiments.estimate", "pairings.pairings", "models.fit", "models.predict"}


def install(app: Flask, open_on_loopback: bool) -> None:
    """Check the token of every request to `app`."""
    app.config["OPEN_ON_LOOPBACK"] = open_on_loopback
    app.before_request(_guard)


def is_open() -> bool:
    """Whether anybody on this machine may do anything, and nobody elsewhere."""
    if not current_app.config["OPEN_ON_LOOPBACK"]:
        return False
    return not access.ever_created(current_service().database)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _guard() -> Response | None:
    """Sets `g.token`, which stays None where the service is open."""
    g.token = None
    endpoint = request.endpoint or ""
    bearer = request.authorization.token if request.authorization else None
    # A browser sends a bearer token only when told to, but a cookie to any site's request.
    if request.method not in _READING_METHODS and not bearer:
        _refuse_other_sites()
    if endpoint in _PUBLIC_ENDPOINTS or endpoint.rpartition(".")[2] == "static":
        return None

    database = current_service().database
    if secret := bearer or request.cookies.get(COOKIE):
        g.token = access.identify(database, secret)
    has_ended = False
    if not (bearer or g.token):
        g.token, has_ended = invited.from_cookies()
    is_for_all = g.token and not g.token.campaign_id
    if not is_for_all and is_open():
        # Invitations too: whoever got through with one could drop it, and be the owner.
        _refuse_other_hosts()
        _refuse_proxies()
        has_ended |= bool(bearer and not g.token and access.was_invitation(database, bearer))
        if not (g.token or has_ended):
            return None
    if not g.token:
        return _ask_for_token(has_ended)
    if g.token.campaign_id:
        return invited.confine(g.token)
    is_reading = request.method in _READING_METHODS or endpoint in _READING_ENDPOINTS
    if g.token.read_only and not is_reading:
        raise Forbidden("this token is read-only")
    return None


def _ask_for_token(has_ended_invitation: bool) -> Response:
    if PAGES in request.blueprints:
        if has_ended_invitation:
            return invited.forget_invitation(redirect(url_for("login.join")))
        return redirect(url_for("login.login", next=request.full_path.rstrip("?")))
    if has_ended_invitation:
        raise Unauthorized("this invitation has been revoked")
    raise Unauthorized(
        "send a valid token as `Authorization: Bearer TOKEN` (for the command line, set "
        "ASKWELL_TOKEN); `askwell token create NAME` makes one"
    )


def _refuse_other_sites() -> None:
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    is_ours = origin is None or origin.partition("://")[2] == request.host
    # Behind a proxy the Host header may be rewritten, so the browser's own word comes first.
    if not (site in ("same-origin", "none") if site else is_ours):
        raise Forbidden("a request from another site may not change anything")


def _refuse_other_hosts() -> None:
    """Refuse a Host that is not loopback, against DNS rebinding."""
    try:
        host = urlsplit(f"//{request.host}").hostname
    except ValueError:
        host = None
    if not is_loopback(host):
        raise Forbidden(
            "until it has a token this service answers only as localhost or 127.0.0.1; "
            "run `askwell token create NAME` to serve other names"
        )


def _refuse_proxies() -> None:
    """A proxy on this machine makes everyone's requests look local."""
    has_header = any(name.lower().startswith(_PROXY_HEADERS) for name, _ in request.headers)
    # Unless told otherwise nginx adds no header, but it speaks HTTP/1.0, which no browser does.
    if has_header or request.environ.get("SERVER_PROTOCOL") == "HTTP/1.0":
        raise Forbidden(
            "until it has a token this service does not answer through a proxy (or over HTTP/1.0); "
            "run `askwell token create NAME`"
        )
