"""Signing a browser in: a token is exchanged for a cookie that holds it."""

import re
from datetime import timedelta
from http import HTTPStatus

from apiflask import APIBlueprint
from flask import redirect, render_template, request, url_for
from werkzeug import Response

from askwell.usecases import access
from askwell_api.access import COOKIE
from askwell_api.context import current_service

blueprint = APIBlueprint("login", __name__, enable_openapi=False)

_COOKIE_LIFE = timedelta(days=30)
# Browsers read `//host` and `/\host` as other sites, and drop control characters before they do.
_LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x1f\x7f]*")


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> str | Response | tuple[str, int, dict[str, str]]:
    if request.method != "POST":
        return render_template("login.html")
    secret = request.form.get("token", "").strip()
    if not access.identify(current_service().database, secret):
        page = render_template("login.html", is_refused=True)
        return page, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"}
    wanted = request.args.get("next", "")
    path = wanted if _LOCAL_PATH.fullmatch(wanted) else "/"
    response = redirect(request.script_root + path, HTTPStatus.SEE_OTHER)
    # Behind a proxy that ends TLS, only the browser's Origin says that the page came over https.
    is_secure = request.is_secure or (request.origin or "").startswith("https://")
    response.set_cookie(
        COOKIE, secret, _COOKIE_LIFE, secure=is_secure, httponly=True, samesite="Lax"
    )
    return response


@blueprint.post("/logout")
def logout() -> Response:
    response = redirect(url_for(".login"), HTTPStatus.SEE_OTHER)
    response.delete_cookie(COOKIE, httponly=True, samesite="Lax")
    response.headers["Clear-Site-Data"] = '"cache"'  # The browser has stored the API's replies.
    return response
