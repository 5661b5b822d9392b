"""svmlight and NumPy files: a matrix of features, with labels beside it."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from askwell.datasets.description import ColumnType, Reading
from askwell.errors import InvalidInput
from askwell.ingest.hints import Hints
from askwell.ingest.readers.unpacking import DAMAGE
from askwell.ingest.table import Table, check_size
from askwell.numerics.arrays import Matrix
from askwell.settings import Settings
from askwell.validation import quoted

_ROW_OPENING = re.compile(rb"\s*([^\s:]*(?!\S))?\s*(?:qid:(\S+))?")
_FEATURE_KEYS = ("x", "features", "data", "images", "embeddings", "arr_0")
_LABEL_KEYS = ("y", "label", "labels", "target", "targets", "arr_1")
_SPARSE_KEYS = ("data", "indices", "indptr", "row", "col", "coords", "shape", "format", "_is_array")


class _Rows:
    """An svmlight file that notes what the library drops: line numbers and labels as spelled."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings
        self.lines: list[int] = []
        self.labels: list[str] = []
        self.queries: list[bytes | None] = []

    def read(self) -> bytes:
        """The library takes anything with this method for a file, and then iterates."""
        return b"".join(self)

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                row = line.partition(b"#")[0]
                if row.strip() and (opening := _ROW_OPENING.match(row)):
                    self.lines.append(number)
                    self.labels.append((opening[1] or b"").decode())
                    self.queries.append(opening[2])
                    check_size(len(self.lines), 0, self.settings)
                    yield b"0 " + row[opening.end() :]


def read_svmlight(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read an svmlight (libsvm) file into a `Table` with a sparse matrix."""
    from sklearn.datasets import load_svmlight_file

    rows = _Rows(path, settings)
    try:
        matrix = load_svmlight_file(rows, zero_based=True)[0]
    except OverflowError:
        check_size(0, 2**64, settings, sparse=True)
        raise
    except ValueError as error:
        message = f"line {rows.lines[-1]} is not a label and ascending index:value pairs"
        raise InvalidInput.at("file", f"{message} ({str(error)[:100]})") from None
    first_index = int(matrix.nnz > 0 and matrix.indices.min() > 0)
    matrix = matrix[:, first_index:]
    check_size(matrix.shape[0], matrix.shape[1], settings, sparse=True)
    if not matrix.nnz and rows.lines:
        raise InvalidInput.at("file", "no line has an index:value pair")
    # Ordinary tables are published in this format too.
    if 2 * matrix.nnz >= np.prod(matrix.shape) and matrix.shape[1] <= settings.max_columns:
        matrix = matrix.toarray()

    labels = rows.labels
    if any("," in label for label in labels):
        labels = [f"[{label}]" for label in labels]
    columns = {"label": (ColumnType.LABEL, pa.array(labels, pa.string()))}
    if any(rows.queries):
        columns["qid"] = (ColumnType.GROUP, pa.array(rows.queries, pa.string()))
    table = _table(matrix, columns, "svmlight")
    table.place = lambda row: f"line {rows.lines[row]}"
    table.first_index = first_index
    return table


def read_npz(path: Path, hints: Hints, settings: Settings) -> Table:
    """Read a `.npy` or `.npz` file into a `Table`. Pickled objects are refused."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        return _table_of_arrays(arrays, settings)
    except (ValueError, KeyError, TypeError, MemoryError, pa.ArrowException, *DAMAGE) as error:
        cause = str(error)[:200]
        if "pickle" in cause:
            cause = "it holds pickled objects, which are never loaded; save numbers or strings"
        raise InvalidInput.at("file", f"the NumPy file cannot be read: {cause}") from None


def _table_of_arrays(arrays: dict[str, NDArray[Any]], settings: Settings) -> Table:
    keys = {key.lower(): key for key in arrays}
    columns: dict[str, tuple[ColumnType | None, pa.Array]] = {}
    if {"x_train", "x_test"} <= keys.keys():
        sizes = [len(arrays[keys[key]]) for key in ("x_train", "x_test")]
        columns["split"] = (ColumnType.SPLIT, pa.array(np.repeat(["train", "test"], sizes)))
        for name in "xy":
            if {f"{name}_train", f"{name}_test"} <= keys.keys():
                sides = [arrays.pop(keys[f"{name}_{side}"]) for side in ("train", "test")]
                arrays[name], keys[name] = np.concatenate(sides), name

    if "format" in arrays and "shape" in arrays:
        parts = {key: arrays.pop(key) for key in _SPARSE_KEYS if key in arrays}
        matrix = _sparse_matrix(parts, settings)
    else:
        key = next((keys[key] for key in _FEATURE_KEYS if key in keys), None)
        if key is None and sum(array.ndim > 1 for array in arrays.values()) == 1:
            key = max(arrays, key=lambda name: arrays[name].ndim)
        if key is None:
            raise ValueError(f"name the features X and the labels y, not {quoted(list(arrays))}")
        matrix = _dense_matrix(key, arrays.pop(key), settings)

    rows, warnings = matrix.shape[0], []
    label_key = next((keys[key] for key in _LABEL_KEYS if key in keys), None)
    for key, array in arrays.items():
        if array.shape[:1] == (rows,) and array.ndim <= 2:
            kind = ColumnType.LABEL if key == label_key else None
            check_size(rows, len(columns) + array.size // max(rows, 1), settings)
            for at, values in enumerate(array.reshape(rows, -1).T):
                name = key if array.size == rows else f"{key}{at}"
                columns[name] = (kind, pa.array(values, from_pandas=True))
        elif key == label_key:
            raise ValueError(f"the features have {rows:,} rows, but {key} has shape {array.shape}")
        else:
            warnings.append(f"The array {quoted(key)} has no value for each row; left out.")
    table = _table(matrix, columns, "npz")
    table.warnings = warnings
    return table


def _dense_matrix(key: str, array: NDArray[Any], settings: Settings) -> Matrix:
    if array.dtype.kind not in "biuf" or not array.ndim or not array.size:
        raise ValueError(f"{quoted(key)} must be a matrix of real numbers")
    check_size(len(array), array.size // len(array), settings)
    return array.reshape(len(array), -1)


def _sparse_matrix(parts: Mapping[str, NDArray[Any]], settings: Settings) -> Matrix:
    """What `scipy.sparse.save_npz` wrote, checked before any index is followed."""
    rows, width = map(int, parts["shape"])
    check_size(rows, width, settings, sparse=True)
    layout, data = parts["format"].astype(str).item(), parts["data"].astype(np.float64)
    if layout == "coo":
        coords = parts["coords"] if "coords" in parts else (parts["row"], parts["col"])
        return sparse.coo_array((data, tuple(coords)), shape=(rows, width))
    if layout not in ("csr", "csc"):
        raise ValueError("save a sparse matrix as CSR, CSC or COO")
    build = sparse.csr_array if layout == "csr" else sparse.csc_array
    matrix = build((data, parts["indices"], parts["indptr"]), shape=(rows, width))
    matrix.check_format(full_check=True)
    return matrix


def _table(
    matrix: Matrix, columns: Mapping[str, tuple[ColumnType | None, pa.Array]], file_format: str
) -> Table:
    return Table(
        list(columns),
        [pa.chunked_array([cells]) for _, cells in columns.values()],
        Reading(format=file_format),
        declared={at: kind for at, (kind, _) in enumerate(columns.values()) if kind},
        matrix=matrix,
    )
