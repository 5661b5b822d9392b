"""The command that stores a data set. It has an option for each field of `Hints`."""

from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from typer.core import TyperCommand

from askwell_cli.options import TALK, AsJson, Url, connect

app = typer.Typer()

_COLUMNS = "What the columns mean (by name, position from 0, or a range such as 2:8)"
_READING = "How the file is written"


class _WithHints(TyperCommand):
    """Builds the options only when this command is used, as importing `Hints` takes a while."""

    def make_context(self, *arguments: Any, **more: Any) -> Any:
        def command(**given: Any) -> None:
            _upload(**given)

        own = signature(_upload)
        parameters = [*list(own.parameters.values())[:-1], *_hint_options()]
        command.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        full = typer.Typer(add_completion=False)
        full.command(help=self.help)(command)
        return typer.main.get_command(full).make_context(*arguments, **more)


@app.command(cls=_WithHints, rich_help_panel=TALK)
def upload() -> None:
    """Store a data set, and show how it was read."""


def _upload(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    name: Annotated[str | None, typer.Option(help="By default the file's name.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **hints: Any,
) -> None:
    from askwell_cli import display

    dataset = connect(url).upload(file, name=name, **hints)
    (display.as_json if as_json else display.dataset)(dataset)


def _hint_options() -> list[Parameter]:
    from askwell.ingest.hints import COLUMN_HINTS, Hints

    Hints.model_rebuild()
    options = []
    for hint, field in Hints.model_fields.items():
        is_flag, is_list = field.annotation == bool | None, get_origin(field.annotation) is tuple
        kind: Any = bool if is_flag else list[str] if is_list else str
        panel = _COLUMNS if hint in (*COLUMN_HINTS, "task") else _READING
        option = Annotated[kind | None, typer.Option(help=field.description, rich_help_panel=panel)]
        options.append(Parameter(hint, Parameter.KEYWORD_ONLY, default=None, annotation=option))
    return options
