"""Columns that give the label away, identifiers, and the copies that a split keeps together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from askwell.core.randomness import Randomness
from askwell.errors import InvalidInput
from askwell.features.splits import DrawnSplit

ROWS = 120
GENERATOR = np.random.default_rng(5)
A, B = GENERATOR.normal(size=(2, ROWS)).round(3)
CODES = GENERATOR.integers(3, size=ROWS)
PETS = np.array(["cat", "dog", "eel"])[CODES]
SHUFFLED = GENERATOR.permutation(ROWS)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    "recoded",
    [
        {"code": CODES},
        {"weight": np.array([0.25, 7.5, -3])[CODES]},
        {"latin": np.array(["felis", "canis", "anguilla"])[CODES]},
        {"code": np.where(SHUFFLED < 20, np.nan, CODES)},
        {"about": np.array([f"a long phrase that tells of pet {at}" for at in "xyz"])[CODES]},
        {"is_cat": CODES == 0, "is_dog": CODES == 1, "is_eel": CODES == 2},
    ],
    ids=range(6),
)
def test_the_label_in_another_coding_is_left_out(read, recoded):
    found = read(csv(a=A, **recoded, label=PETS))
    assert list(found.features) == ["a"]
    assert "another coding" in found.warnings
    assert not found.description.leaks


def test_a_real_label_in_other_units_is_left_out(read):
    price = np.exp(A + 5).round(2)
    found = read(csv(b=B, euros=(price * 0.9).round(2), logged=np.log(price), target=price))
    assert list(found.features) == ["b"]


def test_a_recoding_that_is_kept_or_is_the_only_feature_is_named(read):
    for found in (
        read(csv(a=A, code=CODES, label=PETS), keep="code"),
        read(csv(code=CODES, label=PETS)),
    ):
        assert "code" in found.features
        assert found.description.leaks[0].startswith("Column 'code' alone")


def test_a_match_in_a_few_rows_is_chance(read):
    assert "flag" in read("a,flag,label / 1.5,0,x / 2.5,1,y / 0.5,0,x / 4.5,1,y").features


@pytest.mark.parametrize(
    ("values", "label", "how"),
    [
        (B, B > 0, "alone"),
        (B, B > 1.1, "alone"),
        (B, np.digitize(B, [-0.5, 0.5]), "alone"),
        ([f"breed{2 * code + at % 2}" for at, code in enumerate(CODES)], PETS, "alone"),
        (np.where(CODES == 0, B, np.nan), CODES == 0, "by being empty"),
        (np.where(CODES == 0, "2024-03-05", ""), PETS, "by being empty"),
        (np.where((CODES == 0) ^ (SHUFFLED < 3), "moved", ""), CODES == 0, "by being empty"),
        (B**3, B, "alone"),
    ],
    ids=range(8),
)
def test_a_column_that_gives_the_label_away_is_named(read, values, label, how):
    found = read(csv(a=A, told=values, label=label))
    (leak,) = found.description.leaks
    assert leak.startswith(f"Column 'told' {how}")
    assert found.types["told"] != "ignored"


def test_strong_honest_features_are_no_leak(read):
    assert not read(load_iris(as_frame=True).frame.to_csv(index=False)).description.leaks


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("PatientNo", 7 * SHUFFLED + 1000, "ignored"),
        ("orderid", 31 * SHUFFLED, "ignored"),
        ("case", np.arange(501, 501 + ROWS), "ignored"),
        ("subject", SHUFFLED + SHUFFLED // 10, "ignored"),
        ("ticket", [f"T{min(at, 100)}" for at in SHUFFLED], "ignored"),
        ("year", np.arange(1900, 1900 + ROWS), "number"),
        ("paid", 31 * SHUFFLED, "number"),
        ("platelets", GENERATOR.integers(100_000, 400_000, ROWS), "number"),
    ],
    ids=range(8),
)
def test_counters_are_identifiers_unless_kept(read, name, values, expected):
    content = csv(a=A, **{name: values}, label=PETS)
    assert read(content).types[name] == expected
    assert read(content, keep=name).types[name] in ("number", "category")


def test_a_declared_category_with_nearly_a_value_a_row_is_an_identifier(read):
    animals = [f"animal{max(at, 1)}" for at in range(30)]
    header = f"@attribute name {{{','.join(animals[1:])}}} / @attribute x real / "
    header += "@attribute class {a,b}"
    rows = [
        f"{name},{x},{'ab'[at % 2]}" for at, (name, x) in enumerate(zip(animals, A, strict=False))
    ]
    assert list(read(" / ".join(["@relation zoo", header, "@data", *rows]), "z.arff").features) == [
        "x"
    ]


def test_an_id_whose_rows_share_a_label_is_their_group(read):
    patients = SHUFFLED // 3
    found = read(csv(a=A, patient_id=patients, label=PETS[patients]))
    assert found.types["patient_id"] == "group"


def test_only_features_can_be_kept(read):
    with pytest.raises(InvalidInput, match="keep: column 'a' is also given as `ignore`"):
        read(csv(a=A, b=B, label=PETS), keep="a", ignore="a")


def shared_by_the_sides(found, keys):
    split = DrawnSplit().draw(found.dataset, Randomness(0, 0))
    assert 0.2 < len(split.test_rows) / ROWS < 0.4
    return set(keys[split.train_rows]) & set(keys[split.test_rows])


def test_copies_of_a_row_stay_on_one_side_and_are_no_leak(read):
    source = SHUFFLED % 30
    found = read(csv(a=A[source], b=B[source], label=PETS[source]))
    assert not shared_by_the_sides(found, source)
    assert not found.description.leaks


def test_copies_of_a_text_stay_on_one_side_whatever_else_differs(read):
    source = SHUFFLED % 30
    found = read(csv(title=[f"notes on case {at}" for at in source], a=A, label=PETS[source]))
    assert not shared_by_the_sides(found, source)


def test_copies_among_a_few_small_categories_are_honest_samples(read):
    deck, crew = np.array(list("ABC"))[SHUFFLED % 3], SHUFFLED % 2
    assert read(csv(deck=deck, crew=crew, label=PETS)).dataset.copies is None
