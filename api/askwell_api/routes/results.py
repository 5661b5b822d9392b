"""Routes for experiments' results: dashboards, figures, tables and exports."""

from apiflask import APIBlueprint
from flask import Response, request

from askwell.results.latex import latex
from askwell.results.replies import Dashboard
from askwell.results.report import markdown
from askwell.usecases import bundles, dashboard, summaries
from askwell_api.context import API, EXPORT_TYPES, current_service, file_reply, file_response

blueprint = APIBlueprint("results", __name__, tag="Results", url_prefix=API)

_FIGURES = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
_TABLES = {"markdown": "text/markdown", "latex": "text/x-tex"}


@blueprint.get("/experiments/<id>/dashboard")
@blueprint.input(dashboard.DashboardQuery, location="query", arg_name="query")
@blueprint.output(Dashboard)
def get_dashboard(id: str, query: dashboard.DashboardQuery) -> Response:
    """Compare the arms: curves, areas and verdicts. It works while the experiment runs."""
    board = dashboard.get(current_service(), id, query)
    # Written in one step, as it can hold millions of numbers.
    return Response(board.model_dump_json(), mimetype="application/json")


@blueprint.get("/experiments/<id>/export")
@blueprint.input(dashboard.ExportQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("A tidy table.", *EXPORT_TYPES.values()))
def export(id: str, query: dashboard.ExportQuery) -> Response:
    """Download the curves, queries, trials or summary."""
    from askwell.usecases import exports  # Arrow, like matplotlib, takes a while to import.

    chunks = exports.stream(current_service(), id, query)
    return file_response(
        chunks, EXPORT_TYPES[query.format], f"{id}-{query.table}.{query.format}", "attachment"
    )


@blueprint.get("/experiments/<id>/figure")
@blueprint.input(dashboard.FigureQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The figure.", *_FIGURES.values()))
def figure(id: str, query: dashboard.FigureQuery) -> Response:
    """Draw the learning curves, their differences, the mean ranks, or one arm against the rest."""
    from askwell.results import figures

    options = query.model_dump(include={"kind", "dataset", "by", "method"})
    options["highlight"] = request.args.getlist("highlight")
    drawn = figures.draw(dashboard.get(current_service(), id, query), **options)
    name = f"{id}-{query.kind}.{query.format}"
    return file_response(drawn.render(query.format), _FIGURES[query.format], name)


@blueprint.get("/experiments/<id>/table")
@blueprint.input(dashboard.TableQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The ranked tables.", *_TABLES.values()))
def table(id: str, query: dashboard.TableQuery) -> Response:
    """Write the ranked tables for a document."""
    write, suffix = (latex, "tex") if query.format == "latex" else (markdown, "md")
    text = write(dashboard.get(current_service(), id, query), query.kind, query.method)
    return file_response(text.encode(), _TABLES[query.format], f"{id}.{suffix}")


@blueprint.get("/experiments/<id>/bundle")
@blueprint.input(bundles.BundleQuery, location="query", arg_name="query")
@blueprint.doc(responses=file_reply("The bundle.", "application/zip"))
def bundle(id: str, query: bundles.BundleQuery) -> Response:
    """Download the specification, versions, hashes and results, for `askwell reproduce`."""
    chunks = bundles.stream(current_service(), id, query)
    return file_response(chunks, "application/zip", f"{id}.zip", "attachment")


@blueprint.get("/results")
@blueprint.input(summaries.ResultQuery, location="query", arg_name="query")
@blueprint.output(summaries.ResultPage)
def page(query: summaries.ResultQuery) -> summaries.ResultPage:
    """List a row for each experiment, data set and arm, the newest experiment first."""
    return summaries.page(current_service(), query)
