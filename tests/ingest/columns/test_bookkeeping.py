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


def test_copies_are_found_if_only_some_changed_in_a_second_column(read):
    both = exported_twice(WINE, len(WINE), "exported")
    both["state"] = np.where(GENERATOR.random(len(both)) < 0.15, "closed", "open")
    assert (pd.factorize(copies_in(read, both))[0] == pd.factorize(both.index)[0]).all()


@pytest.mark.parametrize("columns", [[], ["exported"]], ids=["equal", "dated"])
def test_a_mostly_empty_text_does_not_hide_copies(read, columns):
    notes = [f"cork {at} was checked twice" if at % 6 == 0 else "" for at in range(len(WINE))]
    both = exported_twice(WINE.assign(note=notes), len(WINE), *columns)
    found = read(both.to_csv(index=False), label="target", text="note").dataset.copies
    assert (pd.factorize(found)[0] == pd.factorize(both.index)[0]).all()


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


def test_a_rare_class_does_not_make_repeated_measurements_copies(read):
    doses = pd.concat([WINE.assign(dose=dose) for dose in (1, 2, 4)])
    assert copies_in(read, doses.assign(target=GENERATOR.random(len(doses)) < 0.1)) is None


def test_rows_joined_to_the_details_of_their_branch_are_not_copies(read):
    loans = WINE.iloc[GENERATOR.integers(len(WINE), size=3000)]
    assert copies_in(read, loans.assign(amount=GENERATOR.random(3000).round(5))) is None
