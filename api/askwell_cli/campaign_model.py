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


@app.command()
def export(
    campaign_id: CampaignId,
    output: Output = None,
    table: Annotated[str, typer.Option(help="labels or predictions.")] = "labels",
    file_format: Format = None,
    url: Url = None,
) -> None:
    """Save the labels, or a prediction for every row, beside the file's own columns."""
    chosen = table_format(file_format, output)
    path = f"/campaigns/{quote(campaign_id, safe='')}/export"
    save(connect(url).download(path, table=table, format=chosen), output)


def table_format(given: str | None, output: Path | None) -> str:
    """The export format: the one given, or the output file's suffix, or CSV."""
    chosen = (given or (output and output.suffix[1:]) or "csv").lower()
    if chosen not in ("csv", "xlsx", "parquet", "json"):
        raise AskwellError(f"'{chosen}' is no format; give --format csv, xlsx, parquet or json")
    if chosen in ("xlsx", "parquet") and not output and sys.stdout.isatty():
        raise AskwellError(f"{chosen} is not text; give --output FILE")
    return chosen


def save(chunks: Iterable[bytes], output: Path | None) -> None:
    """Write to a file, or to standard output."""
    from askwell.client.progress import printable
    from askwell.client.result import write

    if output:
        write(chunks, output)
    elif sys.stdout.isatty():
        sys.stdout.write(printable(b"".join(chunks).decode()))
    else:
        sys.stdout.buffer.writelines(chunks)
