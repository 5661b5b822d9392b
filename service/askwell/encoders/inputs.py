"""What an encoder reads of a data set's rows, and how they are cut into chunks of work."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from askwell.core.dataset import Dataset
from askwell.datasets import archive
from askwell.encoders.text import MAX_WINDOWS, WINDOW_TOKENS

_CHARACTERS_A_TOKEN = 4
_TOKENS_A_RUN = 10
"""What running the model costs besides its tokens."""
_TOKENS_A_CHUNK = 8000
_IMAGES_A_CHUNK = 8


def joined_text(cells: Iterable[object]) -> str:
    """A row's text, from the cells of its text columns."""
    return "\n".join(str(cell) for cell in cells if cell is not None and cell == cell)


class TableTexts(Sequence[str]):
    """The text of each row of a stored table, made when it is asked for."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        table = archive.load_table(folder)
        assert table is not None
        self._columns = [table[name] for name in names]

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, row: Any) -> Any:
        return joined_text(column[row].as_py() for column in self._columns)


# A folder is named by the hash of its content, so kept texts are never out of date.
texts_in = lru_cache(1)(TableTexts)


def chunk_cuts(dataset: Dataset, inputs: Sequence[str] | Sequence[bytes]) -> list[int]:
    """Row numbers from 0 to the end, with about half a second of one core's work between each."""
    if dataset.images:
        return [*range(0, dataset.rows, _IMAGES_A_CHUNK), dataset.rows]
    tokens = np.fromiter(map(len, inputs), np.int64, dataset.rows) / _CHARACTERS_A_TOKEN
    work = np.minimum(tokens, MAX_WINDOWS * WINDOW_TOKENS) + _TOKENS_A_RUN
    starts = np.flatnonzero(np.diff(np.cumsum(work) // _TOKENS_A_CHUNK)) + 1
    return [0, *starts.tolist(), dataset.rows]
