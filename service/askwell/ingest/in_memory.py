"""Data frames and arrays as files or tables, so that Python users take the path of uploads."""

import json
from base64 import b64decode
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet
from scipy import sparse

from askwell.core.input_schema import InputColumn, InputSchema
from askwell.datasets.description import ColumnType, Reading
from askwell.errors import InvalidInput
from askwell.ingest.images import reduce_image
from askwell.ingest.table import Table
from askwell.settings import Settings
from askwell.validation import quoted


def write(data: Any, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Write a DataFrame, `(X, y)` or `X` into `folder`; give the file and the hints to read it.

    `X` is a DataFrame, a dense or sparse matrix, or a list of texts. `y` has one label a row, or a
    column for each task. Equal data gives equal bytes.
    """
    if isinstance(data := _as_frame(data), pd.DataFrame):
        # An index that was given a name is a column of the user's, and may be the label.
        named = [name for name in data.index.names if name is not None and name not in data]
        return _write_table(_named_columns(data.reset_index(named) if named else data), folder), {}
    if isinstance(data, tuple) and len(data) != 2:
        raise InvalidInput.at("data", "give a DataFrame, (X, y) or X alone")
    features, labels = data if isinstance(data, tuple) else (data, None)
    _check_order(features := _as_frame(features), labels)
    if not sparse.issparse(features) and not isinstance(features, pd.DataFrame):
        features = _array_or_frame(features)
    label_columns = [] if labels is None else _label_columns(labels, features.shape[0])
    if not isinstance(features, pd.DataFrame):
        return _write_arrays(features, [column for _, column in label_columns], folder), {}
    columns = _named_columns(features)
    hints = {"label": f"{len(columns)}:" if label_columns else "none"}
    return _write_table(columns + label_columns, folder), hints


def as_table(data: Any, schema: InputSchema, settings: Settings, *, opens_files: bool) -> Table:
    """Rows to predict for: a DataFrame, a list of dicts or of texts, or a matrix.

    An image is its file's bytes, or those in base64; with `opens_files`, also its path.
    """
    reading, columns = Reading(format="json"), {column.name: column for column in schema.columns}
    image = next((one.name for one in schema.columns if one.type == ColumnType.IMAGE), None)
    cells: dict[str, Any]
    if isinstance(data, list | tuple | pd.Series) and not len(data):
        return Table([], [], reading)
    data = [data] if isinstance(data, dict) and not any(map(np.ndim, data.values())) else data
    if isinstance(data, list) and isinstance(data[0], dict):
        names = dict.fromkeys(name for row in data for name in row)
        cells = {str(name): [row.get(name) for row in data] for name in names}
        if not cells:
            raise InvalidInput.at("rows", "the rows have no column")
    elif isinstance(data := _as_frame(data), pd.DataFrame | dict):
        frame = pd.DataFrame(data)
        named = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(named) if named else frame
        is_unnamed = isinstance(frame.columns, pd.RangeIndex) and "0" not in columns
        frame = frame.add_prefix("column") if is_unnamed and not schema.matrix else frame
        cells = {str(name): series for name, series in frame.items()}
    elif image:
        cells = {image: list(data)}
    elif not sparse.issparse(data) and isinstance(data := _array_or_frame(data), pd.DataFrame):
        cells = {str(name): series for name, series in data.items()}
    elif data.ndim != 2:
        raise InvalidInput.at("rows", "give a matrix with one row for each prediction")
    else:
        return Table([], [], reading, matrix=data)

    images = []
    if image in cells:
        files = [_image_file(cell, opens_files) for cell in cells[image]]
        images = [reduce_image(file, f"row {row}", settings) for row, file in enumerate(files)]
        cells[image] = [""] * len(images)
    arrays = [_cells_column(values, columns.get(name)) for name, values in cells.items()]
    table = Table(list(cells), [pa.chunked_array([one]) for one in arrays], reading, images=images)
    if image in cells:
        table.declared[list(cells).index(image)] = ColumnType.IMAGE
    return table


def _cells_column(values: Any, column: InputColumn | None) -> pa.Array:
    if isinstance(values, list):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, from_pandas=True)
        values = pd.Series(values, dtype=object)
    if values.dtype == object and column and column.decimal == ",":
        # Beside text, the number 1.234 becomes text too, and would pass for thousands.
        values = values.map(lambda at: repr(at).replace(".", ",") if type(at) is float else at)
    return _arrow_column(values)


def _image_file(cell: Any, opens_files: bool) -> bytes:
    if isinstance(cell, bytes):
        return cell
    if hasattr(cell, "save"):  # One of Pillow's.
        cell.save(file := BytesIO(), "TIFF")
        return file.getvalue()
    try:
        if opens_files and not str(cell).startswith("data:"):
            return Path(cell).expanduser().read_bytes()
        return b64decode(cell.rpartition(",")[2], validate=True)
    except (AttributeError, OSError, TypeError, ValueError):
        wanted = "an image file's path" if opens_files else "an image file in base64"
        raise InvalidInput.at("rows", f"{quoted(str(cell))} is not {wanted}") from None


def _as_frame(data: Any) -> Any:
    """Any table with named columns as a DataFrame, and anything else as it is."""
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return data if isinstance(data, pd.DataFrame) else pa.table(data).to_pandas()
    is_records = isinstance(data, list) and isinstance(next(iter(data), None), dict)
    is_structured = isinstance(data, np.ndarray) and data.dtype.names
    return pd.DataFrame(data) if is_records or is_structured else data


def _check_order(features: Any, labels: Any) -> None:
    if not all(isinstance(part, pd.DataFrame | pd.Series) for part in (features, labels)):
        return
    if not features.index.equals(labels.index) and set(features.index) == set(labels.index):
        raise InvalidInput.at(
            "data",
            "X and y have the same index in different orders; give `y.loc[X.index]` to pair them "
            "by index, or `y.to_numpy()` to pair them by position",
        )


def _array_or_frame(features: Any) -> NDArray[Any] | pd.DataFrame:
    if isinstance(features, list | pd.Series) and isinstance(next(iter(features), 0), str):
        return pd.DataFrame({"text": list(features)})
    if np.ma.isMaskedArray(features):
        features = np.ma.filled(features.astype(np.float64), np.nan)
    try:
        array = np.asarray(features)
    except ValueError:
        raise InvalidInput.at("data", "the rows of X differ in length") from None
    if not array.ndim:
        raise InvalidInput.at("data", "give a DataFrame, (X, y) or X alone")
    return array if array.dtype.kind in "biuf" else pd.DataFrame(array).add_prefix("column")


def _label_columns(labels: Any, rows: int) -> list[tuple[str, pa.Array]]:
    if _are_tags(labels):
        tags = [None if row is None else json.dumps(sorted(map(str, row))) for row in labels]
        labels = pd.Series(tags, name=getattr(labels, "name", None) or "y")
    frame = pd.DataFrame(labels.toarray() if sparse.issparse(labels) else labels)
    if len(frame) != rows:
        raise InvalidInput.at("data", f"X has {rows:,} rows but y has {len(frame):,}")
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.add_prefix("y") if frame.shape[1] > 1 else frame.set_axis(["y"], axis=1)
    return _named_columns(frame)


def _are_tags(labels: Any) -> bool:
    """Whether `y` holds tags: sets, or lists that differ in length. Others are one task each."""
    if not isinstance(labels, list | pd.Series):
        return False
    rows = [row for row in labels if row is not None]
    if not all(isinstance(row, list | tuple | set) for row in rows):
        return False
    return len(set(map(len, rows))) > 1 or any(isinstance(row, set) for row in rows)


def _named_columns(frame: pd.DataFrame) -> list[tuple[str, pa.Array]]:
    return [(str(name), _arrow_column(series)) for name, series in frame.items()]


def _arrow_column(series: "pd.Series[Any]") -> pa.Array:
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    elif series.dtype == object:  # Arrow takes no matrix, such as an embedding of shape (1, d).
        series = series.map(lambda cell: cell.ravel() if isinstance(cell, np.ndarray) else cell)
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed objects are read as a CSV's cells would be.
        return pa.array(series.astype(object).map(str, na_action="ignore"), from_pandas=True)
    if pa.types.is_dictionary(column.type):  # Parquet remembers only categories of strings.
        categories = list(map(str, series.cat.categories))
        return pa.DictionaryArray.from_arrays(column.indices, pa.array(categories, pa.string()))
    return column


def _write_table(columns: list[tuple[str, pa.Array]], folder: Path) -> Path:
    path = folder / "data.parquet"
    table = pa.table([column for _, column in columns], [name for name, _ in columns])
    parquet.write_table(table.combine_chunks(), path)
    return path


def _write_arrays(features: Any, labels: list[pa.Array], folder: Path) -> Path:
    arrays: dict[str, Any]
    if sparse.issparse(features):
        matrix = sparse.csr_array(features, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        indices, indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
        arrays = {"data": matrix.data, "indices": indices, "indptr": indptr}
        arrays |= {"shape": matrix.shape, "format": "csr"}
    else:
        arrays = {"X": np.ascontiguousarray(features)}
    if labels:
        spelled = [column.cast(pa.string()).fill_null("").to_pylist() for column in labels]
        arrays["y"] = np.array(spelled, str).T
    path = folder / "data.npz"
    np.savez(path, **arrays)
    return path
