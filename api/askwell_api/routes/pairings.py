"""The route that says which components would work in a draft specification."""

from apiflask import APIBlueprint

from askwell.trials.pairings import Draft, Pairings
from askwell.usecases import pairings as use_case
from askwell_api.context import API, current_service

blueprint = APIBlueprint("pairings", __name__, tag="Experiments", url_prefix=API)


@blueprint.post("/pairings")
@blueprint.input(Draft, arg_name="draft")
@blueprint.output(Pairings)
def pairings(draft: Draft) -> Pairings:
    """Say which components would work in an unfinished experiment, and why others would not."""
    return use_case.find(current_service(), draft)
