from datetime import date

import numpy as np
import pytest

from askwell.errors import InvalidInput


def table(header=True, **columns):
    rows = [list(columns)] * header + list(zip(*columns.values(), strict=True))
    return "\n".join("\t".join(map(str, row)) for row in rows)


GENERATOR = np.random.default_rng(0)
REAL, OTHER = GENERATOR.normal(size=(2, 60)).round(2).tolist()
PETS = ["cat", "dog", "eel"] * 20
CODES = [0, 1, 2] * 20
FLAGS = GENERATOR.integers(2, size=(3, 60)).tolist()
TEXTS = [f"these are words number {at}" for at in range(60)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (table(Label=PETS, a=REAL, flag=FLAGS[0]), ["Label"]),
        (table(a=REAL, target=OTHER, colour=PETS), ["target"]),
        (table(animal=PETS, a=REAL, b=OTHER), ["animal"]),
        (table(a=REAL, animal=PETS, b=OTHER), ["animal"]),
        (table(a=REAL, colour=PETS, sold=FLAGS[0]), ["sold"]),
        (table(digit=CODES, pixel1=REAL, pixel2=FLAGS[0]), ["digit"]),
        (table(x=REAL, y=OTHER, kind=PETS), ["kind"]),
        (table(region=PETS, area=REAL, price=OTHER), ["price"]),
        (table(a=REAL, b=CODES, strength=OTHER), ["strength"]),
        (table(a=REAL, verdict=PETS, id=range(60)), ["verdict"]),
        (table(False, a=CODES, b=REAL, c=OTHER), ["column0"]),
        (table(False, a=range(1, 61), b=PETS, c=REAL), ["column1"]),
        (table(text=TEXTS, rude=FLAGS[0], sad=FLAGS[1], odd=FLAGS[2]), ["rude", "sad", "odd"]),
        (table(a=REAL, b=FLAGS[0], c=FLAGS[1], ill=FLAGS[2]), ["ill"]),
        (table(a=REAL, label_1=FLAGS[0], label_2=PETS), ["label_1", "label_2"]),
        (table(id=range(60), text=TEXTS), []),
        (table(f1=REAL, f2=OTHER), []),
        (table(a=REAL), []),
        (table(text=TEXTS, label=[""] * 60), []),
    ],
    ids=range(19),
)
def test_the_label_column_is_found(read, content, expected):
    assert read(content).label_names == expected


@pytest.mark.parametrize(
    ("name", "values", "task"),
    [
        ("y", REAL, "regression"),
        ("y", [-1, 5, 40] * 20, "classification"),
        ("y", list(range(15)) * 4, "classification"),
        ("y", [at * at for at in range(60)], "regression"),
        ("quality", [3, 5, 6] * 20, "regression"),
        ("score", [0, 1] * 30, "classification"),
        ("y", [1, 2, "3+"] * 20, "classification"),
    ],
    ids=range(7),
)
def test_numbers_are_classes_or_a_quantity(read, name, values, task):
    assert read(table(a=OTHER, **{name: values})).description.task == task


def test_a_few_real_targets_are_not_a_class_each(read):
    assert read("x,y / 1,0.13 / 2,2.71 / 3,5.02 / 4,").labels == [0.13, 2.71, 5.02, None]


def test_the_task_can_be_given(read):
    content = table(a=REAL, y=CODES)
    assert read(content, task="regression").labels == CODES
    assert read(content, number="y", label="y").description.task == "regression"
    with pytest.raises(InvalidInput, match=r"task: column 'y' .* 'cat' in line 2"):
        read(table(a=REAL, y=PETS), task="regression")


def test_a_word_among_real_targets_is_refused_with_its_line(read):
    content = table(a=OTHER, y=["lost", *REAL[1:]])
    with pytest.raises(InvalidInput, match="'lost' in line 2"):
        read(content)
    assert read(content, missing="lost").labels == [None, *REAL[1:]]


def test_words_that_look_missing_are_classes(read):
    found = read("x,y / 1,NA / 2,EU / 3,None / 4,")
    assert found.description.classes == {"EU": 1, "NA": 1, "None": 1}
    assert (found.description.labelled_rows, found.missing["y"]) == (3, 1)
    assert "no label in 1 of 4 rows" in found.warnings


def test_na_among_numbered_classes_is_no_class(read):
    assert read("x,y / 1,0 / 2,NA / 3,1 / 4,?").labels == ["0", None, "1", None]


def test_classes_keep_their_spelling_in_numeric_or_alphabetical_order(read):
    assert list(read("x,y / 1,10 / 2,-1 / 3,+2 / 4,09").description.classes) == [
        "-1",
        "+2",
        "09",
        "10",
    ]
    assert list(read("x,y / 1,b / 2,C / 3,a / 4,A").description.classes) == ["A", "a", "b", "C"]


