"""The columns that say something about a row other than its features and labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.kinds import TESTING, TRAINING, VALIDATION
from askwell.ingest.columns.spellings import NO, NO_VALUE, YES, folded, without
from askwell.numerics.arrays import Floats, Indices, Mask

_LONGEST_CLASS_NAME = 255


def costs(cells: Cells) -> Floats:
    values = cells.numbers.values
    if (is_faulty := ~(values > 0)).any():
        cells.refuse(f"gives costs, which must be above 0, but has {cells.example(is_faulty)}")
    return np.array(values)


def groups(cells: Cells) -> Indices:
    """A row without a group is one of its own."""
    codes, spellings = cells.coded()
    cells.note = f"{len(spellings):,} groups"
    is_alone = codes < 0
    codes[is_alone] = len(spellings) + np.arange(is_alone.sum())
    return codes


def suggestions(cells: Cells, classes: Sequence[str]) -> NDArray[np.str_]:
    """Each row's suggested class, spelled as in `classes` if it is one of them; "" for none."""
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    is_long = np.array([*(len(text) > _LONGEST_CLASS_NAME for text in spellings), False])[codes]
    if is_long.any():
        cells.refuse(f"must suggest classes, but has {cells.example(is_long)}")

    def key(name: str) -> str:
        return folded(name.removesuffix(".0"))

    class_of = {key(name): name for name in classes}
    known = set(classes)
    spelled = [text if text in known else class_of.get(key(text), text) for text in spellings]
    suggested: NDArray[np.str_] = np.array([*spelled, ""])[codes]
    return suggested


def test_rows(cells: Cells) -> Mask:
    """Validation rows join the pool, unless there are no test rows."""
    codes, spellings = cells.coded()
    sides = [spelling.lower() for spelling in spellings]
    held_out = TESTING if TESTING.intersection(sides) else VALIDATION
    held_out |= NO if TRAINING.intersection(names.plain(cells.name).split()) else YES
    known = TRAINING | TESTING | VALIDATION | YES | NO
    is_faulty = np.array([*(side not in known for side in sides), True])[codes]
    if is_faulty.any():
        cells.refuse(f"must say train or test, but has {cells.example(is_faulty)}")
    is_test: Mask = np.array([side in held_out for side in sides])[codes]
    if is_test.all() or not is_test.any():
        cells.refuse("must mark both train and test rows")
    cells.note = f"{is_test.sum():,} test rows"
    return is_test
