"""Joining the spellings that mean one class or category."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from askwell.ingest.columns.cells import Cells
from askwell.numerics.arrays import Indices
from askwell.validation import quoted

_MOST_NAMED = 5


def is_typo(rows: int, usual_rows: int) -> bool:
    """Whether a spelling is so rare beside the usual one that it is a typing mistake."""
    return rows < max(3, usual_rows / 5)


def joined(
    cells: Cells, codes: Indices, spellings: list[str], meanings: Sequence[Hashable | None]
) -> tuple[Indices, list[str]]:
    """One code for each meaning, under its commonest spelling. A meaning of None gives -1."""
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
    alike: dict[Hashable, list[int]] = defaultdict(list)
    for code, meaning in enumerate(meanings):
        if meaning is not None:
            alike[meaning].append(code)
    renumbered, usual, variants = np.full(len(spellings) + 1, -1), list[str](), list[int]()
    for group in alike.values():
        commonest = max(group, key=counts.__getitem__)
        renumbered[group] = len(usual)
        usual.append(spellings[commonest])
        variants += (code for code in group if code != commonest)
    for code in variants[:_MOST_NAMED]:
        cells.warn(
            f"has {cells.example(codes == code)}, taken for {quoted(usual[renumbered[code]])}. "
            "Give the column as `category` to keep them apart."
        )
    if more := len(variants[_MOST_NAMED:]):
        cells.warn(f"has {more:,} more spellings that were joined in this way.")
    return renumbered[codes], usual
