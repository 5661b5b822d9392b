"""The owner's routes for a campaign's annotators, review list and target."""

from http import HTTPStatus

from apiflask import APIBlueprint
from flask import url_for

from askwell.stopping.score_target import ScoreTarget
from askwell.usecases import access
from askwell.usecases.campaigns import review, target, team
from askwell.usecases.campaigns.lifecycle import Campaign
from askwell_api.access import is_open
from askwell_api.context import API, GONE, current_service

blueprint = APIBlueprint("teams", __name__, tag="Campaigns", url_prefix=f"{API}/campaigns/<id>")


@blueprint.get("/team")
@blueprint.output(team.Team)
def get_team(id: str) -> team.Team:
    """List a campaign's annotators, with their counts, pace and agreement."""
    return team.get(current_service(), id, local_only=is_open())


@blueprint.post("/invitations")
@blueprint.input(team.Invitee, arg_name="body")
@blueprint.output(team.Invitation, status_code=HTTPStatus.CREATED.value)
def invite(id: str, body: team.Invitee) -> team.Invitation:
    """Make a link that allows labelling in this campaign alone, under one name."""
    return team.invite(current_service(), id, body, url_for("login.join", _external=True))


@blueprint.delete("/invitations")
@blueprint.input(team.Invitee, location="query", arg_name="query")
@blueprint.doc(responses=GONE)
def revoke(id: str, query: team.Invitee) -> tuple[str, int]:
    """End an invitation at once. Its answers stay."""
    access.revoke(current_service().database, query.name, id)
    return "", HTTPStatus.NO_CONTENT


@blueprint.get("/review")
@blueprint.input(review.ReviewQuery, location="query", arg_name="query")
@blueprint.output(review.ReviewPage)
def review_list(id: str, query: review.ReviewQuery) -> review.ReviewPage:
    """List the labels, those most likely to be wrong first."""
    return review.page(current_service(), id, query)


@blueprint.post("/review")
@blueprint.input(review.Decisions, arg_name="body")
@blueprint.output(Campaign)
def decide(id: str, body: review.Decisions) -> Campaign:
    """Confirm or change labels, overruling the annotators."""
    return review.decide(current_service(), id, body)


@blueprint.post("/target")
@blueprint.input(ScoreTarget, arg_name="rule")
@blueprint.output(Campaign)
def set_target(id: str, rule: ScoreTarget) -> Campaign:
    """Advise stopping once the audit shows this score."""
    return target.change(current_service(), id, rule)


@blueprint.delete("/target")
@blueprint.doc(responses=GONE)
def remove_target(id: str) -> tuple[str, int]:
    """Go back to advice from the trend."""
    target.change(current_service(), id, None)
    return "", HTTPStatus.NO_CONTENT
