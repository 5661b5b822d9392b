"""Tables as other programs write them, each against the values that went in."""

import io
import json
import tarfile

import numpy as np
import pandas as pd
import pytest

from askwell.errors import InvalidInput

FRAME = pd.DataFrame(
    {
        "site": ["north"] * 6 + ["south"] * 6,
        "a": [1.5 + at for at in range(12)],
        "b": [at * at % 7 for at in range(12)],
        "label": ["cat", "dog"] * 6,
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
RECORDS = FRAME.to_dict("records")
JOINED = FRAME.set_axis([*range(6), *range(6)])
RULE = "+----+----+----+----+\n"


def boxed(lines):
    return "".join(f"| {line.strip().replace(',', ' | ')} |\n" for line in lines)


def from_r(delimiter):
    named = FRAME.set_axis([str(at + 1) for at in range(12)])
    return named.to_csv(sep=delimiter, index_label=False, quoting=2)


EXPORTS = {
    "R, with spaces": from_r(" "),
    "R, with tabs": from_r("\t"),
    "R, with commas": from_r(","),
    "pandas, saved twice": FRAME.set_axis(range(0, 24, 2)).to_csv(index_label="Unnamed: 0.1"),
    "pandas, joined, as Parquet": JOINED.to_parquet(),
    "pandas, named rows, as JSON": FRAME.set_axis([f"r{at}" for at in range(12)]).to_json(),
    "JSON keyed by row": json.dumps({f"r{at}": record for at, record in enumerate(RECORDS)}),
    "JSON from an API": json.dumps({"ok": True, "result": {"items": RECORDS}}),
    "jq": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "MySQL": RULE + boxed([HEADER]) + RULE + boxed(LINES) + RULE + "12 rows in set\n",
    "sqlcmd": f"{HEADER}----,-,-,-----\n{BODY}\n(12 rows affected)\n",
    "survey": f"{HEADER}Where do you live?,How tall are you in feet?,How many?,Pet\n{BODY}",
    "bare sums": CLEAN + ",84,23,\n",
    "named sums": CLEAN + "All sites,84,23,\n",
    "statistics": CLEAN + "Mean,7,1.9,\nSD,3.6,1.5,\nMax,12.5,4,\n",
    "footnote": CLEAN + "Counted by the vet\n",
    "subtotals": "".join(
        [HEADER, *LINES[:6], "north Total,24,13,\n", *LINES[6:], "Subtotal,60,10,\nTotal,84,23,\n"]
    ),
    "categories in any case": CLEAN.replace("north", "North", 1).replace("south", "SOUTH", 2),
}


@pytest.mark.parametrize("way", EXPORTS)
def test_an_export_reads_like_the_clean_table(read, way):
    found = read(EXPORTS[way], "upload")
    assert found.features == {
        "a": FRAME.a.tolist(),
        "b": FRAME.b.tolist(),
        "site=north": [1] * 6 + [0] * 6,
        "site=south": [0] * 6 + [1] * 6,
    }
    assert found.labels == FRAME.label.tolist()


@pytest.mark.parametrize("last", ["Max,3.5,1,", "east,84,1,cat", "Colgate Total,1,1,\nSource: us"])
def test_a_last_row_that_only_resembles_a_total_is_kept(read, last):
    assert read(CLEAN + last).description.rows == 13


def test_the_index_of_joined_frames_is_no_feature(read):
    joined = pd.concat([FRAME, FRAME], ignore_index=False)
    assert read(joined.to_csv()).types["column0"] == "ignored"


def test_columns_that_pandas_numbered_have_a_header(read):
    assert read("0,1 / see you soon,ham / call us now,spam / on my way,ham").description.rows == 3
    assert read("0,1,2,3 / 7,8,5,0 / 9,4,6,1").description.rows == 2
    assert read("0,1 / 1,0 / 2,1").description.rows == 3


def test_a_remark_beside_the_table_is_not_its_label(read):
    content = CLEAN.replace("label", "pet,remarks").replace("cat\n", "cat,checked\n", 1)
    assert read(content).label_names == ["pet"]


def column(read, cells, name="v", **hints):
    frame = pd.DataFrame({name: cells, "other": 0.5, "label": np.arange(len(cells)) % 2})
    return read(frame.to_csv(index=False), **hints)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5 kg", "20 kg", "-3 kg"], [1.5, 20, -3]),
        (["CHF 1'000.5", "CHF 2", "CHF 3"], [1000.5, 2, 3]),
        (["R$ 1.000,50", "R$ 2,25", "R$ 3,00"], [1000.5, 2.25, 3]),
        (["100円", "250円", "30円"], [100, 250, 30]),
        (['="007"', '="12"', '="3"'], [7, 12, 3]),
        (["₩1,200.5", "₩3", "₩4"], [1200.5, 3, 4]),
        ([" $1,200.00 ", " $-   ", " $(3.50)"], [1200, 0, -3.5]),
        (["1,23,456", "12,34,567.5", "999"], [123456, 1234567.5, 999]),
        (["06:00", "12:00:00", "2 days 18:00:00"], [0.25, 0.5, 2.75]),
        (["12:00 AM", "6:00 am", "12:00 PM", "6:00:00 PM"], [0, 0.25, 0.5, 0.75]),
        (["1970年1月2日", "1970年2月1日", "1970-01-03"], [1, 31, 2]),
    ],
)
def test_measurements_are_numbers_however_they_are_dressed(read, cells, values):
    assert column(read, cells).features["v"] == values


