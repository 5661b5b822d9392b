"""Commands that need no service beforehand, and leave none behind."""

import json
import signal
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from askwell import collector
from askwell.errors import InvalidInput
from askwell_cli.experiments import given_spec
from askwell_cli.options import TRY, AsJson, Spec, Target

app = typer.Typer()

_LOGISTIC = {"learner": "logistic"}
DEMO = {
    "name": "digits: the defaults beside the usual methods",
    "datasets": ["digits"],
    "strategies": [
        {"name": "random"} | _LOGISTIC,
        {"name": "margin"} | _LOGISTIC,
        {"name": "eer", "label": "exact EER", "learner": "parzen", "loss": "zero_one"},
        {"name": "recommended", "label": "the default", "learner": "auto"},
    ],
    "budget": 60,
    "repeats": 10,
}
_MOST_SPARE_PROCESSES = 3
"""Started before it is known whether the run will need them."""
_SAVED_TABLES = ("summary", "trials", "curves", "queries")


@app.command(rich_help_panel=TRY)
def demo(
    picture: Annotated[Path, typer.Option(help="PNG, SVG or PDF.")] = Path("askwell-demo.png"),
) -> None:
    """Compare the defaults with three usual methods on digits, on a service of its own."""
    started = time.monotonic()
    typer.echo("The defaults, random, margin and exact EER on digits: 10 repeats.", err=True)
    with collector.importing():
        from askwell.client.remote import Client
        from askwell.client.scratch import scratch_settings
        from askwell_cli import display, server

    clean_up_when_terminated()
    with (
        scratch_settings() as settings,
        server.running(settings, "127.0.0.1", 0, None) as url,
        Client(url, token="") as client,
    ):
        typer.echo(f"POST {url}/api/v1/experiments\n", err=True)
        result = client.result(client.follow(client.submit(DEMO)))
        display.results(result)
        display.require_success(result)
        result.save(picture)
    display.say(f"\nSaved the curves as {picture}. That took {time.monotonic() - started:.0f} s.")
    display.say("For your own data: `askwell serve`, then open http://127.0.0.1:8000")


@app.command(rich_help_panel=TRY)
def run(
    context: typer.Context,
    spec: Spec,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the tables and the picture."),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="By default one a core.")] = None,
    target: Target = None,
    store: Annotated[
        Path | None, typer.Option(help="A folder that keeps trials, for later runs to reuse.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run one experiment to its end, with no service. Data sets may be file paths."""
    clean_up_when_terminated()
    with collector.importing():
        from askwell.execution.process import usable_cores
        from askwell.execution.spawner import Spawner

        spares = min((workers or usable_cores()) - 1, _MOST_SPARE_PROCESSES)
        spawner = context.with_resource(closing(Spawner(is_silent=True, spares=spares)))

        from askwell.client.files import reporting_file_errors, write
        from askwell.client.in_process import run_unchecked
        from askwell.results.replies import MOST_PANELS
        from askwell_cli import display

    if output:
        with reporting_file_errors(output):
            output.mkdir(parents=True, exist_ok=True)
    result = run_unchecked(given_spec(spec), None, workers, True, {}, store, spawner)
    try:
        aimed = result.view(target=target)
        _ = aimed.dashboard
        result = aimed
    except InvalidInput as refusal:  # The finished run is not thrown away for it.
        typer.echo(f"Leaving out {refusal}", err=True)
    if as_json:
        display.as_json(result.dashboard.model_dump())
    else:
        display.results(result)
    if output:
        for table in _SAVED_TABLES:
            result.save(output / f"{table}.csv", table=table)
        write([json.dumps(result.experiment, indent=2).encode()], output / "experiment.json")
        if len(result.dashboard.datasets) <= MOST_PANELS:
            result.save(output / "curves.png")
    display.require_success(result)


def clean_up_when_terminated() -> None:
    """Treat SIGTERM as Ctrl-C, so that temporary folders are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
