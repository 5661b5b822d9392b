"""`askwell campaign`: labelling from a shell."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from askwell.errors import AskwellError
from askwell_cli import campaign_model, campaign_team
from askwell_cli.options import AsJson, CampaignId, Url, connect

if TYPE_CHECKING:
    from askwell.client.campaign import Campaign

app = typer.Typer(help="Label your own data, and take the model away.", no_args_is_help=True)
app.add_typer(campaign_model.app)
app.add_typer(campaign_team.app)

Annotator = Annotated[str | None, typer.Option(help="Whose they are. By default your login name.")]


def joined(url: str | None, campaign_id: str, annotator: str | None = None) -> "Campaign":
    from getpass import getuser

    try:
        name = annotator or getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        name = "owner"
    return connect(url).campaign(campaign_id, name)


@app.command()
def start(
    data: Annotated[str, typer.Argument(help="A file or folder, or a data set's name or id.")],
    classes: Annotated[
        list[str] | None,
        typer.Option("--classes", "--class", help="Besides the file's. Repeat it, or use commas."),
    ] = None,
    find: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Find its rows with the least reading.")
    ] = None,
    about: Annotated[
        str | None, typer.Option(metavar="TEXT", help="With --find: what those rows are about.")
    ] = None,
    numbers: Annotated[bool, typer.Option("--numbers", help="The answers are numbers.")] = False,
    label: Annotated[str | None, typer.Option(help="The file's column of labels so far.")] = None,
    name: Annotated[str | None, typer.Option(help="By default the data set's.")] = None,
    learner: str | None = None,
    strategy: str | None = None,
    spec: Annotated[Path | None, typer.Option(help="JSON or YAML with any other keys.")] = None,
    idempotency_key: Annotated[
        str | None, typer.Option(help="The same key again gives the same campaign.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Start labelling a file or a data set."""
    import os

    from askwell.client.inputs import read_spec

    if classes and numbers:
        raise AskwellError("give --classes or --numbers, not both")
    if classes and len(classes) == 1:
        classes = [one.strip() for one in classes[0].split(",")]
    given: dict[str, Any] = {
        "classes": classes,
        "name": name,
        "learner": learner,
        "strategy": strategy,
    }
    if about and not find:
        raise AskwellError("--about describes the class to --find; give both")
    given |= {"find": find, "descriptions": {find: about} if about else None}
    keys = (read_spec(spec)[0] if spec else {}) | {key: one for key, one in given.items() if one}
    keys.pop("dataset", None)
    client = connect(url)
    if os.path.exists(data):  # noqa: PTH110  (never raises)
        task = "regression" if numbers and label else None
        dataset = client.upload(data, label=label, task=task, purpose="campaign")
        if not (
            dataset["task"] or numbers or keys.keys() & {"classes", "find", "learner", "strategy"}
        ):
            raise AskwellError(
                "the file has no labels; give --classes A,B, --find CLASS or --numbers"
            )
        if numbers and dataset["classes"]:
            raise AskwellError(
                "the file's labels were read as classes; name their column by --label"
            )
        data = dataset["id"]
    elif label:
        raise AskwellError(f"--label needs a file, and there is no file {data!r}")
    campaign = client.start_campaign(data, annotator="", idempotency_key=idempotency_key, **keys)
    _show(campaign, campaign.status(), as_json)


