"""Commands that run or administer a service."""

from typing import TYPE_CHECKING, Annotated

import typer

from askwell import collector

if TYPE_CHECKING:
    from askwell.store.database import Database

PANEL = "Run a service"

InCampaign = Annotated[
    str | None,
    typer.Option(metavar="ID", help="An invitation: it may only label in this campaign, as NAME."),
]

app = typer.Typer()
token = typer.Typer(help="Create, list and revoke access tokens.", no_args_is_help=True)
app.add_typer(token, name="token", rich_help_panel=PANEL)


@app.command(rich_help_panel=PANEL)
def serve(
    host: Annotated[str, typer.Option(help="Anything but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Local workers. By default one for each core.")
    ] = None,
) -> None:
    """Serve the API and the dashboard; without a broker, run the workers too."""
    with collector.importing():
        from askwell.settings import load_settings
        from askwell_cli import server

    server.serve_until_stopped(load_settings(), host, port, workers)


@app.command(
    rich_help_panel=PANEL,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def worker(
    context: typer.Context,
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Processes. By default one for each core.")
    ] = None,
    queues: Annotated[
        str | None,
        typer.Option(help="Serve only these, as a,b. By default askwell-interactive,askwell."),
    ] = None,
) -> None:
    """Run a Celery worker. Other options, such as --max-tasks-per-child, go to Celery."""
    import os
    import socket

    with collector.importing():
        from askwell.execution.process import usable_cores
        from askwell_workers.celery import app as celery

    name = f"askwell-{os.getpid()}@{socket.gethostname()}"
    options = [f"--concurrency={concurrency or usable_cores()}", f"--hostname={name}"]
    options += [f"--queues={queues}"] if queues else []
    options += ["--without-gossip", "--without-mingle", *context.args]
    celery.start(["--quiet", "worker", *options])


@app.command(rich_help_panel=PANEL)
def scheduler() -> None:
    """Run Celery beat, which recovers lost work. Running two is harmless."""
    from askwell_workers.celery import app as celery

    celery.start(["--quiet", "beat"])


@app.command(rich_help_panel=PANEL)
def migrate() -> None:
    """Bring the database to the current schema."""
    from askwell.store import schema

    schema.migrate(_database())
    typer.echo("The database has the current schema.", err=True)


@token.command("create")
def create_token(
    name: str,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
    campaign: InCampaign = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    from askwell.usecases import access

    if campaign is None:
        return typer.echo(access.create(_usable_database(), name, read_only))
    if read_only:
        raise typer.BadParameter("an invitation is for labelling", param_hint="--read-only")
    typer.echo(access.invite(_usable_database(), campaign, name))
    typer.echo("As a link: the service's address, then /join# and this token.", err=True)


@token.command("list")
def list_tokens() -> None:
    """List the tokens in force."""
    from askwell.usecases import access

    for name, read_only, created_at, campaign in access.in_force(_usable_database()):
        scope = f"campaign:{campaign}" if campaign else "read-only" if read_only else "full"
        typer.echo(f"{name}\t{scope}\t{created_at:%Y-%m-%d %H:%M}")


@token.command("revoke")
def revoke_token(name: str, campaign: InCampaign = None) -> None:
    """End a token, at once."""
    from askwell.usecases import access

    access.revoke(_usable_database(), name, campaign)


def _database() -> "Database":
    from askwell.settings import load_settings
    from askwell.store.database import Database

    return Database(load_settings())


def _usable_database() -> "Database":
    """On a laptop a token may be created before the first `serve`."""
    from askwell.store import schema

    database = _database()
    if database.is_sqlite:
        schema.migrate(database)
    return database
