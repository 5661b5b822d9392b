"""The `askwell campaign` commands."""

import typer

from askwell_cli import campaign_model, campaign_team

app = typer.Typer(help="Label your own data, and take the model away.", no_args_is_help=True)
app.add_typer(campaign_model.app)
app.add_typer(campaign_team.app)
