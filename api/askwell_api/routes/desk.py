"""The routes that an annotator's desk uses. `invited.py` says which an invitation may call."""

from apiflask import APIBlueprint
from flask import Response, g

from askwell.store import campaign_queries
from askwell.usecases.campaigns import asking, desk, team, telling
from askwell.usecases.campaigns.lifecycle import Campaign
from askwell_api.context import API, current_service, file_reply

blueprint = APIBlueprint("desk", __name__, tag="Labelling", url_prefix=f"{API}/campaigns")


@blueprint.get("/<id>/desk")
@blueprint.input(desk.DeskQuery, location="query", arg_name="query")
@blueprint.output(desk.Desk)
def get(id: str, query: desk.DeskQuery) -> desk.Desk:
    """Show what an annotator needs to know of a campaign."""
    return desk.get(current_service(), id, query)


# Generated clients name their methods by the operation ids, so these three stay as released.
@blueprint.post("/<id>/ask")
@blueprint.doc(operation_id="post_campaigns_ask")
@blueprint.input(asking.Ask, arg_name="body")
@blueprint.output(asking.Queries)
def ask(id: str, body: asking.Ask) -> asking.Queries:
    """Hand an annotator the next queries."""
    return asking.ask(current_service(), id, body)


@blueprint.post("/<id>/tell")
@blueprint.doc(operation_id="post_campaigns_tell")
@blueprint.input(telling.Tell, arg_name="body")
@blueprint.output(Campaign)
def tell(id: str, body: telling.Tell) -> Campaign:
    """Answer, skip or correct queries."""
    _require_own(id, [told.query for told in body.answers])
    return telling.tell(current_service(), id, body)


@blueprint.post("/<id>/undo")
@blueprint.doc(operation_id="post_campaigns_undo")
@blueprint.input(telling.Undo, arg_name="body")
@blueprint.output(Campaign)
def undo(id: str, body: telling.Undo) -> Campaign:
    """Take an answer back."""
    return telling.undo(current_service(), id, body)


@blueprint.get("/<id>/answers")
@blueprint.input(desk.AnswerQuery, location="query", arg_name="query")
@blueprint.output(desk.OwnAnswerPage)
def answers(id: str, query: desk.AnswerQuery) -> desk.OwnAnswerPage:
    """List an annotator's answers, the latest first."""
    return desk.answers(current_service(), id, query)


@blueprint.get("/<id>/images/<int:row>")
@blueprint.doc(responses=file_reply("At most 512 pixels across.", "image/png", "image/jpeg"))
def image(id: str, row: int) -> Response:
    """Show the image of a row that has been handed out."""
    _require_own(id, [campaign_queries.id_of({"row": row})])
    file, media_type = desk.image(current_service(), id, row)
    return Response(file, mimetype=media_type, headers={"Cache-Control": "private, max-age=3600"})


def _require_own(campaign_id: str, query_ids: list[str]) -> None:
    if g.token and g.token.campaign_id:
        team.require_handed(current_service(), campaign_id, g.token.name, query_ids)
