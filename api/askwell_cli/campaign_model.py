"""Commands that take a campaign's results away, and add rows to it."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from askwell.errors import AskwellError
from askwell_cli.options import CampaignId, Url, connect

app = typer.Typer()

Output = Annotated[Path | None, typer.Option("--output", "-o", help="By default standard output.")]
Format = Annotated[
    str | None,
    typer.Option(
        "--format", help="csv, xlsx, parquet or json. By default the output's suffix, or csv."
    ),
]
IncludeAudit = Annotated[
    bool, typer.Option("--include-audit", help="The final fit, which learns from the audit too.")
]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet, by name or position.")]
Encoding = Annotated[str | None, typer.Option(help="The file's text encoding, such as cp1252.")]


@app.command()
def model(
    campaign_id: CampaignId,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("model.askwell"),
    include_audit: IncludeAudit = False,
    url: Url = None,
) -> None:
    """Save the model as one file, for `askwell predict` and `askwell.load_model`."""
    from askwell_cli.campaign_display import fallbacks
    from askwell_cli.display import say

    campaign = connect(url).campaign(campaign_id, "")
    campaign.save_model(output, include_audit=include_audit)
    status = campaign.model_status(include_audit=include_audit)
    say(f"Saved {output}: {status['learner']}, fitted on {status['labels']:,} labels.")
    for name, title in (("accuracy", "Accuracy"), ("rmse", "RMSE")):
        if score := status[name]:
            interval = f"95% interval {score['low']:.3g} to {score['high']:.3g}"
            say(f"{title} on {score['rows']:,} audit rows: {score['mean']:.3g} ({interval}).")
    fallbacks(campaign.status())


@app.command()
def append(
    campaign_id: CampaignId,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows, or a folder of images.")],
    label: Annotated[
        str | None, typer.Option(help="Its column of labels, if the campaign's has another name.")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    url: Url = None,
) -> None:
    """Add a file's rows, keeping every answer."""
    from askwell_cli.display import say

    client = connect(url)
    campaign = client.campaign(campaign_id, "")
    before = client.dataset(campaign.status()["dataset"])
    grown = campaign.append(file, label=label, sheet=sheet, encoding=encoding)
    after = client.dataset(grown["dataset"])
    if not (added := after["rows"] - before["rows"]):
        return say("This file has been appended already.")
    for warning in after["warnings"]:
        say(warning)
    say(f"Added {added:,} rows, numbered from {before['rows']:,}.")


@app.command()
def export(
    campaign_id: CampaignId,
    output: Output = None,
    table: Annotated[
        str, typer.Option(help="labels, predictions, or with `find`: found, unread.")
    ] = "labels",
    file_format: Format = None,
    include_audit: IncludeAudit = False,
    url: Url = None,
) -> None:
    """Save the labels, predictions, finds or unread rows, beside the file's own columns."""
    chosen = table_format(file_format, output, *["ris"] * (table in ("found", "unread")))
    query, client = {"table": table, "format": chosen}, connect(url)
    if table in ("predictions", "unread"):
        query |= client.campaign(campaign_id, "").fitted_query(include_audit)
    path = f"/campaigns/{quote(campaign_id, safe='')}/export"
    save(client.download(path, **query), output)


def table_format(given: str | None, output: Path | None, *more: str) -> str:
    """The export format: the one given, or the output file's suffix, or CSV."""
    chosen = (given or (output and output.suffix[1:]) or "csv").lower()
    if chosen not in (known := (*more, "csv", "xlsx", "parquet", "json")):
        raise AskwellError(
            f"'{chosen}' is no format; give --format {', '.join(known[:-1])} or json"
        )
    if chosen in ("xlsx", "parquet") and not output and sys.stdout.isatty():
        raise AskwellError(f"{chosen} is not text; give --output FILE")
    return chosen


def save(chunks: Iterable[bytes], output: Path | None) -> None:
    """Write to a file, or to standard output."""
    from askwell.client.files import write
    from askwell.client.progress import printable

    if output:
        write(chunks, output)
    elif sys.stdout.isatty():
        sys.stdout.write(printable(b"".join(chunks).decode()))
    else:
        sys.stdout.buffer.writelines(chunks)
