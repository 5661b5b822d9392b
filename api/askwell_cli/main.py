"""The `askwell` command. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import sys

import typer

from askwell.errors import AskwellError, InvalidInput
from askwell_cli import (
    bundles,
    campaign,
    experiments,
    operating,
    predict,
    results,
    standalone,
    upload,
)
from askwell_cli.options import TALK

app = typer.Typer(
    help="Find out which active-learning strategy buys the best model for your budget.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (standalone, predict, upload, experiments, results, bundles, operating):
    app.add_typer(commands.app)
app.add_typer(campaign.app, name="campaign", rich_help_panel=TALK)


def main() -> None:
    """Run the command line. An `AskwellError` exits with its message and no traceback."""
    atexit.register(gc.freeze)  # Spares Python its last collections, which take up to 0.5 s.
    try:
        app()
    except AskwellError as error:
        from askwell.client.progress import printable

        message = str(error)
        if cause := getattr(error.__cause__, "orig", None):  # The database driver's own words.
            message += f" ({str(cause).strip().partition(chr(10))[0]})"
        if isinstance(error, InvalidInput) and len(error.errors) > 1:
            lines = (f"\n  {InvalidInput([one])}" for one in error.errors)
            message = f"{len(error.errors)} problems:{''.join(lines)}"
        sys.exit(f"askwell: {printable(message)}")
