"""Options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from askwell.client.remote import Client

TRY = "Try it"
TALK = "Talk to a service"

AsJson = Annotated[bool, typer.Option("--json", help="Print the API's reply.")]
Url = Annotated[str | None, typer.Option(help="The service. By default ASKWELL_URL.")]
Wait = Annotated[bool, typer.Option("--wait", help="Show progress, then the ranked table.")]
Spec = Annotated[
    Path, typer.Argument(metavar="SPEC", help="A JSON or YAML file, or - for standard input.")
]
Id = Annotated[str, typer.Argument(metavar="ID", help="An experiment's id.")]
CampaignId = Annotated[str, typer.Argument(metavar="ID", help="A campaign's id.")]
Metric = Annotated[str | None, typer.Option(help="By default the specification's.")]
Axis = Annotated[str | None, typer.Option("--x", help="The curves' axis: cost, labels, ...")]
Baseline = Annotated[str | None, typer.Option(help="An arm's label. By default random.")]
Target = Annotated[str | None, typer.Option(help="A score, such as 88%: say the labels it takes.")]
Method = Annotated[
    str | None, typer.Option(help="The arm of --kind versus. By default the leader.")
]
LabelPrice = Annotated[float | None, typer.Option(help="What a label costs you.")]
PointValue = Annotated[float | None, typer.Option(help="What a point of score is worth.")]


def connect(url: str | None) -> "Client":
    from askwell.client.remote import Client

    return Client(url)
