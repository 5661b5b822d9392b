from apiflask import APIBlueprint

from askwell.usecases import rows
from askwell_api.context import API, current_service

blueprint = APIBlueprint("rows", __name__, tag="Data sets", url_prefix=API)


@blueprint.get("/datasets/<id>/rows")
@blueprint.input(rows.RowQuery, location="query", arg_name="query")
@blueprint.output(rows.Rows)
def get_rows(id: str, query: rows.RowQuery) -> rows.Rows:
    """Show some rows of an upload as its file had them."""
    return rows.get(current_service(), id, query)
