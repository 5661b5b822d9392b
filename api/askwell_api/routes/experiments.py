"""Routes for submitting and managing experiments, and reading their trials."""

from http import HTTPStatus

from apiflask import APIBlueprint
from flask import url_for

from askwell.spec import ExperimentSpec
from askwell.usecases import estimates, experiments, extension, submission, trials
from askwell.usecases.experiments import Experiment, ExperimentPage, ExperimentQuery
from askwell.usecases.extension import Extension
from askwell_api.context import API, GONE, IDEMPOTENCY_HEADER, current_service, idempotency_key

blueprint = APIBlueprint("experiments", __name__, tag="Experiments", url_prefix=API)

ACCEPTED = HTTPStatus.ACCEPTED.value


@blueprint.post("/experiments")
@blueprint.input(ExperimentSpec, arg_name="spec")
@blueprint.output(Experiment, status_code=ACCEPTED)
@blueprint.doc(extensions={"parameters": [IDEMPOTENCY_HEADER]})
def submit(spec: ExperimentSpec) -> tuple[Experiment, dict[str, str]]:
    """Accept an experiment and queue its trials."""
    experiment = submission.submit(current_service(), spec, idempotency_key())
    return experiment, {"Location": url_for(".get", id=experiment.id)}


@blueprint.post("/estimates")
@blueprint.input(ExperimentSpec, arg_name="spec")
@blueprint.output(estimates.Estimate)
def estimate(spec: ExperimentSpec) -> estimates.Estimate:
    """Check an experiment and say what it would cost, without running it."""
    return estimates.estimate(current_service(), spec)


@blueprint.get("/experiments")
@blueprint.input(ExperimentQuery, location="query", arg_name="query")
@blueprint.output(ExperimentPage)
def page(query: ExperimentQuery) -> ExperimentPage:
    """List experiments, newest first."""
    return experiments.page(current_service(), query)


@blueprint.get("/experiments/<id>")
@blueprint.input(experiments.Wait, location="query", arg_name="query")
@blueprint.output(Experiment)
def get(id: str, query: experiments.Wait) -> Experiment:
    """Show an experiment and its progress."""
    return experiments.get(current_service(), id, query.wait)


@blueprint.delete("/experiments/<id>")
@blueprint.doc(responses=GONE)
def delete(id: str) -> tuple[str, int]:
    """Delete an experiment and its results."""
    experiments.delete(current_service(), id)
    return "", HTTPStatus.NO_CONTENT


@blueprint.post("/experiments/<id>/cancel")
@blueprint.output(Experiment)
def cancel(id: str) -> Experiment:
    """Stop an experiment. Finished trials stay readable."""
    return experiments.cancel(current_service(), id)


@blueprint.post("/experiments/<id>/retry")
@blueprint.output(Experiment, status_code=ACCEPTED)
def retry(id: str) -> Experiment:
    """Run the failed and cancelled trials again."""
    return experiments.retry(current_service(), id)


@blueprint.post("/experiments/<id>/extend")
@blueprint.input(Extension, arg_name="growth")
@blueprint.output(Experiment, status_code=ACCEPTED)
def extend(id: str, growth: Extension) -> Experiment:
    """Add repeats, arms, data sets or budget, keeping what is done."""
    return extension.extend(current_service(), id, growth)


@blueprint.get("/experiments/<id>/trials")
@blueprint.input(trials.TrialQuery, location="query", arg_name="query")
@blueprint.output(trials.TrialPage)
def list_trials(id: str, query: trials.TrialQuery) -> trials.TrialPage:
    """List an experiment's trials by repeat, data set and arm."""
    return trials.page(current_service(), id, query)


@blueprint.get("/trials/<id>")
@blueprint.output(trials.Trial)
def get_trial(id: str) -> trials.Trial:
    """Show a trial with its rows, queries and curve."""
    return trials.get(current_service(), id)