def test_slips_in_a_label_join_its_class_unless_it_is_a_category(read):
    content = "x,y / 1,spam / 2,Spam / 3,spam. / 4,ham / 5,spam"
    found = read(content)
    assert found.description.classes == {"ham": 1, "spam": 4}
    assert "'Spam' in line 3, taken for 'spam'" in found.warnings
    assert len(read(content, category="y").description.classes) == 4
    assert read("x,y / 1,1 / 2,1.0 / 3,0 / 4,1").description.classes == {"0": 1, "1": 3}


def test_tags_become_a_task_each(read):
    found = read("x\ty / 1\tb;a / 2\tb / 3\t / 4\tc; a", task="multilabel")
    assert found.description.classes == {"a": 2, "b": 2, "c": 1}
    assert found.dataset.targets[0].values.tolist() == [1, 0, -1, 1]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("PassengerId", range(100, 160), "ignored"),
        ("Unnamed: 0", range(0, 120, 2), "ignored"),
        ("sample", range(1, 61), "ignored"),
        ("file", [f"img_{at}.png" for at in range(60)], "ignored"),
        ("x", range(60), "number"),
        ("shop_id", CODES, "number"),
        ("income", [at * at for at in range(60)], "number"),
        ("doors", ["2", "4", "5more"] * 20, "category"),
        ("job", ["Self employed", "State or city employee", "None"] * 20, "category"),
        ("nothing", [""] * 60, "ignored"),
        ("said", TEXTS, "text"),
        ("said", [f"今天天气很好{chr(0x4E00 + at)}" for at in range(60)], "text"),
        ("seen", [f"2024-01-{1 + at % 28:02} 10:{at:02}" for at in range(60)], "date"),
        ("point", [[at, 0.5, -1e-3] for at in range(60)], "vector"),
        ("site", ["".join(GENERATOR.choice(list("ACGT"), 9)) for _ in range(60)], "sequence"),
        ("part", ["train", "Test", "train"] * 20, "split"),
        ("labelling cost", [1.5, 2, 3] * 20, "cost"),
    ],
    ids=range(17),
)
def test_a_columns_type_is_inferred(read, name, values, expected):
    found = read(table(**{name: values}, other=REAL, label=FLAGS[0]))
    assert found.types[name] == expected
    assert (f"{name!r} is left out" in found.warnings) == (expected == "ignored")


def test_columns_that_give_the_label_away_are_no_features(read):
    bags = [f"bag{at // 3}" for at in range(60)]
    codes = [at // 30 for at in range(60)]
    words = [("no", "yes")[code] for code in codes]
    found = read(table(molecule=bags, a=REAL, label=codes, label_text=words))
    assert list(found.features) == ["a"]
    assert found.dataset.groups[:4].tolist() == [0, 0, 0, 1]


def test_missing_cells_are_counted_in_every_spelling(read):
    numbers = ["", "?", "NA", "#DIV/0!", "nan", "-", "-999", "inf", *REAL[8:]]
    found = read(table(a=numbers, b=["?", "N/A", *PETS[2:]], label=FLAGS[0]), missing="-999")
    assert found.features["a"] == [None] * 8 + REAL[8:]
    assert found.features["b=?"][:3] == [1, 1, 0]
    assert (found.missing["b"], found.description.missing_cells) == (2, 10)
    assert "'inf' in line 9" in found.warnings


def test_a_comma_that_could_mean_either_follows_the_file_or_the_hint(read):
    content = "a\ty / 1,234\tcat / 12,500\tdog"
    assert read(content).features["a"] == [1234, 12500]
    assert "`decimal`" in read(content).warnings
    assert read(content, decimal=",").features["a"] == [1.234, 12.5]
    found = read("a;b;y / 1.234;0,5%;cat / 12;1,5%;dog")
    assert found.features == {"a": [1234, 12], "b": [0.005, 0.015]}


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01T00:00Z"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/24", "2/1/24"),
        ("31.01.2024", "1.2.2024"),
        ("2024/01/31", "2024/02/01"),
        ("31 Jan 2024", "February 1, 2024"),
    ],
)
def test_dates_are_days(read, cells):
    days = (date(2024, 1, 31) - date(1970, 1, 1)).days
    assert read(table(seen=cells, y="ab")).features["seen"] == [days, days + 1]


def test_dates_that_could_be_either_need_a_hint(read):
    content = table(seen=["01/02/1970", "01/03/1970"], y="ab")
    with pytest.raises(InvalidInput, match=r"day_first: .*'01/02/1970' in line 2"):
        read(content)
    assert read(content, day_first="true").features["seen"] == [31, 59]
    assert read(content, day_first="false").features["seen"] == [1, 2]


