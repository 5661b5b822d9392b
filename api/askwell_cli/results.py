"""Commands that read an experiment's results from a service."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from askwell.errors import AskwellError
from askwell_cli import options
from askwell_cli.options import TALK, AsJson, Id, Url, connect

app = typer.Typer()

_SUFFIXES = {"markdown": "md", "latex": "tex"}


@app.command(rich_help_panel=TALK)
def results(
    experiment_id: Id,
    metric: options.Metric = None,
    x: options.Axis = None,
    baseline: options.Baseline = None,
    target: options.Target = None,
    label_price: options.LabelPrice = None,
    point_value: options.PointValue = None,
    kind: Annotated[str, typer.Option(help="ranking, datasets or versus.")] = "ranking",
    method: options.Method = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show the verdict and the ranked table."""
    from askwell_cli import display

    asked = {"target": target, "label_price": label_price, "point_value": point_value}
    result = connect(url).result(experiment_id, metric=metric, x=x, baseline=baseline, **asked)
    if as_json:
        return display.as_json(result.dashboard.model_dump())
    display.results(result, kind, method)
    if result.status != "succeeded":
        display.say("")
        display.experiment(result.experiment)


@app.command(rich_help_panel=TALK)
def export(
    experiment_id: Id,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default standard output.")
    ] = None,
    file_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="csv, xlsx, parquet, json; svg, pdf, png; markdown, latex. "
            "By default the output's suffix, or csv.",
        ),
    ] = None,
    table: Annotated[
        str | None, typer.Option(help="curves (the default), queries, trials or summary.")
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            help="A figure: curves, difference, ranks or versus. "
            "Markdown or LaTeX: ranking, datasets or versus."
        ),
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The one data set to draw.")] = None,
    by: Annotated[
        str | None, typer.Option(help="Panels by arm, learner or another setting.")
    ] = None,
    highlight: Annotated[
        list[str] | None, typer.Option(help="An arm to draw in colour. Repeat it for several.")
    ] = None,
    method: options.Method = None,
    metric: options.Metric = None,
    x: options.Axis = None,
    baseline: options.Baseline = None,
    target: options.Target = None,
    label_price: options.LabelPrice = None,
    point_value: options.PointValue = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    url: Url = None,
) -> None:
    """Save a table or a figure."""
    from askwell.client.files import write
    from askwell.client.progress import printable
    from askwell.client.result import EXPORT_FORMATS

    if as_json and file_format not in (None, "json"):
        raise AskwellError("give --json or --format, not both")
    name = ("json" if as_json else file_format or (output and output.suffix[1:]) or "csv").lower()
    if name in EXPORT_FORMATS and table != "summary" and (metric or x or baseline or target):
        raise AskwellError(
            "--metric, --x, --baseline and --target need a figure or --table summary"
        )
    asked = {"target": target, "label_price": label_price, "point_value": point_value}
    result = connect(url).result(experiment_id, metric=metric, x=x, baseline=baseline, **asked)
    drawn = {"dataset": dataset, "by": by, "highlight": highlight or None, "method": method}
    chunks = result.encoded(_SUFFIXES.get(name, name), table=table, kind=kind, **drawn)
    if output:
        write(chunks, output)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
    elif name in ("xlsx", "parquet", "pdf", "png"):
        raise AskwellError(f"{name} is not text; give --output FILE")
    else:
        sys.stdout.writelines(printable(chunk.decode()) for chunk in chunks)
