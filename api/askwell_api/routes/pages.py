"""The pages. Each is a frame that its script fills from the API."""

from importlib.resources import files

from apiflask import APIBlueprint
from flask import Response, g, render_template, send_from_directory

from askwell.campaigns.spec import CampaignSpec
from askwell.datasets.description import ColumnType
from askwell.results.palette import PAGE_STYLES
from askwell.spec import ExperimentSpec
from askwell.usecases.uploads import UploadOptions
from askwell_api import invited
from askwell_api.access import PAGES

blueprint = APIBlueprint(PAGES, __name__, enable_openapi=False)


@blueprint.app_context_processor
def _for_every_page() -> dict[str, object]:
    token = g.get("token")
    return {"can_write": not (token and token.read_only), "palette": PAGE_STYLES}


def _hint_editor() -> dict[str, object]:
    return {"schema": UploadOptions.model_json_schema(), "types": list(ColumnType)}


@blueprint.get("/")
def experiments() -> str:
    return render_template("experiments.html")


@blueprint.get("/experiments/new")
def new_experiment() -> str:
    return render_template("new_experiment.html", given=ExperimentSpec.model_json_schema())


@blueprint.get("/experiments/<id>")
def experiment(id: str) -> str:
    given = {"id": id, "schema": ExperimentSpec.model_json_schema()}
    return render_template("experiment.html", given=given)


@blueprint.get("/trials/<id>")
def trial(id: str) -> str:
    return render_template("trial.html", given=id)


@blueprint.get("/datasets")
def datasets() -> str:
    return render_template("datasets.html")


@blueprint.get("/datasets/new")
def upload() -> str:
    return render_template("upload.html", given=_hint_editor())


@blueprint.get("/datasets/<id>")
def dataset(id: str) -> str:
    return render_template("dataset.html", given={"id": id, **_hint_editor()})


@blueprint.get("/campaigns")
def campaigns() -> str:
    return render_template("campaigns.html")


@blueprint.get("/campaigns/new")
def new_campaign() -> str:
    return render_template("new_campaign.html", given=CampaignSpec.model_json_schema())


@blueprint.get("/campaigns/<id>")
def campaign(id: str) -> str:
    return render_template("campaign.html", given=id)


@blueprint.get("/campaigns/<id>/desk")
def desk(id: str) -> str:
    return render_template("desk.html", given=id, annotator=invited.name_at_desk())


@blueprint.get("/campaigns/<id>/progress")
def progress(id: str) -> str:
    return render_template("campaign_progress.html", given=id)


@blueprint.get("/campaigns/<id>/team")
def team(id: str) -> str:
    return render_template("campaign_team.html", given=id)


@blueprint.get("/campaigns/<id>/review")
def review(id: str) -> str:
    return render_template("campaign_review.html", given=id)


@blueprint.get("/campaigns/<id>/model")
def model(id: str) -> str:
    return render_template("campaign_model.html", given=id)


@blueprint.get("/workers")
def workers() -> str:
    return render_template("workers.html")


@blueprint.get("/docs")
def docs() -> str:
    return render_template("docs.html")


@blueprint.get("/docs/<name>")
def swagger_file(name: str) -> Response:
    return send_from_directory(str(files("flask_swagger_ui") / "dist"), name)
