"""Data frames and arrays as files, so that Python users take the same path as uploads."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet
from scipy import sparse

from askwell.errors import InvalidInput


def write(data: Any, folder: Path) -> tuple[Path, dict[str, Any]]:
    """Write a DataFrame, `(X, y)` or `X` into `folder`; give the file and the hints to read it.

    `X` is a DataFrame, a dense or sparse matrix, or a list of texts. `y` has one label a row, or a
    column for each task. Equal data gives equal bytes.
    """
    if isinstance(data, pd.DataFrame):
        return _write_table(_named_columns(data), folder), {}
    if isinstance(data, tuple) and len(data) != 2:
        raise InvalidInput.at("data", "give a DataFrame, (X, y) or X alone")
    features, labels = data if isinstance(data, tuple) else (data, None)
    if not sparse.issparse(features) and not isinstance(features, pd.DataFrame):
        features = _array_or_frame(features)
    label_columns = [] if labels is None else _label_columns(labels, features.shape[0])
    if not isinstance(features, pd.DataFrame):
        return _write_arrays(features, [column for _, column in label_columns], folder), {}
    columns = _named_columns(features)
    hints = {"label": f"{len(columns)}:" if label_columns else "none"}
    return _write_table(columns + label_columns, folder), hints


def _array_or_frame(features: Any) -> NDArray[Any] | pd.DataFrame:
    if isinstance(features, list | pd.Series) and isinstance(next(iter(features), 0), str):
        return pd.DataFrame({"text": list(features)})
    try:
        array = np.asarray(features)
    except ValueError:
        raise InvalidInput.at("data", "the rows of X differ in length") from None
    if not array.ndim:
        raise InvalidInput.at("data", "give a DataFrame, (X, y) or X alone")
    return array if array.dtype.kind in "biuf" else pd.DataFrame(array).add_prefix("column")


def _label_columns(labels: Any, rows: int) -> list[tuple[str, pa.Array]]:
    frame = pd.DataFrame(labels.toarray() if sparse.issparse(labels) else labels)
    if len(frame) != rows:
        raise InvalidInput.at("data", f"X has {rows:,} rows but y has {len(frame):,}")
    if isinstance(frame.columns, pd.RangeIndex):
        frame = frame.add_prefix("y") if frame.shape[1] > 1 else frame.set_axis(["y"], axis=1)
    return _named_columns(frame)


def _named_columns(frame: pd.DataFrame) -> list[tuple[str, pa.Array]]:
    return [(str(name), _arrow_column(series)) for name, series in frame.items()]


def _arrow_column(series: "pd.Series[Any]") -> pa.Array:
    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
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
