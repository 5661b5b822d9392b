"""A data set on disk: a flat folder of arrays, a JSON manifest and the original table."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.input_schema import InputSchema
from askwell.errors import AskwellError
from askwell.numerics.arrays import Matrix, is_sparse

if TYPE_CHECKING:
    import pyarrow as pa

VERSION = 1
MANIFEST = "manifest.json"
TABLE = "table.arrow"
"""Read only by `load_table`."""

_ROW_ARRAYS = ("costs", "groups", "copies", "is_test", "text_lengths", "suggestions")
_SCHEMA: TypeAdapter[InputSchema | None] = TypeAdapter(InputSchema | None)
_SPARSE_PARTS = ("data", "indices", "indptr")


def save(dataset: Dataset, table: "pa.Table | None", folder: Path) -> None:
    """Write a data set, and the file's own columns if there are any, into `folder`."""
    arrays = {name: getattr(dataset, name) for name in _ROW_ARRAYS}
    arrays = {name: array for name, array in arrays.items() if array is not None}
    manifest = {
        "version": VERSION,
        "blocks": [_block_entry(block) for block in dataset.blocks],
        "targets": [{"name": target.name, "classes": target.classes} for target in dataset.targets],
        "row_arrays": list(arrays),
        "origin": dict(dataset.origin),
    }
    if dataset.schema:
        manifest["schema"] = asdict(dataset.schema)
    for at, block in enumerate(dataset.blocks):
        if is_sparse(block.matrix):
            arrays |= {f"block{at}.{part}": getattr(block.matrix, part) for part in _SPARSE_PARTS}
        else:
            arrays[f"block{at}"] = block.matrix
    if dataset.images:
        arrays["images"] = np.frombuffer(b"".join(dataset.images), np.uint8)
        arrays["image_offsets"] = np.cumsum([0, *map(len, dataset.images)])
    arrays |= {f"target{at}": target.values for at, target in enumerate(dataset.targets)}

    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)
    if table is not None:
        from pyarrow import feather

        feather.write_feather(table, folder / TABLE, compression="lz4")
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def load(folder: Path) -> Dataset:
    """Open a saved data set. Its arrays are read-only memory maps, which processes share."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["version"] != VERSION:
        message = f"this data set was stored in format {manifest['version']}, not {VERSION}"
        raise AskwellError(f"{message}; upload it again")
    blocks = tuple(
        Block(
            BlockKind(entry["kind"]),
            _matrix(folder, f"block{at}", entry),
            tuple(entry["names"]),
            entry["discovered"],
        )
        for at, entry in enumerate(manifest["blocks"])
    )
    targets = tuple(
        Target(entry["name"], _mapped(folder, f"target{at}"), tuple(entry["classes"]))
        for at, entry in enumerate(manifest["targets"])
    )
    row_arrays: dict[str, Any] = {name: _mapped(folder, name) for name in manifest["row_arrays"]}
    has_images = any(block.kind is BlockKind.THUMBNAILS for block in blocks)
    return Dataset(
        blocks,
        targets,
        origin=manifest["origin"],
        images=_StoredImages(folder) if has_images else (),
        has_table=(folder / TABLE).exists(),
        schema=_SCHEMA.validate_python(manifest.get("schema")),
        **row_arrays,
    )


class _StoredImages(Sequence[bytes]):
    """Image files that lie end to end in one array."""

    def __init__(self, folder: Path) -> None:
        self._bytes, self._offsets = _mapped(folder, "images"), _mapped(folder, "image_offsets")

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: Any) -> Any:
        return self._bytes[self._offsets[row] : self._offsets[row + 1]].tobytes()


def load_table(folder: Path) -> "pa.Table | None":
    """The file's own columns, one row for each row of the data set, if it had any."""
    from pyarrow import feather

    from askwell.datasets.arrow_types import with_common_types

    # Version 0.1.0 stored a Parquet file's types as they came.
    path = folder / TABLE
    return with_common_types(feather.read_table(path)) if path.exists() else None


def _block_entry(block: Block) -> dict[str, Any]:
    return {
        "kind": block.kind,
        "names": list(block.names),
        "discovered": block.discovered,
        "sparse": is_sparse(block.matrix),
        "shape": [int(size) for size in block.matrix.shape],
    }


def _matrix(folder: Path, name: str, entry: dict[str, Any]) -> Matrix:
    if not entry["sparse"]:
        return _mapped(folder, name)
    parts = tuple(_mapped(folder, f"{name}.{part}") for part in _SPARSE_PARTS)
    return sparse.csr_array(parts, shape=tuple(entry["shape"]))


def _mapped(folder: Path, name: str) -> NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))