def test_codes_with_a_letter_in_front_are_no_measurements(read):
    assert column(read, ["P1", "P2", "P3"] * 4).types["v"] == "category"


def test_a_column_with_both_decimal_marks_is_not_read_in_silence(read):
    found = column(read, ["1,5", "2.125", "1,25", "3.25", "0,5", "7,5"], decimal=",")
    assert "'3.25' in line 5" in found.warnings


@pytest.mark.parametrize("last", ["1,234", "1.234"])
def test_one_doubtful_number_far_down_a_file_with_semicolons_is_named(read, last):
    found = read("v;label / " + "7;a / 8;b / " * 2000 + f"{last};a")
    assert found.features["v"][-1] == 1.234
    assert f"like {last} was taken to set off a fraction" in found.warnings


def test_an_empty_list_is_a_missing_vector_and_a_range_is_none(read):
    assert column(read, ["[]", "[0.5, 1]", "[2.5, 3]"]).features["v[1]"] == [None, 1, 3]
    assert column(read, ["(0, 5]", "(5, 10]"] * 6).types["v"] == "category"


def test_numbers_that_become_categories_are_named(read):
    assert "also '<1' in line 2" in column(read, ["<1", "2", "3"] * 4).warnings


def test_dates_that_contradict_the_hint_are_refused(read):
    with pytest.raises(InvalidInput, match=r"day_first: .*'02/13/2024' in line 3"):
        column(read, ["01/02/2024", "02/13/2024"], day_first=True)


def test_short_years_that_may_come_first_are_named(read):
    assert "year last" in column(read, ["24/01/15", "24/02/03", "23/12/31"]).warnings


@pytest.mark.parametrize(
    "form",
    [
        "{%s,-2,3e-1}",
        "%s|-2.0|0.3",
        "[[%s, -2, 0.3]]",
        "c(%s, -2, 0.3)",
        "array([%s, -2. ,\n  0.3], dtype=float32)",
        "tensor([%s, -2.0, 0.3], device='cuda:0')",
        "[np.float64(%s), np.float64(-2.0), np.float64(0.3)]",
    ],
)
def test_embeddings_are_read_as_programs_print_them(read, form):
    found = column(read, [form % 0.5, form % 1.5]).features
    assert [found[f"v[{at}]"] for at in range(3)] == [[0.5, 1.5], [-2, -2], [0.3, 0.3]]


def test_an_embedding_that_numpy_abridged_is_refused(read):
    with pytest.raises(InvalidInput, match="line 2, which was cut short"):
        column(read, [str(np.arange(2000) / 2)] * 2)


@pytest.mark.parametrize("spell", [str.lower, str.capitalize, " ".join])
def test_sequences_are_read_in_either_case_or_spaced(read, spell):
    found = column(read, [spell("MKVLAWGHHERT"), spell("MKVLAWGHHE-T")]).features
    assert (found["v[10]=R"], found["v[10]=-"]) == ([1, 0], [0, 1])


def test_sequences_of_differing_length_are_left_out_for_that(read):
    found = column(read, ["MKVLAWGHHE", "MKVLAWGHHA", "MKVLAWGHH"], "sequence")
    assert "differ in length, such as 'MKVLAWGHH' in line 4" in found.warnings


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["not spam", "not spam", "Not_Spam", "not  spam", "spam"], {"not spam": 4, "spam": 1}),
        (["ok", "ok", "OK", "iPad", "iPad", "ipad\u200b"], {"iPad": 3, "ok": 3}),
        (["yes", "yes", "Y", "true", "no", "no", "0"], {"no": 3, "yes": 4}),
        (["TRUE", "FALSE", "NA"], {"FALSE": 1, "TRUE": 1}),
        (["yes", "no", "N/A"], {"N/A": 1, "no": 1, "yes": 1}),
        (["AA", "Aa", "aa"], {"AA": 1, "Aa": 1, "aa": 1}),
    ],
)
def test_spellings_of_one_class_are_joined(read, labels, classes):
    rows = "".join(f" / {at}.5,{label}" for at, label in enumerate(labels))
    assert read(f"x,label{rows}").description.classes == classes


def test_a_class_that_may_mean_no_label_is_named(read):
    assert "Give `missing=NA`" in read("x,label / 1,cat / 2,NA / 3,dog").warnings


def test_rows_that_sit_in_one_cell_each_are_named(read):
    content = "".join(f'"{line}"\n' for line in CLEAN.splitlines())
    assert "a whole row in each cell" in read(content).warnings


def tarred():
    buffer, member = io.BytesIO(), tarfile.TarInfo("data.csv")
    member.size = len(CLEAN)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(CLEAN.encode()))
    return buffer.getvalue()


REFUSED = {
    "web page": FRAME.to_html(),
    "SQL": "-- dump\nCREATE TABLE t (a real);\nINSERT INTO t VALUES (1);\n",
    "FASTA": ">one\nACGTACGTACGT\n>two\nACGTACGTACGA\n",
    "tar archive": tarred(),
    "lists of objects": '{"x": 1, "label": [{"name": "cat"}]}\n{"x": 2, "label": []}',
    "line 3 is not utf-8": "x,label\n1,a\n2,はい\n3,いいえ、\n".encode("shift_jis"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_table_is_refused_by_name(read, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(REFUSED[cause])
