"""Signing a browser in: a token is exchanged for a cookie that holds it."""

import re
from datetime import timedelta
from http import HTTPStatus

from apiflask import APIBlueprint
from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from askwell.usecases import access
from askwell_api import invited
from askwell_api.access import COOKIE, is_open
from askwell_api.context import current_service

blueprint = APIBlueprint("login", __name__, enable_openapi=False)

_COOKIE_LIFE = timedelta(days=30)
# Browsers read `//host` and `/\host` as other sites, and drop control characters before they do.
_LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]*")


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    return _sign_in("login.html")


@blueprint.route("/join", methods=["GET", "POST"])
def join() -> ResponseReturnValue:
    """An invitation's link has its secret after `#`, which no request, log or Referer carries."""
    return _sign_in("join.html")


def _sign_in(template: str) -> ResponseReturnValue:
    if request.method != "POST":
        return render_template(template)
    secret = request.form.get("token", "").strip()
    if not (token := access.identify(current_service().database, secret)):
        page = render_template(template, is_refused=True)
        return page, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"}
    if token.campaign_id:
        cookie, path = invited.cookie_of(token.campaign_id), invited.desk_url(token)
    else:
        wanted = request.args.get("next", "")
        cookie, path = (
            COOKIE,
            request.script_root + (wanted if _LOCAL_PATH.fullmatch(wanted) else "/"),
        )
    response = redirect(path, HTTPStatus.SEE_OTHER)
    # Behind a proxy that ends TLS, only the browser's Origin says that the page came over https.
    is_secure = request.is_secure or (request.origin or "").startswith("https://")
    response.set_cookie(
        cookie, secret, _COOKIE_LIFE, secure=is_secure, httponly=True, samesite="Lax"
    )
    return response


@blueprint.post("/logout")
def logout() -> Response:
    response = redirect(url_for("pages.campaigns" if is_open() else ".login"), HTTPStatus.SEE_OTHER)
    for cookie in (COOKIE, *invited.cookies()):
        response.delete_cookie(cookie, httponly=True, samesite="Lax")
    response.headers["Clear-Site-Data"] = '"cache"'  # The browser has stored the API's replies.
    return response
