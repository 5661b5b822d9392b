"""Commands that save a bundle, and reproduce one."""

from pathlib import Path
from typing import Annotated

import typer

from askwell import collector
from askwell_cli.options import TALK, TRY, Id, Url, connect
from askwell_cli.standalone import clean_up_when_terminated

app = typer.Typer()

_MOST_SHOWN = 20


@app.command(rich_help_panel=TALK)
def bundle(
    experiment_id: Id,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default askwell-ID.zip.")
    ] = None,
    data: Annotated[bool, typer.Option("--data", help="Include the uploaded files.")] = False,
    url: Url = None,
) -> None:
    """Save the specification, versions, hashes and results as one file, for `reproduce`."""
    from askwell.client.files import write

    client = connect(url)
    experiment = client.experiment(experiment_id)
    output = output or Path(f"askwell-{experiment['id']}.zip")
    write(client.bundle(experiment, data=data), output)
    typer.echo(f"Saved {output}.", err=True)


@app.command(rich_help_panel=TRY)
def reproduce(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bundle.")],
    data: Annotated[
        list[Path] | None,
        typer.Option(help="A file that the bundle leaves out, or its folder. Repeatable."),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="By default one a core.")] = None,
) -> None:
    """Run a bundle's experiment again, with no service, and report any difference."""
    with collector.importing():
        from askwell.client import reproduction
        from askwell_cli import display

    clean_up_when_terminated()
    report = reproduction.reproduce(file, data or (), workers=workers)
    display.say(str(report), "bold")
    for line in report.differences[:_MOST_SHOWN]:
        display.say(line)
    if (more := len(report.differences) - _MOST_SHOWN) > 0:
        display.say(f"And {more:,} more.")
    for line in report.changes:
        display.say(line, "yellow")
    display.say(f"\nHere: {report.result.headline}")
    if not report.is_same:
        raise typer.Exit(1)
