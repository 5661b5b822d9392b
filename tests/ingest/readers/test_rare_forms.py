"""Legal but uncommon forms of CSV, ARFF, Parquet and JSON."""

import io
import json
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from askwell.datasets import archive
from askwell.errors import InvalidInput


@pytest.mark.parametrize("order", [1, -1])
def test_stray_quotes_that_swallow_rows_are_refused_with_the_line(read, order):
    texts = ["plain words", '"never closed', "in between", 'a ruler of 12"', "more words"]
    rows = [("text", "label"), *zip(texts, "ababa", strict=True)]
    content = " / ".join(",".join(row[::order]) for row in rows)
    with pytest.raises(InvalidInput, match="line 3 opens a quote that takes in the next 2 lines"):
        read(content)
    assert read(content, quote="none").labels == list("ababa")
    assert read(content, quote='"').description.rows == 3


@pytest.mark.parametrize("closing", ['bolt,12",a', 'bolt,12,a"'])
def test_a_stray_quote_may_close_in_a_later_column(read, closing):
    content = f'item,size,label / nut,3,a / "pipe,5,b / rod,3,a / {closing} / pin,5,b / cap,12,a'
    with pytest.raises(InvalidInput, match="line 3 opens a quote that takes in the next 2 lines"):
        read(content)


def test_a_campaigns_possible_labels_are_listed_once(read):
    rows = [f"a few words about order {at},{['web', 'mail'][at % 2]}" for at in range(12)]
    found = read(" / ".join(["body,channel", *rows]), purpose="campaign")
    assert (found.label_names, found.description.label_choices) == ([], ["channel"])


def test_a_letter_with_commas_and_line_breaks_is_one_cell(read):
    assert read('text,label / "Dear Bo, hello / Yours, Al / bye",a / hi,b').labels == ["a", "b"]


def test_single_quotes_around_fields_are_quotes_but_apostrophes_are_not(read):
    assert read("0.5,'a, b','-1' / 1.5,'c','1'").labels == ["-1", "1"]
    found = read("text,label / 'tis here,a / the dogs',b / it's 'so',a")
    assert found.labels == ["a", "b", "a"]


def arff(*attributes, relation="r", rows):
    declared = [f"@attribute {attribute}" for attribute in attributes]
    return "\n".join([f"@relation {relation}", *declared, "@data", *rows]).encode()


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("MM.dd.yyyy", "03.04.2005"),
        ('"yy-MM-dd"', "05-03-04"),
        ("'dd/MM/yyyy'", "04/03/2005"),
        ("yyyyMMdd", "20050304"),
        ("\"d MMM yyyy'T'HH:mm\"", "'4 Mar 2005T00:00'"),
        ("", "2005-03-04T00:00:00"),
    ],
)
def test_arff_dates_follow_their_declared_format(read, pattern, cell):
    content = arff(f"seen date {pattern}", "class {a,b}", rows=[f"{cell},a", "?,b"])
    assert read(content).features["seen"] == [(date(2005, 3, 4) - date(1970, 1, 1)).days, None]


@pytest.mark.parametrize(
    ("relation", "labels"),
    [
        ("'music: -C 2'", ["p", "q"]),
        ("'svm -C 1.0 -L 0.001'", ["class"]),
        ("'data-weka.filters.unsupervised.instance.RemoveWithValues -C 2'", ["class"]),
    ],
)
def test_only_mekas_option_marks_arff_labels(read, relation, labels):
    attributes = "p {0,1}", "q {0,1}", "x real", "class {a,b}"
    content = arff(*attributes, relation=relation, rows=["0,1,0.5,a", "1,0,1.5,b"])
    assert read(content).label_names == labels


