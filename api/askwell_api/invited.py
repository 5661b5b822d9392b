"""What an invitation allows: one campaign's desk, under one name. All else is refused."""

from collections.abc import Callable
from typing import Any, NamedTuple

from flask import after_this_request, current_app, redirect, request, url_for
from werkzeug import Response
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import Forbidden

from askwell.usecases import access
from askwell.usecases.access import Token
from askwell_api.context import current_service

_COOKIE_PREFIX = "askwell_invitation_"
"""A cookie for each campaign, so that one invitation replaces neither another nor a token."""
_STATUS_FIELDS = ("id", "name", "status", "error", "classes", "preparing")
_QUERY_FIELDS = ("id", "kind", "row", "words", "content")

Json = dict[str, Any]


def _status(reply: Json) -> Json:
    return {field: reply[field] for field in _STATUS_FIELDS}


def _queries(reply: Json) -> Json:
    """Leave out what would sway an annotator: which rows are audited, and their scores."""
    queries = [{field: query[field] for field in _QUERY_FIELDS} for query in reply["queries"]]
    return {"queries": queries, "preparing": reply["preparing"]}


class _Allowed(NamedTuple):
    takes_name: bool = False
    """Whether the request has an `annotator`, which is then set to the invitation's name."""
    reduce: Callable[[Json], Json] | None = None
    """Keeps what an annotator may see of the reply."""


_ALLOWED = {
    "pages.desk": _Allowed(),
    "campaigns.get": _Allowed(reduce=_status),
    "desk.get": _Allowed(takes_name=True),
    "desk.ask": _Allowed(takes_name=True, reduce=_queries),
    "desk.tell": _Allowed(takes_name=True, reduce=_status),
    "desk.undo": _Allowed(takes_name=True, reduce=_status),
    "desk.answers": _Allowed(takes_name=True),
    "desk.image": _Allowed(),
}


def confine(invitation: Token) -> Response | None:
    """Refuse the request, send a browser to its desk, or let it go on under the invited name."""
    allowed = _ALLOWED.get(request.endpoint or "")
    if allowed is None or _campaign_id() != invitation.campaign_id:
        if request.blueprint == "pages":
            return redirect(desk_url(invitation))
        raise Forbidden("this invitation allows only labelling in its own campaign")
    if allowed.takes_name:
        request.args = ImmutableMultiDict(request.args.to_dict() | {"annotator": invitation.name})
        # The parsed body is cached, so the route validates this very object.
        if request.method == "POST" and isinstance(body := request.get_json(force=True), dict):
            body["annotator"] = invitation.name
    if reduce := allowed.reduce:

        @after_this_request
        def reduced(response: Any) -> Any:
            if response.is_json and response.status_code == 200:
                response.set_data(current_app.json.dumps(reduce(response.get_json())))
            return response

    return None


def desk_url(invitation: Token) -> str:
    return url_for("pages.desk", id=invitation.campaign_id)


def cookie_of(campaign_id: str) -> str:
    """The name of the cookie for a campaign's invitation."""
    return _COOKIE_PREFIX + campaign_id


def cookies() -> dict[str, str]:
    """The request's invitation cookies, by name."""
    return {name: one for name, one in request.cookies.items() if name.startswith(_COOKIE_PREFIX)}


def from_cookies() -> tuple[Token | None, bool]:
    """The browser's invitation, preferring this campaign's, and whether that was revoked."""
    database, secrets = current_service().database, cookies()
    if own := secrets.get(cookie_of(_campaign_id())):
        invitation = access.identify(database, own)
        return invitation, invitation is None
    return next(
        filter(None, (access.identify(database, one) for one in secrets.values())), None
    ), False


def name_at_desk() -> str | None:
    """The name that this browser was invited under, even if it also holds a full token."""
    invitation, _ = from_cookies()
    return invitation.name if invitation and invitation.campaign_id == _campaign_id() else None


def forget_invitation(response: Response) -> Response:
    """Delete the invitation cookie of the request's campaign."""
    response.delete_cookie(cookie_of(_campaign_id()), httponly=True, samesite="Lax")
    return response


def _campaign_id() -> str:
    return str((request.view_args or {}).get("id", ""))
