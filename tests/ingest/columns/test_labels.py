"""Which column is the label when that is in doubt, and which cells are one class."""

import numpy as np
import pandas as pd
import pytest

GENERATOR = np.random.default_rng(2)
A, B = GENERATOR.normal(size=(2, 120)).round(3)
FLAG, OTHER_FLAG = GENERATOR.integers(2, size=(2, 120))
JOBS = GENERATOR.choice(["cook", "nurse", "pilot"], 120)
TEXTS = [f"these are words number {at}" for at in range(120)]


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("columns", "label", "rival"),
    [
        ({"a": A, "default": FLAG, "job": JOBS}, "default", "job"),
        (
            {"a": A, "Attrition": FLAG, "YearsInRole": FLAG + 2 * OTHER_FLAG},
            "Attrition",
            "YearsInRole",
        ),
        ({"a": A, "smoker": FLAG, "owner": OTHER_FLAG}, "owner", "smoker"),
        ({"Status": FLAG, "a": A, "Price": B}, "Status", "Price"),
        ({"class": JOBS, "a": A, "survived": FLAG}, "survived", "class"),
        ({"class": JOBS, "a": A, "species": FLAG}, "class", "species"),
        ({"label": FLAG, "a": A, "class": JOBS}, "label", None),
        ({"year": 2000 + FLAG, "a": A, "direction": JOBS}, "direction", None),
        ({"text": TEXTS, "label_included": FLAG}, "label_included", None),
        ({"a": A, "ill": FLAG, "train": OTHER_FLAG == 1}, "ill", None),
    ],
    ids=range(10),
)
def test_a_toss_up_lists_the_choices_until_the_label_is_given(read, columns, label, rival):
    found = read(csv(**columns))
    choices = found.description.label_choices
    assert found.label_names == [label]
    assert (choices[0] == label and rival in choices) if rival else not choices
    assert not read(csv(**columns), label=label).description.label_choices


def test_for_a_campaign_being_last_makes_no_label(read):
    found = read(csv(text=TEXTS, desk=JOBS), purpose="campaign")
    assert (found.label_names, found.types["desk"]) == ([], "category")
    assert found.description.label_choices == ["desk"]
    begun = np.where(np.arange(120) < 20, JOBS, "")
    assert read(csv(text=TEXTS, desk=begun), purpose="campaign").label_names == ["desk"]
    assert read(csv(text=TEXTS, label=JOBS), purpose="campaign").label_names == ["label"]


def test_a_suggestion_is_neither_feature_nor_label(read):
    guesses = ["", "Cook", "sailor", *JOBS[3:]]
    found = read(csv(a=A, desk=JOBS, label=guesses), suggestion="label")
    assert (found.label_names, list(found.features)) == (["desk"], ["a"])
    assert found.dataset.suggestions.tolist() == ["", "cook", "sailor", *JOBS[3:]]


def test_a_column_called_suggestion_is_one_if_it_may_name_the_classes(read):
    for file in (csv(a=A, desk=JOBS, Suggestion=JOBS), csv(text=TEXTS, Suggestion=JOBS)):
        found = read(file)
        assert "Suggestion" not in (*found.label_names, *found.features)
        assert found.dataset.suggestions.tolist() == list(JOBS)
    for other in (TEXTS, ["more pay", "less work"] * 60, [1, 2] * 60):
        assert read(csv(a=A, suggestion=other, label=JOBS)).dataset.suggestions is None
    assert "suggestion" in read(csv(a=A, suggestion=[1, 2, 4, 4] * 30, label=JOBS)).features


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["bit", "bIt", "bet"] * 40, {"bet": 40, "bIt": 40, "bit": 40}),
        (["007", "7", "12"] * 40, {"007": 40, "7": 40, "12": 40}),
        (["07", "7", "7", "12"] + ["7", "12"] * 58, {"7": 61, "12": 59}),
        (["1.0", "1", "2"] * 40, {"1": 80, "2": 40}),
        (["C#", "F#", "C"] * 40, {"C": 40, "C#": 40, "F#": 40}),
        (["a#x", "a#y", "b#x"] * 40, {"a#x": 40, "a#y": 40, "b#x": 40}),
    ],
    ids=range(6),
)
def test_common_spellings_are_classes_and_rare_ones_slips(read, labels, expected):
    assert read(csv(a=A, label=labels)).description.classes == expected


def test_declared_classes_stay_apart_however_rare(read):
    content = "@relation r / @attribute x real / @attribute class {us,US} / @data / 1,us / 2,US"
    assert read(content, "a.arff").labels == ["us", "US"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("target", [f"{at * at:04}" for at in range(60)] * 2),
        ("target", [1000 + 7 * at * at for at in range(40)] * 3),
        ("product code", [at * at for at in range(60)] * 2),
        ("diagnosis", [250.01, 401.9, 428.0] * 40),
    ],
    ids=range(4),
)
def test_codes_are_not_a_regression_target(read, name, values):
    description = read(csv(a=A, **{name: values}), label=name).description
    assert len(description.classes) == len(set(values))


@pytest.mark.parametrize("mark", "#|;")
def test_tags_joined_by_a_mark_are_tags(read, mark):
    content = csv(a=A, label=["red", "big", f"red{mark}big", f"big{mark}old", "old"] * 24)
    assert read(content).description.classes == {"big": 72, "old": 48, "red": 48}
    assert len(read(content, task="classification").description.classes) == 5


@pytest.mark.parametrize("placeholder", [-1, "unknown", ""])
def test_a_label_that_only_test_rows_have_hides_theirs(read, placeholder):
    labels, sides = [*FLAG[:90], *[placeholder] * 30], ["train"] * 90 + ["test"] * 30
    found = read(csv(a=A, label=labels, split=sides))
    assert (list(found.description.classes), found.description.labelled_rows) == (["0", "1"], 90)
    assert found.dataset.is_test is None
    sides[70:90] = ["validation"] * 20
    held_out = read(csv(a=A, label=labels, split=sides)).dataset.is_test
    assert np.flatnonzero(held_out).tolist() == list(range(70, 90))


def test_minus_one_on_both_sides_is_a_class(read):
    found = read(csv(a=A, label=[-1, 0, 1] * 40, split=["train", "test"] * 60))
    assert list(found.description.classes) == ["-1", "0", "1"]


def test_na_beside_other_regions_is_a_region(read):
    found = read(csv(region=["NA", "EU", "APAC", ""] * 30, label=FLAG))
    assert found.features["region=NA"][:4] == [1, 0, 0, 0]
    assert found.missing["region"] == 30


@pytest.mark.parametrize("missing", ["-999,0", "-999"])
def test_a_missing_value_may_have_a_decimal_comma(read, missing):
    found = read("heat;kids;y / -999,0;0;0 / 7,5;1;1 / -999,00;0;0", missing=missing)
    assert found.features == {"heat": [None, 7.5, None], "kids": [0, 1, 0]}
    assert found.labels == ["0", "1", "0"]


def test_commas_otherwise_separate_missing_values(read):
    assert read("a,y / -999,p / 0,q / 2,p", missing="-999,0").features == {"a": [None, None, 2]}


def test_a_slip_in_a_tag_joins_it(read):
    labels = ["red#Big.", *["red", "big", "red#big"] * 40][:120]
    assert read(csv(a=A, label=labels)).description.classes == {"big": 80, "red": 80}
