"""The command that uses a model file, with no service."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from askwell import collector
from askwell_cli.campaign_model import Encoding, Format, Output, Sheet, save, table_format
from askwell_cli.options import TRY

app = typer.Typer()


@app.command(rich_help_panel=TRY)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A campaign's model file.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows, or a folder of images.")],
    output: Output = None,
    file_format: Format = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Predict for the rows of a file, with no service."""
    with collector.importing():
        import numpy as np

        from askwell.client import inputs
        from askwell.client.progress import printable
        from askwell.ingest.hints import Hints
        from askwell.models.files import load_pipeline, predict_file
        from askwell.results import formats
        from askwell.settings import load_settings
        from askwell.validation import parse

    chosen, hints = table_format(file_format, output), {"sheet": sheet, "encoding": encoding}
    settings = load_settings()
    pipeline = load_pipeline(model, settings)
    with warnings.catch_warnings(record=True) as doubts, inputs.as_file(file, {}) as (path, _):
        warnings.simplefilter("always", UserWarning)
        own, original = predict_file(path, pipeline, parse(Hints, hints), settings)
    own = formats.joined(own.add_column(0, "row", [np.arange(len(own))]), original)
    for doubt in doubts:
        print(f"askwell: {printable(str(doubt.message))}", file=sys.stderr)
    save(formats.encode(own.schema, [own], chosen), output)
