"""Routes for live labelling campaigns."""

from http import HTTPStatus

from apiflask import APIBlueprint
from flask import Response, url_for

from askwell.campaigns.spec import CampaignSpec
from askwell.usecases.campaigns import best_rows, classes, finds, lifecycle, telling
from askwell.usecases.campaigns.lifecycle import Campaign, CampaignPage
from askwell.usecases.campaigns.models import ExportQuery
from askwell.usecases.replies import PageQuery
from askwell_api.context import (
    API,
    EXPORT_TYPES,
    GONE,
    IDEMPOTENCY_HEADER,
    current_service,
    file_reply,
    file_response,
    idempotency_key,
)

_EXPORT_TYPES = EXPORT_TYPES | {"ris": "application/x-research-info-systems"}

blueprint = APIBlueprint("campaigns", __name__, tag="Campaigns", url_prefix=f"{API}/campaigns")


@blueprint.post("")
@blueprint.input(CampaignSpec, arg_name="spec")
@blueprint.output(Campaign, status_code=HTTPStatus.CREATED.value)
@blueprint.doc(extensions={"parameters": [IDEMPOTENCY_HEADER]})
def create(spec: CampaignSpec) -> tuple[Campaign, dict[str, str]]:
    """Start labelling a data set."""
    campaign = lifecycle.create(current_service(), spec, idempotency_key())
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


@blueprint.post("/<id>/classes")
@blueprint.input(classes.NewClasses, arg_name="body")
@blueprint.output(Campaign)
def add_classes(id: str, body: classes.NewClasses) -> Campaign:
    """Add classes."""
    return classes.add(current_service(), id, body)


@blueprint.post("/<id>/classes/rename")
@blueprint.input(classes.Renaming, arg_name="body")
@blueprint.output(Campaign)
def rename_class(id: str, body: classes.Renaming) -> Campaign:
    """Rename a class, or merge it into another."""
    return classes.rename(current_service(), id, body)


@blueprint.post("/<id>/classes/remove")
@blueprint.input(classes.Removal, arg_name="body")
@blueprint.output(Campaign)
def remove_class(id: str, body: classes.Removal) -> Campaign:
    """Remove a class."""
    return classes.remove(current_service(), id, body)


@blueprint.post("/<id>/skipped/return")
@blueprint.output(Campaign)
def return_skipped(id: str) -> Campaign:
    """Ask the skipped queries again."""
    return telling.return_skipped(current_service(), id)


@blueprint.get("/<id>/found")
@blueprint.input(finds.FoundQuery, location="query", arg_name="query")
@blueprint.output(finds.FoundRows)
def found(id: str, query: finds.FoundQuery) -> finds.FoundRows:
    """List the latest rows of the class to `find`."""
    return finds.latest(current_service(), id, query)


@blueprint.get("/<id>/best")
@blueprint.input(best_rows.BestQuery, location="query", arg_name="query")
@blueprint.output(best_rows.BestRows)
def best(id: str, query: best_rows.BestQuery) -> best_rows.BestRows:
    """List the rows with the highest labels so far."""
    return best_rows.get(current_service(), id, query)


@blueprint.get("/<id>/export")
@blueprint.input(ExportQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The table.", *_EXPORT_TYPES.values()))
def export(id: str, query: ExportQuery) -> Response:
    """Download the labels, predictions, finds or unread rows, beside the file's own columns."""
    from askwell.usecases.campaigns import exports  # Arrow takes a while to import.

    chunks = exports.stream(current_service(), id, query)
    name = f"{id}-{query.table}.{query.format}"
    return file_response(chunks, _EXPORT_TYPES[query.format], name, "attachment")
