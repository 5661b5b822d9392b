"""The `askwell` command. Each command imports what it needs, so that `--help` is instant."""

import sys

import typer

from askwell.errors import AskwellError
from askwell_cli import operating

app = typer.Typer(
    help="Find out which active-learning strategy buys the best model for your budget.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(operating.app)


def main() -> None:
    try:
        app()
    except AskwellError as error:
        sys.exit(f"askwell: {error}")