@app.command()
def status(
    campaign_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="By default all.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show how far a campaign has come, or list all."""
    from askwell_cli import campaign_display, display

    if campaign_id is None:
        (display.as_json if as_json else campaign_display.campaigns)(connect(url).campaigns())
    else:
        campaign = joined(url, campaign_id)
        _show(campaign, campaign.status(), as_json)


@app.command()
def batch(
    campaign_id: CampaignId,
    count: Annotated[int | None, typer.Option("--count", "-n", help="How many rows.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default batch-ID.csv.")
    ] = None,
    file_format: Annotated[
        str | None, typer.Option("--format", help="csv, xlsx or label_studio; or by the suffix.")
    ] = None,
    audit: Annotated[bool, typer.Option("--audit", help="Make every fifth an audit row.")] = False,
    again: Annotated[str | None, typer.Option(metavar="BATCH", help="Save an earlier one.")] = None,
    annotator: Annotator = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save the next rows to label as a file. They are held until answered or released."""
    from askwell.client.campaign import batch_format
    from askwell_cli import display

    if (count is None) == (again is None):
        raise AskwellError("give --count for a new batch, or --again for an earlier one")
    chosen = batch_format(output or "batch.csv", file_format)
    campaign = joined(url, campaign_id, annotator)
    taken: dict[str, Any] = {"id": again} if count is None else campaign.batch(count, audit=audit)
    output = output or Path(f"batch-{taken['id']}.{chosen.replace('label_studio', 'json')}")
    try:
        if taken.get("rows") == 0:
            raise AskwellError("no row is left for a batch: all are answered or held")
        campaign.save_batch(taken, output, chosen)
    except AskwellError:
        if again is None:
            campaign.release(taken)
        raise
    if as_json:
        return display.as_json(taken | {"file": str(output)})
    size = f" of {taken['rows']:,} rows" if again is None else ""
    display.say(
        f"Saved batch {taken['id']}{size} as {output}. Fill in its `label` column, then run:"
    )
    who = ["--annotator", annotator] if annotator else []
    display.say(shlex.join(["askwell", "campaign", "import", campaign_id, str(output), *who]))
    status = campaign.status()
    if status["spec"]["audit"] and not (status["audited"] or audit or again):
        display.say("For an accuracy and advice on when to stop, take batches with --audit.")


@app.command()
def release(
    campaign_id: CampaignId,
    batch_id: Annotated[str, typer.Argument(metavar="BATCH", help="`status` lists them.")],
    url: Url = None,
) -> None:
    """Free a batch's unanswered rows."""
    joined(url, campaign_id).release(batch_id)


@app.command("import")
def import_answers(
    campaign_id: CampaignId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with `row` and `label`.")],
    annotator: Annotator = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Store a file's answers: all of them or, if a line is wrong, none."""
    from askwell_cli import campaign_display, display

    imported = joined(url, campaign_id, annotator).import_answers(file)
    (display.as_json if as_json else campaign_display.imported)(imported)


@app.command()
def answers(
    campaign_id: CampaignId,
    annotator: Annotator = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List an annotator's latest answers. To change some, import a table of them."""
    from askwell_cli import campaign_display, display

    own = joined(url, campaign_id, annotator).answers(limit)
    (display.as_json if as_json else campaign_display.labelled_rows)(own)


@app.command()
def classes(
    campaign_id: CampaignId,
    add: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="NAME NEW")] = None,
    merge: Annotated[tuple[str, str] | None, typer.Option(metavar="NAME INTO")] = None,
    remove: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    discard_answers: Annotated[
        bool, typer.Option("--discard-answers", help="Ask a removed class's rows again.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add, rename, merge or remove classes."""
    campaign = joined(url, campaign_id)
    if add:
        campaign.add_classes(*add)
    if rename:
        campaign.rename_class(*rename)
    if merge:
        campaign.rename_class(*merge, merge=True)
    if remove:
        campaign.remove_class(remove, discard_answers=discard_answers)
    _show(campaign, campaign.status(), as_json)


@app.command()
def return_skipped(campaign_id: CampaignId, as_json: AsJson = False, url: Url = None) -> None:
    """Ask every skipped query again."""
    campaign = joined(url, campaign_id)
    _show(campaign, campaign.return_skipped(), as_json)


def _show(campaign: "Campaign", reply: dict[str, Any], as_json: bool) -> None:
    from askwell_cli import campaign_display, display

    if as_json:
        return display.as_json(reply)
    campaign_display.campaign(reply, campaign.url)
    campaign_display.batches([one for one in campaign.batches() if one["unanswered"]])
    if reply["search"] and (found := campaign.found(10)):
        display.say("\nThe latest finds", "bold")
        campaign_display.labelled_rows([one | {"label": reply["spec"]["find"]} for one in found])
    if reply["seeks_high_target"] and (best := campaign.best()):
        display.say("\nThe best rows so far", "bold")
        campaign_display.labelled_rows(best)
