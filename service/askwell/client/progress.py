"""Progress bars on standard error, and users' text made fit for a terminal."""

import re
import sys
import time
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TextColumn, TimeElapsedColumn

from askwell.client.inputs import Json

ENDED = ("succeeded", "failed", "cancelled")
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_SECONDS = 5.0


def printable(text: str) -> str:
    """With control characters spelled out, so that a terminal shows them and obeys none."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def bar(shown: bool, *columns: ProgressColumn) -> Progress:
    """A progress bar on standard error, shown only in a terminal or a notebook."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (shown and (console.is_terminal or console.is_jupyter)),
    )


def follow(look: Callable[[float], Json], shown: bool, timeout: float | None = None) -> Json:
    """Poll an experiment until it ends. A log file gets a line now and then in place of a bar.

    `look` may take up to the seconds that it is given, but no longer than the experiment does.
    """
    started = said_at = time.monotonic()
    with bar(shown, TextColumn("{task.fields[count]}"), TimeElapsedColumn()) as progress:
        task = progress.add_task("", count="")
        seconds, next_look = 0.0, started
        while (experiment := look(seconds))["status"] not in ENDED:
            done, failed, total = (experiment["progress"][at] for at in ("done", "failed", "total"))
            count = f"{done:,} of {total:,} trials" + (f", {failed:,} failed" if failed else "")
            state = experiment["status"]
            for one in experiment.get("encoding", ()):
                if one["status"] in ("fetching", "encoding"):
                    state, done, failed, total = one["status"], one["done"], 0, one["total"]
                    count = f"{done:,} of {total:,} rows" if total else one["model"]
                    break
            waited = time.monotonic() - started
            stalled = experiment.get("stalled") if waited > _LINE_SECONDS else None
            state = stalled or state
            progress.update(
                task, description=state, completed=done + failed, total=total, count=count
            )
            if shown and progress.disable and time.monotonic() > said_at + _LINE_SECONDS:
                said_at = time.monotonic() + waited / 10
                print(f"{state}: {count}", file=sys.stderr, flush=True)
            if timeout is not None and waited > timeout:
                raise TimeoutError(f"experiment {experiment['id']} goes on, at {count}")
            time.sleep(max(next_look - time.monotonic(), 0))  # A busy server does not wait.
            seconds = min(max(waited / 20, 0.25), 1.0)
            next_look = time.monotonic() + seconds
    return experiment
