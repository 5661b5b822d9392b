"""Which rows are for testing, and which are labelled at the start."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, StrictInt
from scipy.sparse import coo_array

from askwell.core.dataset import Dataset, Target
from askwell.core.placeholder import Placeholder
from askwell.core.randomness import Randomness
from askwell.errors import InvalidInput
from askwell.numerics.arrays import Indices, Labels, Mask
from askwell.validation import Strict

DEFAULT_TEST_SHARE = 0.3
DEFAULT_INITIAL = 10
DEFAULT_INITIAL_TO_FIND = 2

Row = Annotated[StrictInt, Field(ge=0, lt=2**40)]


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of the data set, each array ascending."""

    train_rows: Indices
    """The initial rows and the pool."""
    test_rows: Indices
    initial_rows: Indices


class ExplicitSplit(Strict):
    """Rows named by the user. The pool is every other labelled row."""

    test_rows: tuple[Row, ...] = ()
    """At least one; with `find`, none."""
    initial_rows: tuple[Row, ...] = ()

    def draw(self, dataset: Dataset, randomness: Randomness, wanted: int | None = None) -> Split:
        """The named rows. Raises `InvalidInput` if one is missing, repeated or unlabelled."""
        test_rows = _checked(self.test_rows, dataset, "test_rows")
        initial_rows = _checked(self.initial_rows, dataset, "initial_rows")
        if len(shared := np.intersect1d(test_rows, initial_rows, assume_unique=True)):
            raise InvalidInput.at("initial_rows", f"row {shared[0]} is also a test row")
        if isinstance(dataset, Placeholder):  # Only the sizes matter.
            train_rows = dataset.labelled_rows[len(test_rows) :]
        else:
            train_rows = np.setdiff1d(dataset.labelled_rows, test_rows, assume_unique=True)
        if not len(train_rows):
            raise InvalidInput.at("test_rows", "no labelled row is left to train on")
        return Split(train_rows, test_rows, initial_rows)


def _checked(given: tuple[int, ...], dataset: Dataset, field: str) -> Indices:
    rows, counts = np.unique(np.array(given, np.int64), return_counts=True)
    if len(repeated := rows[counts > 1]):
        raise InvalidInput.at(field, f"row {repeated[0]} is listed twice")
    if len(rows) and rows[-1] >= dataset.rows:
        message = f"there is no row {rows[-1]}; rows count from 0 to {dataset.rows - 1}"
        raise InvalidInput.at(field, message)
    if len(unlabelled := np.setdiff1d(rows, dataset.labelled_rows, assume_unique=True)):
        raise InvalidInput.at(field, f"row {unlabelled[0]} has no label")
    return rows