def test_sequences_are_encoded_where_they_differ(read):
    assert read("s,y / ACG,a / ATG,b / ,a", sequence="s").features == {
        "s[1]=C": [1, 0, 0],
        "s[1]=T": [0, 1, 0],
    }
    with pytest.raises(InvalidInput, match="sequence: column 's' has 2 letters in line 3"):
        read("s,y / ACG,a / AT,b / TTT,a", sequence="s")


def test_vectors_are_read_from_lists_or_from_columns(read):
    found = read(table(e=["[0.5, 1]", "[ 2.  -3e-1]", ""], y="aba"))
    assert found.features == {"e[0]": [0.5, 2, None], "e[1]": [1, -0.3, None]}
    (block,) = read("a,b,y / 1,2,x / 3,4,z", vector="0:2").dataset.blocks
    assert (block.kind, block.matrix.tolist()) == ("vectors", [[1, 2], [3, 4]])
    with pytest.raises(InvalidInput, match="has 3 numbers in line 3, but 2"):
        read(table(e=["[0.5, 1]", "[1.5, 2, 3]", "[0.5, 2]"], y="aba"))


def test_words_are_counted_in_any_script_and_across_columns(read):
    found = read(table(title=["Win £5, WIN!", "東京タワー"], body=["नमस्ते ＷＩＮ👍", ""], y="ab"))
    counts = {word: counts for word, counts in found.features.items() if counts[0]}
    assert counts == {"win": [3, 0], "£": [1, 0], "5": [1, 0], "नमस्ते": [1, 0], "👍": [1, 0]}
    assert found.features["東京"] == found.features["京"] == found.features["タワ"] == [0, 1]
    assert found.dataset.text_lengths.tolist() == [7, 9]


def test_duplicates_and_conflicts_are_counted_and_keep_their_own_labels(read):
    found = read("x,y / 3,cat / 3,dog / 4,cat / 4,cat / 5,dog / 5,")
    assert (found.description.duplicate_rows, found.description.conflicting_rows) == (3, 2)
    assert found.labels[:2] == ["cat", "dog"]


def test_copies_of_a_text_share_a_code_but_empty_texts_do_not(read):
    copies = read("text,y / see you,a / ,a / See you!,b / ,b / bye now,a").dataset.copies
    assert copies[0] == copies[2]
    assert len(set(copies)) == 4


def test_cost_group_and_split_columns(read):
    content = "x,secs,who,held,y / 1,2.5,bo,0,a / 2,1,al,1,b / 3,4,bo,0,a / 4,1,,1,b"
    found = read(content, cost="secs", group="who", split="held")
    assert list(found.features) == ["x"]
    assert found.dataset.costs.tolist() == [2.5, 1, 4, 1]
    assert found.dataset.groups.tolist() == [1, 0, 1, 2]
    assert found.dataset.is_test.tolist() == [False, True, False, True]
    with pytest.raises(InvalidInput, match=r"cost: .*'0' in line 2"):
        read(content, cost="held")
    with pytest.raises(InvalidInput, match=r"split: .*'bo' in line 2"):
        read(content, split="who")


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("b, c", ["b, c"]),
        ("A,d", ["a", "d"]),
        (["a", "b, c"], ["a", "b, c"]),
        (0, ["a"]),
        ("-2", ["d"]),
        ("last", ["e"]),
        ("-2:", ["d", "e"]),
        ("none", []),
    ],
)
def test_hints_name_columns_by_header_or_position(read, label, expected):
    assert read("a\tb, c\td\te / 0\t1\t0\t1 / 1\t0\t1\t0", label=label).label_names == expected


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"label": "colur"}, "label: there is no column 'colur'; did you mean 'colour'"),
        ({"text": "7"}, "text: there is no column '7'"),
        ({"label": "y", "ignore": "y"}, "ignore: column 'y' is also given as `label`"),
        ({"number": "colour"}, "number: .* 'red' in line 2"),
        ({"ignore": "x,colour"}, "no column is left"),
        ({"label": "none", "task": "regression"}, "task: the file has no label"),
        ({"sheet": "1"}, "sheet: this hint does not apply to csv"),
        ({"encoding": "rot13"}, "encoding: 'rot13' is no text encoding"),
        ({"delimiter": "::"}, "delimiter: give one"),
        ({"lable": "y"}, "did you mean 'label'"),
    ],
)
def test_a_hint_that_cannot_be_followed_is_refused(read, hints, message):
    with pytest.raises(InvalidInput, match=message):
        read("x,colour,y / 1,red,a / 2,blue,b", **hints)
