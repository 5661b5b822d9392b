"""Columns that are neither features nor labels: costs, groups, suggestions and the split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from askwell.core.dataset import Target
from askwell.datasets.description import ColumnType
from askwell.ingest.columns import names
from askwell.ingest.columns.cells import Cells
from askwell.ingest.columns.kinds import TESTING, TRAINING, VALIDATION, feature_type
from askwell.ingest.columns.spellings import NO, NO_VALUE, YES, class_key, without
from askwell.numerics.arrays import Floats, Indices, Mask

_LONGEST_CLASS_NAME = 255


def costs(cells: Cells) -> Floats:
    """Each row's labelling cost, which must be positive."""
    values = cells.numbers.values
    if (is_faulty := ~(values > 0)).any():
        cells.refuse(f"gives costs, which must be above 0, but has {cells.example(is_faulty)}")
    return np.array(values)


def groups(cells: Cells) -> Indices:
    """Each row's group code. A row with an empty cell is a group of its own."""
    codes, spellings = cells.coded()
    cells.note = f"{len(spellings):,} groups"
    is_alone = codes < 0
    codes[is_alone] = len(spellings) + np.arange(is_alone.sum())
    return codes


def suggestions(cells: Cells, classes: Sequence[str]) -> NDArray[np.str_]:
    """Each row's suggested class, spelled as in `classes` if it is one of them; "" for none."""
    codes, spellings = cells.coded(without(cells.strings, NO_VALUE))
    is_long = np.array([*(len(text) > _LONGEST_CLASS_NAME for text in spellings), False])[codes]
    if is_long.any() and cells.hint:
        cells.refuse(f"must suggest classes, but has {cells.example(is_long)}")

    class_of = {class_key(name): name for name in classes}
    known = set(classes)
    spelled = [text if text in known else class_of.get(class_key(text), text) for text in spellings]
    spelled = [text if len(text) <= _LONGEST_CLASS_NAME else "" for text in spelled]
    suggested: NDArray[np.str_] = np.array([*spelled, ""])[codes]
    return suggested


def restore_features(columns: Sequence[Cells], targets: Sequence[Target]) -> None:
    """Make a feature of a column that is called a suggestion, but names no class of the labels."""
    if not any(target.is_labelled.any() for target in targets):
        return
    classes = targets[0].classes if len(targets) == 1 else ()
    for cells in columns:
        is_by_name = not cells.hint and names.plain(cells.name) in names.SUGGESTION_NAMES
        is_doubtful = is_by_name and cells.type is ColumnType.SUGGESTION
        if is_doubtful and set(classes).isdisjoint(suggestions(cells, classes).tolist()):
            cells.type = feature_type(cells)


def labelled_test_rows(cells: Cells, targets: Sequence[Target]) -> Mask | None:
    """The file's own split, or None if none of the rows that it holds out has a label."""
    is_labelled = np.all([target.is_labelled for target in targets], axis=0)
    for is_test in (test_rows(cells), test_rows(cells, VALIDATION)):
        if (is_test & is_labelled).any():
            cells.note = f"{is_test.sum():,} test rows"
            if not cells.hint:
                cells.warn("is taken for the file's own split into train and test rows.")
            return is_test
    cells.type, cells.note = ColumnType.IGNORED, "its test rows have no labels"
    return None


def test_rows(cells: Cells, held_out: frozenset[str] | None = None) -> Mask:
    """The rows on the side `held_out`: by default the test rows, or else the validation rows."""
    codes, spellings = cells.coded()
    sides = [spelling.lower() for spelling in spellings]
    if held_out:
        return np.asarray(np.array([side in held_out for side in sides])[codes])
    held_out = TESTING if TESTING.intersection(sides) else VALIDATION
    held_out |= NO if TRAINING.intersection(names.plain(cells.name).split()) else YES
    known = TRAINING | TESTING | VALIDATION | YES | NO
    is_faulty = np.array([*(side not in known for side in sides), True])[codes]
    if is_faulty.any():
        cells.refuse(f"must say train or test, but has {cells.example(is_faulty)}")
    is_test = test_rows(cells, held_out)
    if is_test.all() or not is_test.any():
        cells.refuse("must mark both train and test rows")
    return is_test
