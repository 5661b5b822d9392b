"""Copies of a row that differ in a column such as the date of an export."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

GENERATOR = np.random.default_rng(3)
WINE = load_wine(as_frame=True).frame
BOOKKEEPING = {
    "exported": lambda is_later: np.where(is_later, "2024-02-07", "2024-01-05"),
    "source": lambda is_later: GENERATOR.choice(["web", "app", "phone"], len(is_later)),
    "seconds": lambda is_later: GENERATOR.random(len(is_later)).round(5),
}


def copies_in(read, frame):
    return read(frame.to_csv(index=False), label="target").dataset.copies


def exported_twice(frame, repeated, *columns):
    """The rows with the first few again, shuffled. The index is each row's original."""
    both = pd.concat([frame, frame[:repeated]])
    is_later = np.arange(len(both)) >= len(frame)
    both = both.assign(**{name: BOOKKEEPING[name](is_later) for name in columns})
    return both.sample(frac=1, random_state=0)


@pytest.mark.parametrize("repeated", [len(WINE), 50])
@pytest.mark.parametrize("columns", [["exported"], ["seconds"], list(BOOKKEEPING)], ids="+".join)
def test_copies_are_found_whatever_their_bookkeeping(read, repeated, columns):
    both = exported_twice(WINE, repeated, *columns)
    assert (pd.factorize(copies_in(read, both))[0] == pd.factorize(both.index)[0]).all()


def test_copies_are_found_in_a_wide_table_with_gaps(read):
    values = np.where(GENERATOR.random((80, 200)) < 0.1, np.nan, GENERATOR.random((80, 200)))
    frame = pd.DataFrame(values.round(3)).add_prefix("f").assign(target=np.arange(80) % 2)
    both = exported_twice(frame, 80, "exported")
    assert (pd.factorize(copies_in(read, both))[0] == pd.factorize(both.index)[0]).all()


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits, load_wine])
def test_rows_that_are_only_alike_are_not_copies(read, load):
    assert copies_in(read, load(as_frame=True).frame) is None


def test_the_cells_of_a_factorial_design_are_not_copies(read):
    design = pd.DataFrame(product(range(4), repeat=5), columns=list("abcde"))
    assert copies_in(read, design.assign(target=design["a"] > 1)) is None


def test_measurements_at_several_doses_are_not_copies(read):
    doses = pd.concat([WINE.assign(dose=dose) for dose in (1, 2, 4)])
    assert copies_in(read, doses) is not None  # The label does not depend on the dose.
    assert copies_in(read, doses.assign(target=doses["alcohol"] * doses["dose"])) is None


def test_the_daily_rows_of_a_few_places_are_not_copies(read):
    days = pd.date_range("2024-01-01", periods=40)
    assert copies_in(read, pd.concat([WINE[::20].assign(day=day) for day in days])) is None
