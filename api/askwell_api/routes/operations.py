"""Probes, metrics, and what the service has to offer."""

from apiflask import APIBlueprint
from flask import Response, current_app
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from askwell.catalog import Catalog, catalog
from askwell.store import schema
from askwell.usecases import monitoring
from askwell.usecases.replies import PageQuery, Reply
from askwell_api.context import API, current_service, file_reply

blueprint = APIBlueprint("operations", __name__, tag="Service")


class Health(Reply):
    status: str = "ok"


@blueprint.get("/healthz")
@blueprint.output(Health)
def healthz() -> Health:
    """Say that the process is alive."""
    return Health()


@blueprint.get("/readyz")
@blueprint.output(Health)
def readyz() -> Health:
    """Say that the database answers, has the current schema and can be written to."""
    database = current_service().database
    schema.require_current(database)
    database.check_writable()
    return Health()


@blueprint.get("/metrics")
@blueprint.doc(responses=file_reply("Metrics.", "text/plain"))
def metrics() -> Response:
    """Report to Prometheus."""
    text = generate_latest(current_app.extensions["prometheus"])
    return Response(text, content_type=CONTENT_TYPE_LATEST)


@blueprint.get(f"{API}/catalog")
@blueprint.output(Catalog)
def get_catalog() -> Catalog:
    """List the components that a specification can name."""
    return catalog()


@blueprint.get(f"{API}/workers")
@blueprint.input(PageQuery, location="query", arg_name="query")
@blueprint.output(monitoring.WorkerPage)
def list_workers(query: PageQuery) -> monitoring.WorkerPage:
    """List the live worker processes."""
    return monitoring.worker_page(current_service(), query)
