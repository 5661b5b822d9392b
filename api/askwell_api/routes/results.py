from apiflask import APIBlueprint

from askwell.jobs import dashboard
from askwell.results.replies import Dashboard
from askwell_api.context import API, current_service

blueprint = APIBlueprint("results", __name__, tag="Results", url_prefix=API)


@blueprint.get("/experiments/<id>/dashboard")
@blueprint.input(dashboard.DashboardQuery, location="query", arg_name="query")
@blueprint.output(Dashboard)
def get_dashboard(id: str, query: dashboard.DashboardQuery) -> Dashboard:
    """Compare the arms: curves, areas and verdicts. It works while the experiment runs."""
    return dashboard.get(current_service(), id, query)