@pytest.mark.parametrize(
    "rows",
    [
        ["1\t'5% off'\ta % first", "2\t50%\tb%second", "% none"],
        ["1, '5% off', a % first, of two", "2,50%,b"],
        ["1,'5% off',a % it's 'first", "2,50%,b % \\' 100%"],
        ["{0 1, 1 '5% off'} % first", "{0\t2, 1 50%, 2 b}"],
    ],
)
def test_arff_may_have_tabs_and_trailing_comments(read, rows):
    rows = [row.replace("50%\t", "'50%'\t") for row in rows]
    content = arff("x\treal % metres", "deal {'5% off',50%}", "class\t{a,b} % last", rows=rows)
    found = read(content)
    assert found.labels == ["a", "b"]
    assert found.features == {"x": [1, 2], "deal=5% off": [1, 0], "deal=50%": [0, 1]}


GREATEST = 2**63 - 1
RARE_COLUMNS = {
    "categorical": pa.chunked_array(
        [pa.array(part).dictionary_encode() for part in (["a", "b"], ["c", "a"])]
    ),
    "string view": pa.array(list("abca"), pa.string_view()),
    "views in lists": pa.array([["a"], ["b"], None, []], pa.list_(pa.string_view())),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(16.0).reshape(4, 2, 2)),
    "greatest ms": pa.array([0, 1, GREATEST, -GREATEST], pa.timestamp("ms")),
    "greatest us": pa.array([0, 1, 2, GREATEST], pa.timestamp("us", "Asia/Tokyo")),
    "greatest ns": pa.array([0, 10**9, 10**10, GREATEST], pa.timestamp("ns")),
    "greatest date": pa.array([0, 1, 2, 2**31 - 1], pa.date32()),
    "late in Tokyo": pa.array([0, 1, 2, GREATEST - 10**6], pa.timestamp("ns", "Asia/Tokyo")),
    "longest duration": pa.array([0, 1, 2, GREATEST], pa.duration("s")),
    "moments in lists": pa.array(
        [None, [], [{"at": 1}], [{"at": GREATEST}]], pa.list_(pa.struct({"at": pa.timestamp("us")}))
    ),
    "nul": pa.array(["a\0", "b", "a", "b"]),
}


@pytest.mark.parametrize("kind", RARE_COLUMNS)
def test_any_parquet_column_can_be_stored_shown_and_exported(read, tmp_path, kind):
    table = pa.table({"x": [0.5, 1.5, 3.5, 2.5], "rare": RARE_COLUMNS[kind], "label": list("ppqq")})
    parquet.write_table(table, buffer := io.BytesIO(), row_group_size=2)
    found = read(buffer.getvalue())
    archive.save(found.dataset, found.table, tmp_path / "stored")
    rows = archive.load_table(tmp_path / "stored").take([3, 0]).to_pylist()
    assert [row["x"] for row in rows] == [2.5, 0.5]
    assert "\\u0000" not in found.description.model_dump_json() + json.dumps(list(found.features))
    if kind == "tensor":
        assert found.features["rare[3]"] == [3, 7, 11, 15]
    elif kind.startswith("greatest"):
        assert (rows[0]["rare"], found.features["rare"][3]) == (None, None)


def test_a_table_that_was_stored_with_views_can_be_exported(tmp_path):
    feather.write_feather(pa.table({"a": RARE_COLUMNS["string view"]}), tmp_path / archive.TABLE)
    assert archive.load_table(tmp_path).take([2]).to_pylist() == [{"a": "c"}]


@pytest.mark.parametrize(("odd", "kept"), [("\0", ""), ("\ud83d", "?")], ids=["nul", "surrogate"])
@pytest.mark.parametrize("as_label", [str, lambda name: [name, "z, z"]], ids=["class", "tags"])
def test_json_may_hold_what_a_database_cannot(read, odd, kept, as_label):
    records = [
        {f"x{odd}": at / 2, "label": as_label(f"{name}{odd}")} for at, name in enumerate("ab")
    ]
    found = read(json.dumps(records))
    assert list(found.features) == [f"x{kept}"]
    assert list(found.description.classes)[:2] == [f"a{kept}", f"b{kept}"]
