"""Commands that submit, follow and change experiments on a service."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askwell_cli.options import TALK, AsJson, Id, Spec, Url, Wait, connect

if TYPE_CHECKING:
    from askwell.client.inputs import Json, SpecSource
    from askwell.client.remote import Client

app = typer.Typer()


def given_spec(path: Path) -> "SpecSource":
    """The specification's path or, for `-`, the specification parsed from standard input."""
    from askwell.client.inputs import parse_spec

    return parse_spec(sys.stdin.buffer.read(), "standard input") if str(path) == "-" else path


@app.command(rich_help_panel=TALK)
def submit(spec: Spec, wait: Wait = False, as_json: AsJson = False, url: Url = None) -> None:
    """Queue an experiment."""
    client = connect(url)
    _report(client, client.submit(given_spec(spec)), wait, as_json)


@app.command(rich_help_panel=TALK)
def estimate(spec: Spec, as_json: AsJson = False, url: Url = None) -> None:
    """Check an experiment and say what it would cost."""
    from askwell_cli import display

    (display.as_json if as_json else display.estimate)(connect(url).estimate(given_spec(spec)))


@app.command("list", rich_help_panel=TALK)
def list_experiments(
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, ...")] = None,
    dataset: Annotated[str | None, typer.Option(help="A name or id.")] = None,
    strategy: Annotated[str | None, typer.Option(help="A name or an arm's label.")] = None,
    name: Annotated[str | None, typer.Option(help="A part of the name.")] = None,
    since: Annotated[str | None, typer.Option(help="A date or time, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(help="A date or time, in UTC.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List experiments, newest first."""
    from askwell_cli import display

    filters = {"status": status, "dataset": dataset, "strategy": strategy, "name": name}
    filters |= {"since": since, "until": until, "limit": str(limit)}
    query = {key: value for key, value in filters.items() if value is not None}
    page = connect(url).request("GET", "/experiments", params=query)
    if as_json:
        return display.as_json(page)
    display.experiments(page["items"])
    if page["next"]:
        typer.echo("There are more; raise --limit.", err=True)


@app.command(rich_help_panel=TALK)
def status(experiment_id: Id, wait: Wait = False, as_json: AsJson = False, url: Url = None) -> None:
    """Show an experiment's progress."""
    client = connect(url)
    _report(client, client.experiment(experiment_id), wait, as_json)


@app.command(rich_help_panel=TALK)
def cancel(experiment_id: Id, as_json: AsJson = False, url: Url = None) -> None:
    """Stop an experiment. Finished trials stay readable."""
    client = connect(url)
    _report(client, client.cancel(experiment_id), False, as_json)


@app.command(rich_help_panel=TALK)
def retry(experiment_id: Id, wait: Wait = False, as_json: AsJson = False, url: Url = None) -> None:
    """Run the failed and cancelled trials again."""
    client = connect(url)
    _report(client, client.retry(experiment_id), wait, as_json)


@app.command(rich_help_panel=TALK)
def extend(
    experiment_id: Id,
    repeats: Annotated[int | None, typer.Option(help="The new total.")] = None,
    strategy: Annotated[
        list[str] | None, typer.Option(help="An arm to add: a name, or JSON or YAML. Repeatable.")
    ] = None,
    dataset: Annotated[
        list[str] | None, typer.Option(help="A data set to add, given likewise. Repeatable.")
    ] = None,
    budget: Annotated[str | None, typer.Option(help="The new, larger budget.")] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Replace the results of arms whose code has changed.")
    ] = False,
    wait: Wait = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add repeats, arms, data sets or budget, and run only what is new."""
    client = connect(url)
    extended = client.extend(
        experiment_id,
        repeats,
        strategies=[_name_or_object(one, "--strategy") for one in strategy or ()],
        datasets=[_name_or_object(one, "--dataset") for one in dataset or ()],
        budget=budget and _number_or_text(budget),
        rerun=rerun,
    )
    _report(client, extended, wait, as_json)


def _name_or_object(given: str, option: str) -> "str | Json":
    from askwell.client.inputs import parse_spec

    return parse_spec(given.encode(), option) if given.lstrip().startswith("{") else given


def _number_or_text(given: str) -> float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(given)
    return given


def _report(client: "Client", experiment: "Json", wait: bool, as_json: bool) -> None:
    from askwell_cli import display

    if not wait:
        return (display.as_json if as_json else display.experiment)(experiment)
    typer.echo(f"Experiment {experiment['id']}. Ctrl-C stops waiting; it goes on.", err=True)
    result = client.result(client.follow(experiment))
    if as_json:
        display.as_json(result.experiment)
    else:
        display.results(result)
    display.require_success(result)
