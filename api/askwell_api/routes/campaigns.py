from http import HTTPStatus

from apiflask import APIBlueprint
from flask import Response, url_for

from askwell.campaigns.spec import CampaignSpec
from askwell.usecases.campaigns import asking, lifecycle, telling
from askwell.usecases.campaigns.lifecycle import Campaign, CampaignPage, NewClasses
from askwell.usecases.replies import PageQuery
from askwell_api.context import API, EXPORT_TYPES, GONE, current_service, file_reply, file_response

blueprint = APIBlueprint("campaigns", __name__, tag="Campaigns", url_prefix=f"{API}/campaigns")


@blueprint.post("")
@blueprint.input(CampaignSpec, arg_name="spec")
@blueprint.output(Campaign, status_code=HTTPStatus.CREATED.value)
def create(spec: CampaignSpec) -> tuple[Campaign, dict[str, str]]:
    """Start labelling a data set."""
    campaign = lifecycle.create(current_service(), spec)
    return campaign, {"Location": url_for(".get", id=campaign.id)}


@blueprint.get("")
@blueprint.input(PageQuery, location="query", arg_name="query")
@blueprint.output(CampaignPage)
def page(query: PageQuery) -> CampaignPage:
    """List campaigns, newest first."""
    return lifecycle.page(current_service(), query)


@blueprint.get("/<id>")
@blueprint.output(Campaign)
def get(id: str) -> Campaign:
    """Show a campaign's progress, class balance and estimated accuracy."""
    return lifecycle.get(current_service(), id)


@blueprint.delete("/<id>")
@blueprint.doc(responses=GONE)
def delete(id: str) -> tuple[str, int]:
    """Delete a campaign and all its answers."""
    lifecycle.delete(current_service(), id)
    return "", HTTPStatus.NO_CONTENT


@blueprint.post("/<id>/ask")
@blueprint.input(asking.Ask, arg_name="body")
@blueprint.output(asking.Queries)
def ask(id: str, body: asking.Ask) -> asking.Queries:
    """Hand an annotator the next queries."""
    return asking.ask(current_service(), id, body)


@blueprint.post("/<id>/tell")
@blueprint.input(telling.Tell, arg_name="body")
@blueprint.output(Campaign)
def tell(id: str, body: telling.Tell) -> Campaign:
    """Answer, skip or correct queries."""
    return telling.tell(current_service(), id, body)


@blueprint.post("/<id>/undo")
@blueprint.input(telling.Undo, arg_name="body")
@blueprint.output(Campaign)
def undo(id: str, body: telling.Undo) -> Campaign:
    """Take an answer back."""
    return telling.undo(current_service(), id, body)


@blueprint.post("/<id>/classes")
@blueprint.input(NewClasses, arg_name="body")
@blueprint.output(Campaign)
def add_classes(id: str, body: NewClasses) -> Campaign:
    """Add classes."""
    return lifecycle.add_classes(current_service(), id, body)


@blueprint.get("/<id>/export")
@blueprint.input(lifecycle.ExportQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The table.", *EXPORT_TYPES.values()))
def export(id: str, query: lifecycle.ExportQuery) -> Response:
    """Download the labels, or a prediction for every row, beside the file's own columns."""
    from askwell.usecases.campaigns import exports  # Arrow takes a while to import.

    chunks = exports.stream(current_service(), id, query)
    name = f"{id}-{query.table}.{query.format}"
    return file_response(chunks, EXPORT_TYPES[query.format], name, "attachment")
