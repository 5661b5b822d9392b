"""Vectors: lists of numbers as Python, NumPy, PyTorch, R and Postgres print them, or matrices."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from askwell.numerics.arrays import Floats

FEWEST_COORDINATES = 32
EMBEDDING_SAMPLE = 200
"""How many rows tell whether a matrix is an embedding."""
_WRAPPING = r"(array|tensor|np\.\w+|\bc)\(|(dtype|device)=[^,)]*"
_PUNCTUATION = "[](){},;|"
_AS_SPACES = str.maketrans(dict.fromkeys(_PUNCTUATION, " "))
_ITEM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan)|\.\.\.")
_ITEMS_SEEN = 4


def are_vectors(sample: Sequence[str]) -> bool:
    """Whether a sample of cells are vectors of numbers, and not lists of tags or tokens."""
    sample = [cell for cell in sample if cell != "[]"]
    if not sample or not all(map(_is_vector, sample)):
        return False
    lengths = {len(_items(cell)) for cell in sample[:20]}
    # Whole numbers in lists of differing length are tags or tokens; fractions are a broken vector.
    return len(lengths) == 1 or all("." in cell for cell in sample)


def as_lists(strings: pa.Array, sample: Sequence[str]) -> pa.Array:
    """Each cell's items, still as text; null for a cell that has none."""
    if any("(" in cell for cell in sample):
        strings = pc.replace_substring_regex(strings, _WRAPPING, " ")
    strings = pc.ascii_trim(strings, f"{_PUNCTUATION} \n")
    inner = "".join(cell.strip(_PUNCTUATION) for cell in sample)
    for mark in _PUNCTUATION:
        if mark in ",;" or mark in inner:
            strings = pc.replace_substring(strings, mark, " ")
    return pc.ascii_split_whitespace(pc.if_else(pc.equal(strings, ""), None, strings))


def _is_vector(cell: str) -> bool:
    items = _items(cell[:300])[:_ITEMS_SEEN]
    opening = re.match(r"\w*([\[({])", cell)
    is_enclosed = opening and opening[1] + cell[-1] in ("()", "[]", "{}")  # (0, 5] is a range.
    fewest = 2 if is_enclosed else 3 if cell.count(".") >= 3 else 4
    return len(items) >= fewest and items[0] != "..." and all(map(_ITEM.fullmatch, items))


def _items(cell: str) -> list[str]:
    return re.sub(_WRAPPING, " ", cell).translate(_AS_SPACES).split()


def is_embedding(matrix: Floats) -> bool:
    """Whether the rows are wide and of unit length, as encoders give them."""
    lengths = np.linalg.norm(matrix[:EMBEDDING_SAMPLE], axis=1)
    lengths = lengths[lengths > 0]
    is_unit = len(lengths) > 0 and (np.abs(lengths - 1) < 0.02).all()
    # A row of 0/1 columns for one category has unit length too.
    is_wide = matrix.shape[1] >= FEWEST_COORDINATES
    return bool(is_wide and is_unit and (matrix[:EMBEDDING_SAMPLE] % 1 > 0).any())
