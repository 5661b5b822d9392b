"""Replies for the terminal. Users' text is never read as markup or as control codes."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from askwell.client.inputs import Json
from askwell.client.progress import printable
from askwell.client.result import Result
from askwell.errors import AskwellError
from askwell.results.report import sections

_MOST_CLASSES = 12
_MOST_COLUMNS = 60
_UNLIMITED_WIDTH = 1000


def say(text: str, style: str = "") -> None:
    """Print `text` literally, in a Rich `style`."""
    console = Console()
    console.print(Text(printable(text), style), soft_wrap=not console.is_terminal)


def as_json(reply: Any) -> None:
    print(json.dumps(reply, indent=2 if sys.stdout.isatty() else None))


def table(
    header: Sequence[str],
    alignment: str,
    rows: Iterable[Sequence[str]],
    bold: Iterable[tuple[int, int]] = (),
) -> None:
    """Print a table. `alignment` has `l` or `r` for each column, and `bold` cells' positions."""
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    cells = [[Text(printable(cell).replace("\n", r"\n")) for cell in row] for row in rows]
    for line, column in bold:
        cells[line][column].stylize("bold")

    def laid_out(names: Iterable[str], gap: int) -> Table:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap, 0, 0))
        for name, side in zip(names, alignment, strict=True):
            grid.add_column(Text(name), justify="right" if side == "r" else "left", overflow="fold")
        for row in cells:
            grid.add_row(*row)
        return grid

    # Headings and gaps give way before a number is broken over two lines.
    stacked = ["\n".join(name.rsplit(" ", 1)) for name in header]
    unlimited = console.options.update_width(_UNLIMITED_WIDTH)
    for grid in (laid_out(header, 1), laid_out(stacked, 1), laid_out(stacked, 0)):
        if console.measure(grid, options=unlimited).maximum <= console.width:
            break
    console.print(grid)


def results(result: Result, kind: str = "ranking", method: str | None = None) -> None:
    """Print each section of a result's dashboard: its verdict, notes and table."""
    for position, one in enumerate(sections(result.dashboard, kind, method)):
        say("\n" * bool(position) + one.title, "bold")
        if one.sentence:
            say(one.sentence)
        _notes(one.notes)
        say("")
        table(one.header, one.alignment, one.rows, one.best)
        say(one.caption, "dim")


def require_success(result: Result) -> None:
    """Raise `AskwellError` with the experiment's failure, if it has one."""
    if failure := result.failure():
        raise AskwellError(failure)


def experiment(reply: Json) -> None:
    """Print one experiment's status, progress and notes."""
    say(f"{reply['id']}  {reply['name']}", "bold")
    expected = reply["expected_finish"]
    forecast = f", expected to finish {_local(expected)}" if expected else ""
    reused = f" ({reply['reused']:,} reused)" if reply["reused"] else ""
    say(f"{reply['status']}: {_progress(reply)} trials done{reused}{forecast}")
    _notes(reply["notes"])
    if stalled := reply.get("stalled"):
        say(stalled, "yellow")


def experiments(replies: Sequence[Json]) -> None:
    """Print a table of experiments."""
    if not replies:
        return say("No experiments.")
    rows = [
        [one["id"], one["status"], _progress(one), _local(one["created_at"]), one["name"]]
        for one in replies
    ]
    table(["ID", "Status", "Trials", "Submitted", "Name"], "llrll", rows)


def estimate(reply: Json) -> None:
    """Print an estimate's trials, CPU time and memory."""
    seconds, megabytes = reply["cpu_seconds"], reply["memory_bytes"] / 1e6
    time = "still being timed" if reply["measuring"] else "of unknown CPU time"
    if seconds is not None:
        unit, name = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
        time = f"about {seconds / unit:,.1f} {name} on one core"
    say(f"{reply['trials']:,} trials, {time}, with up to {max(megabytes, 1):,.0f} MB for a trial")
    _notes(reply["notes"])


def dataset(reply: Json) -> None:
    """Print a data set's size, classes and columns, and how its file was read."""
    say(f"{reply['id']}  {reply['name']}", "bold")
    counts = f"{reply['rows']:,} rows, {reply['labelled_rows']:,} labelled"
    say(f"{reply['task'] or 'no labels'}: {counts}, {reply['features']:,} features")
    if classes := [f"{name} ({count:,})" for name, count in reply["classes"].items()]:
        more = f" and {len(classes) - _MOST_CLASSES:,} more" if classes[_MOST_CLASSES:] else ""
        say(f"classes: {', '.join(classes[:_MOST_CLASSES])}{more}")
    reading = [f"{key}={at!r}" for key, at in (reply["reading"] or {}).items() if at is not None]
    say(f"read with {', '.join(reading)}\n")
    # In a wide file, the columns that play some special part matter most.
    columns = reply["columns"]
    shown = [one for at, one in enumerate(columns) if at < _MOST_COLUMNS or one["type"] != "number"]
    rows = [[one["name"], one["type"], f"{one['missing']:,}", one["note"] or ""] for one in shown]
    table(["Column", "Type", "Missing", "Note"], "llrl", rows)
    if hidden := len(columns) - len(shown):
        say(f"and {hidden:,} more columns of numbers")
    for warning in reply["warnings"]:
        say(f"warning: {warning}", "yellow")


def _notes(notes: Sequence[str]) -> None:
    for note in notes:
        say(f"note: {note}", "yellow")


def _progress(reply: Json) -> str:
    counts = reply["progress"]
    failed = f" ({counts['failed']:,} failed)" if counts["failed"] else ""
    return f"{counts['done']:,}/{counts['total']:,}{failed}"


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