class DrawnSplit(Strict):
    """A split drawn afresh for each repeat."""

    test: float | None = Field(None, gt=0, lt=1)
    """The share of rows held out, stratified. By default the data set's own split, or 0.3."""
    initial: StrictInt | None = Field(None, ge=0)
    """Rows labelled at the start, covering every class. By default 10, or the class count. With
    `find`, one of that class and the rest of others: by default 2."""

    def initial_count(self, dataset: Dataset) -> int:
        """How many rows are labelled at the start."""
        if self.initial is not None:
            return self.initial
        return max(DEFAULT_INITIAL, len(dataset.targets[0].classes))

    def draw(self, dataset: Dataset, randomness: Randomness, wanted: int | None = None) -> Split:
        """`wanted` is the code of the class to find, if there is one."""
        if wanted is not None:
            return self._to_find(dataset, randomness, wanted)
        if isinstance(dataset, Placeholder):
            return self._sizes_only(dataset)
        rows = randomness.generator("split").permutation(dataset.labelled_rows)
        is_test = self._hold_out(dataset, rows)
        if is_test.all() or not is_test.any():
            side = "train on" if is_test.all() else "test on"
            raise InvalidInput.at("test", f"no labelled row of {len(rows)} is left to {side}")
        # A second shuffle keeps the initial rows uniform; the first favours small classes.
        train_rows = randomness.generator("initial").permutation(rows[~is_test])
        initial_rows = self._pick_initial(dataset, train_rows)
        return Split(np.sort(train_rows), np.sort(rows[is_test]), np.sort(initial_rows))

    def _to_find(self, dataset: Dataset, randomness: Randomness, wanted: int) -> Split:
        rows, generator = dataset.labelled_rows, randomness.generator("initial")
        count = DEFAULT_INITIAL_TO_FIND if self.initial is None else self.initial
        is_wanted = dataset.targets[0].values[rows] == wanted
        if count > 1 + (others := len(rows) - int(is_wanted.sum())):
            message = f"only {others} rows are of other classes; ask for at most {others + 1}"
            raise InvalidInput.at("initial", message)
        positive = generator.choice(rows[is_wanted], min(count, 1))
        negatives = generator.choice(rows[~is_wanted], max(count - 1, 0), replace=False)
        return Split(rows, rows[:0], np.union1d(positive, negatives))

    def _sizes_only(self, dataset: Placeholder) -> Split:
        """Parts as large as the real ones will be, with no shuffling and no copies."""
        rows, classes = dataset.labelled_rows, len(dataset.targets[0].classes)
        held_out = int(np.ceil((self.test or DEFAULT_TEST_SHARE) * len(rows) - 1e-9))
        train_rows, test_rows = np.split(rows, [max(len(rows) - held_out, classes)])
        first = train_rows[: self.initial_count(dataset) + classes]
        return Split(train_rows, test_rows, self._pick_initial(dataset, first))

    def _hold_out(self, dataset: Dataset, shuffled: Indices) -> Mask:
        if self.test is None and dataset.is_test is not None:
            return dataset.is_test[shuffled]
        share = self.test or DEFAULT_TEST_SHARE
        strata = _strata(dataset, shuffled)
        units = inseparable_units(dataset)
        if units is None:
            return _stratified_share(strata, np.ones_like(shuffled), share)
        _, first, unit_of_row, sizes = np.unique(
            units[shuffled], return_index=True, return_inverse=True, return_counts=True
        )
        # Ordering by first appearance would put large units first; their own row's rank does not.
        order = np.argsort(_ranks_of_lowest_rows(shuffled, unit_of_row))
        is_test = np.empty(len(order), bool)
        is_test[order] = _stratified_share(strata[first][order], sizes[order], share)
        held_out: Mask = is_test[unit_of_row]
        return held_out

    def _pick_initial(self, dataset: Dataset, shuffled: Indices) -> Indices:
        count = self.initial_count(dataset)
        if count > len(shuffled):
            message = f"only {len(shuffled)} rows are left after the test rows; ask for fewer"
            raise InvalidInput.at("initial", f"{message} than {count}")
        covering = np.zeros(len(shuffled), bool)
        for task, target in enumerate(dataset.targets):
            if count == 0 or target.is_real:
                continue
            labels = _small_codes(target, shuffled)
            classes, first = np.unique(labels, return_index=True)
            if task == 0 and count < len(classes):
                message = f"use at least {len(classes)}, to cover every class, or 0 for none"
                raise InvalidInput.at("initial", message)
            covering[first[~np.isin(classes, labels[covering])]] = True
        return shuffled[np.argsort(~covering, kind="stable")[:count]]


def _ranks_of_lowest_rows(shuffled: Indices, unit_of_row: Indices) -> Indices:
    """For each unit, where its lowest-numbered row fell in the shuffle."""
    by_row = np.argsort(shuffled)
    _, first = np.unique(unit_of_row[by_row], return_index=True)
    return by_row[first]


def _strata(dataset: Dataset, rows: Indices) -> Labels:
    target = dataset.targets[0]
    return np.zeros(len(rows), np.uint8) if target.is_real else _small_codes(target, rows)


def _small_codes(target: Target, rows: Indices) -> Labels:
    """The rows' class codes in the narrowest integer type, which NumPy sorts in linear time."""
    return target.values[rows].astype(np.min_scalar_type(len(target.classes)))


def inseparable_units(dataset: Dataset) -> Indices | None:
    """A code for each row, equal where rows share a group or are copies of each other."""
    if dataset.groups is None or dataset.copies is None:
        return dataset.copies if dataset.groups is None else dataset.groups
    from scipy.sparse.csgraph import connected_components

    offset = dataset.groups.max() + 1
    size = offset + dataset.copies.max() + 1
    links = (np.ones(dataset.rows), (dataset.groups, offset + dataset.copies))
    _, component = connected_components(coo_array(links, (size, size)), directed=False)
    units: Indices = component[dataset.groups]
    return units


def _stratified_share(strata: Labels, sizes: Indices, share: float) -> Mask:
    """Mark the first units of each stratum, up to `share` of its rows, but never its last unit."""
    _, first, stratum_of_unit = np.unique(strata, return_index=True, return_inverse=True)
    exact = share * np.bincount(stratum_of_unit, sizes)
    quotas = np.floor(exact + 1e-9)
    # Largest remainders; ties go by order in the shuffle, so class names never matter.
    spare = int(np.ceil(exact.sum() - 1e-9) - quotas.sum())
    quotas[np.lexsort((first, quotas - exact))[:spare]] += 1
    is_test = np.zeros(len(strata), bool)
    by_stratum = np.argsort(strata, kind="stable")
    ends = np.cumsum(np.bincount(stratum_of_unit))[:-1]
    for quota, members in zip(quotas, np.split(by_stratum, ends), strict=True):
        open_units = members[:-1]
        # A unit is taken if at least half of it fits.
        is_test[open_units] = np.cumsum(sizes[open_units]) - sizes[open_units] / 2 <= quota
    return is_test
