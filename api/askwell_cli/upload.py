"""The command that stores a data set. Its options are those of `Hints`."""

from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from askwell_cli.options import TALK, AsJson, Url, connect

app = typer.Typer()

# Spelled out because importing `Hints` would slow every command down; a test compares the two.
_SEVERAL, _ONE, _FLAG = list[str], str, bool
_HINTS: dict[str, dict[str, tuple[Any, str]]] = {
    "What the columns mean (names, positions from 0, or ranges such as 2:8)": {
        "label": (_SEVERAL, "What to predict, or none."),
        "task": (_ONE, "classification, regression or multilabel."),
        "ignore": (_SEVERAL, "Columns to leave out."),
        "text": (_SEVERAL, "Free text."),
        "number": (_SEVERAL, "Numbers."),
        "category": (_SEVERAL, "Categories, even if written as numbers."),
        "date": (_SEVERAL, "Dates or times."),
        "vector": (_SEVERAL, "Embeddings."),
        "sequence": (_SEVERAL, "Proteins or DNA, encoded by position."),
        "cost": (_ONE, "Each row's labelling cost."),
        "group": (_ONE, "Each row's group or bag."),
        "split": (_ONE, "train or test for each row."),
    },
    "How the file is written": {
        "format": (_ONE, "csv, xlsx, parquet, json, arff, svmlight or npz."),
        "header": (_FLAG, "Whether the first row names the columns."),
        "skip": (int, "Lines above the table."),
        "delimiter": (_ONE, "A character, or tab, comma, semicolon, space or none."),
        "quote": (_ONE, "The mark around fields, or none."),
        "encoding": (_ONE, "Such as utf-8 or cp1252."),
        "decimal": (_ONE, "The decimal mark."),
        "day_first": (_FLAG, "Whether 01/02/2024 is in February."),
        "missing": (_SEVERAL, "More spellings of a missing value."),
        "sheet": (_ONE, "A workbook's sheet."),
    },
}


def upload(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    name: Annotated[str | None, typer.Option(help="By default the file's name.")] = None,
    as_json: AsJson = False,
    url: Url = None,
    **hints: Any,
) -> None:
    """Store a data set, and show how it was read."""
    from askwell_cli import display

    dataset = connect(url).upload(file, name=name, **hints)
    (display.as_json if as_json else display.dataset)(dataset)


_OPTIONS = {
    hint: Annotated[kind | None, typer.Option(help=text, rich_help_panel=panel)]
    for panel, hints in _HINTS.items()
    for hint, (kind, text) in hints.items()
}
_own = signature(upload)
upload.__signature__ = _own.replace(  # type: ignore[attr-defined]
    parameters=[
        *list(_own.parameters.values())[:-1],
        *(
            Parameter(hint, Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for hint, option in _OPTIONS.items()
        ),
    ]
)
upload.__annotations__ |= _OPTIONS
app.command(rich_help_panel=TALK)(upload)
