"""Opening a model file, and predicting for a file of rows. Neither needs scikit-learn."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pyarrow as pa

from askwell.errors import AskwellError
from askwell.ingest.hints import Hints
from askwell.ingest.new_rows import read_table
from askwell.ingest.table import Table
from askwell.models.pipeline import Pipeline, prediction_table
from askwell.settings import Settings
from askwell.temporary import temporary_folder


def load_pipeline(source: str | os.PathLike[str] | bytes, settings: Settings) -> Pipeline:
    """From a model file's path or content."""
    try:
        file = (
            BytesIO(source) if isinstance(source, bytes) else Path(source).expanduser().open("rb")
        )
    except OSError as error:
        raise AskwellError(f"{error.filename}: {error.strerror}") from None
    with file:
        return Pipeline.load(file, settings)


@contextmanager
def rows_in(
    file: str | os.PathLike[str], pipeline: Pipeline, hints: Hints, settings: Settings
) -> Iterator[Table]:
    """A file's rows, read as the model's own data was."""
    path = Path(file).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113  (never raises)
        raise AskwellError(f"there is no file {str(file)[:80]!r}; give texts in a list")
    with temporary_folder() as scratch:
        yield read_table(path, path.name, pipeline.schema, hints, settings, scratch)


def predict_file(
    path: Path, pipeline: Pipeline, hints: Hints, settings: Settings
) -> tuple[pa.Table, pa.Table | None]:
    """The predictions for a file, and its own columns if it is a table. Warns of doubtful cells."""
    with rows_in(path, pipeline, hints, settings) as table:
        outputs = pipeline.predict(table, settings)
    for message in table.warnings:
        warnings.warn(message, stacklevel=2)
    own = prediction_table(outputs, pipeline.classes, pipeline.half_width)
    return own, pa.table(table.columns, table.names) if table.matrix is None else None
