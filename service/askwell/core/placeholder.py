"""What stands in for a large generated data set while a specification is checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.numerics.arrays import Indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Placeholder(Dataset):
    """Has the shape, kinds and classes of a data set, but meaningless values and almost no memory.

    Its rows take the classes in turn.
    """

    generate: Callable[[int], Dataset]
    """Makes real data like it, with the given number of rows."""

    @cached_property
    def labelled_rows(self) -> Indices:
        if not all(target.is_labelled.all() for target in self.targets):  # A campaign hides them.
            return super().labelled_rows
        return _row_numbers(self.rows.bit_length())[: self.rows]

    @property
    def values(self) -> int:
        """About how many numbers the real data set holds."""
        return sum(block.matrix.size + block.matrix.shape[1] for block in self.blocks)


@dataclass(frozen=True)
class NumberedNames(Sequence[str]):
    """Names for so many columns, made when they are asked for."""

    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, position: Any) -> Any:
        found = range(self.length)[position]
        return [f"word{at}" for at in found] if isinstance(found, range) else f"word{found}"


def placeholder_block(
    kind: BlockKind,
    shape: tuple[int, int],
    *,
    is_nonnegative: bool,
    stored_per_row: int | None = None,
    **fields: Any,
) -> Block:
    """A block with no missing value. It is sparse if `stored_per_row` is given."""
    if stored_per_row is None:
        matrix = np.broadcast_to(1.0, shape)
    else:
        starts = _row_starts(stored_per_row, shape[0].bit_length())[: shape[0] + 1]
        values, columns = (np.broadcast_to(one, starts[-1]) for one in (1.0, np.int32(0)))
        matrix = sparse.csr_array((values, columns, starts), shape=shape)
    block = Block(kind, matrix, **fields)
    vars(block).update(has_gaps=False, is_nonnegative=is_nonnegative)
    return block


def placeholder_target(name: str, classes: tuple[str, ...], rows: int) -> Target:
    return Target(name, _codes(len(classes), rows.bit_length())[:rows], classes)


# Placeholders share these arrays, whose lengths are powers of two.


@lru_cache(4)
def _row_numbers(bits: int) -> Indices:
    return np.arange(2**bits)


@lru_cache(4)
def _row_starts(stored_per_row: int, bits: int) -> NDArray[np.int32]:
    return np.arange(2**bits, dtype=np.int32) * np.int32(stored_per_row)


@lru_cache(4)
def _codes(classes: int, bits: int) -> Indices:
    return np.tile(np.arange(classes, dtype=np.int16), 2**bits // classes + 1)
