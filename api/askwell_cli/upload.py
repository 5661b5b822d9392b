"""The commands that store a data set. They have an option for each field of `Hints`."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from typer.core import TyperCommand

from askwell_cli.options import TALK, AsJson, Url, connect

app = typer.Typer()

_COLUMNS = "What the columns mean (by name, position from 0, or a range such as 2:8)"
_READING = "How the file is written"


def _with_hints(action: Callable[..., None]) -> type[TyperCommand]:
    """A command with `action`'s parameters, and an option for each hint in place of `**hints`."""

    class WithHints(TyperCommand):
        # The options are built only when the command is used, as importing `Hints` takes a while.
        def make_context(self, *arguments: Any, **more: Any) -> Any:
            def command(**given: Any) -> None:
                action(**given)

            own = signature(action)
            parameters = [*list(own.parameters.values())[:-1], *_hint_options()]
            command.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
            command.__annotations__ = {one.name: one.annotation for one in parameters}
            full = typer.Typer(add_completion=False)
            full.command(help=self.help)(command)
            return typer.main.get_command(full).make_context(*arguments, **more)

    return WithHints


def _upload(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or a folder of images.")],
    name: Annotated[str | None, typer.Option(help="By default the file's name.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **hints: Any,
) -> None:
    _show(connect(url).upload(file, name=name, **hints), as_json)


def _reread(
    dataset_id: Annotated[str, typer.Argument(metavar="ID", help="An upload's id.")],
    name: Annotated[str | None, typer.Option(help="By default its name and a number.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **hints: Any,
) -> None:
    _show(connect(url).reread(dataset_id, name=name, **hints), as_json)


@app.command(cls=_with_hints(_upload), rich_help_panel=TALK)
def upload() -> None:
    """Store a data set, and show how it was read."""


@app.command(cls=_with_hints(_reread), rich_help_panel=TALK)
def reread() -> None:
    """Read an upload's file again with only these hints, as a new data set."""


@app.command(rich_help_panel=TALK)
def openml(
    number: Annotated[int, typer.Argument(metavar="ID", min=1, help="Its id on OpenML.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Have the service fetch a data set of OpenML, and show how it was read."""
    _show(connect(url).fetch_openml(number), as_json)


@app.command(rich_help_panel=TALK)
def image(
    dataset_id: Annotated[str, typer.Argument(metavar="ID", help="A data set's id.")],
    row: Annotated[int, typer.Argument(metavar="ROW", min=0)],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")],
    url: Url = None,
) -> None:
    """Save a row's image, as a PNG or JPEG."""
    from askwell.client.files import reporting_file_errors

    content = connect(url).image(dataset_id, row)
    with reporting_file_errors(file):
        file.write_bytes(content)


def _show(dataset: dict[str, Any], as_json: bool) -> None:
    from askwell.client.label_choices import label_question
    from askwell_cli import display

    (display.as_json if as_json else display.dataset)(dataset)
    if not as_json and (question := label_question(dataset)):
        display.say(f"\n{question} To choose, give --label to `askwell upload`, or run:", "bold")
        display.say(f"askwell reread {dataset['id']} --label COLUMN")


def _hint_options() -> list[Parameter]:
    from askwell.ingest.hints import COLUMN_HINTS, Hints

    Hints.model_rebuild()
    options = []
    for hint, field in Hints.model_fields.items():
        is_flag, is_list = field.annotation == bool | None, get_origin(field.annotation) is tuple
        kind: Any = bool if is_flag else list[str] if is_list else str
        panel = _COLUMNS if hint in (*COLUMN_HINTS, "task") else _READING
        meaning = Hints.field_description(hint)
        option = Annotated[kind | None, typer.Option(help=meaning, rich_help_panel=panel)]
        options.append(Parameter(hint, Parameter.KEYWORD_ONLY, default=None, annotation=option))
    return options
