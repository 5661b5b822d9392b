import bz2
import gzip
import io
import json
import lzma
import tempfile
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from scipy import sparse

from askwell.errors import AskwellError, InvalidInput, TooLarge
from askwell.ingest.readers.unpacking import unpacked_size

FRAME = pd.DataFrame({"a": [1.234, None, -3], "b": ["x", "z", "x"], "label": [1, 0, 1]})
CSV = FRAME.to_csv(index=False).encode()
ARFF = (
    "% note / @RELATION my data / @attribute a\tREAL / @attribute 'b' {x, z} / "
    "@attribute label{0,1} / @data / 1.234,x,1 / % note /  / ?, 'z', 0 / -3,x,1"
)


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.csv", CSV)


def npz(**arrays):
    return saved(lambda buffer: np.savez_compressed(buffer, **arrays))


SHEET = [["a", "b", "label"], [1.234, "x", 1], ["#N/A", "z", 0], [-3, "x", 1]]
FILES = {
    "data.csv": CSV,
    "data.csv.gz": gzip.compress(CSV),
    "data.bz2": bz2.compress(CSV),
    "data.xz": lzma.compress(CSV),
    "data.zip": saved(zipped),
    "data.xlsx": workbook(data=SHEET),
    "offset.xlsx": workbook(
        notes=[["Read me"]], data=[["Title"], [], *[[None, *r] for r in SHEET]]
    ),
    "data.parquet": saved(FRAME.to_parquet),
    "data.parquet.gz": gzip.compress(saved(FRAME.to_parquet)),
    "data.jsonl": FRAME.to_json(orient="records", lines=True).encode("utf-8-sig"),
    "array.json": FRAME.to_json(orient="records", indent=2),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "index.json": FRAME.to_json(orient="index"),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "wrapped.json": json.dumps({"version": 1, "data": FRAME.to_dict("records")}),
    "data.arff": ARFF,
    "sparse.arff": ARFF.partition("@data")[0] + "@data / {0 1.234,2 1} / {0 ?,1 z} / {0 -3,2 1}",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("is_named", [True, False])
def test_every_format_gives_the_same_data(read, name, is_named):
    found = read(FILES[name], name if is_named else "upload")
    assert found.features == {"a": [1.234, None, -3], "b=x": [1, 0, 1], "b=z": [0, 1, 0]}
    assert found.labels == ["1", "0", "1"]
    assert found.types == {"a": "number", "b": "category", "label": "label"}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.integers(0, 40), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_but_never_a_crash(read, name, share, cut, patch):
    content = FILES[name]
    content = content if isinstance(content, bytes) else content.replace(" / ", "\n").encode()
    at = int(share * len(content))
    try:
        assert read(content[:at] + patch + content[at + cut :], name).description.rows > 0
    except AskwellError as refusal:
        assert str(refusal)


def test_a_sheet_is_chosen_by_name_or_position(read):
    content = workbook(big=SHEET, small=[["c", "y"], [datetime(1970, 1, 2, 12), True]])
    assert "Give `sheet` for another: 'small'" in read(content).warnings
    for sheet in ("small", "1"):
        found = read(content, sheet=sheet)
        assert (found.features, found.labels) == ({"c": [1.5]}, ["TRUE"])
    with pytest.raises(InvalidInput, match=r"sheet: .*did you mean 'small'"):
        read(content, sheet="smal")


def test_a_workbooks_numbers_stay_what_they_are_beside_decimal_commas(read):
    rows = [["a", "b", "y"], [1.234, "1,5", "x"], ["2,5", "1.000,5", "z"]]
    assert read(workbook(data=rows)).features == {"a": [1.234, 2.5], "b": [1.5, 1000.5]}


def test_a_workbooks_messages_give_its_own_row_numbers(read):
    rows = [[], [], [None, "a", "b", "y"], [None, 1, 2, "x"], [None, 0, 3, "z"]]
    with pytest.raises(InvalidInput, match="'0' in sheet row 5"):
        read(workbook(data=rows), cost="a")


def test_a_cell_merged_over_rows_belongs_to_each(read):
    book = openpyxl.Workbook()
    for row in [[], [None, "a", "y"], [None, 1, "x"], [None, 2], [None, 3, "z"], [None, 4]]:
        book.active.append(row)
    book.active.merge_cells("C3:C4")
    assert read(saved(book.save)).labels == ["x", "x", "z", None]


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    with pytest.raises(TooLarge):
        read(saved(book.save))


def test_json_may_nest_mix_types_and_lack_keys(read):
    found = read(
        '{"m": {"n": 1}, "e": [0.5, 1], "label": ["a", "b, c"]} / '
        '{"label": [], "e": [2, 3], "m": {"n": "2.5"}} / {"e": null, "label": ["a"]}'
    )
    assert found.features == {"m.n": [1, 2.5, None], "e[0]": [0.5, 2, None], "e[1]": [1, 3, None]}
    assert found.description.classes == {"a": 2, "b, c": 1}


def test_json_rows_may_be_arrays_under_a_header(read):
    assert read('[["a", "y"], [1, "x"], [null, "z"], [2, "x"]]', "a.json").features == {
        "a": [1, None, 2]
    }


def test_broken_json_is_refused_with_its_line(read):
    with pytest.raises(InvalidInput, match="line 3, character 7"):
        read('{"a": 1} /  / {"a": } / {"a": 2}', "data.jsonl")
    with pytest.raises(InvalidInput, match="line 2"):
        read('[{"a": 1}, / {"a": 2}', "data.json")


def test_parquet_keeps_its_types(read):
    columns = {
        "when": [date(1970, 1, 3), None],
        "e": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "zone": pa.array([7, 8]).dictionary_encode(),
        "raw": [b"\xff", b"\xfe"],
        "label": [True, False],
    }
    found = read(saved(lambda buffer: parquet.write_table(pa.table(columns), buffer)))
    assert (found.features["when"], found.features["e[1]"]) == ([2, None], [2, 4])
    assert (found.types["raw"], found.labels) == ("ignored", ["true", "false"])


def test_an_omitted_nominal_in_sparse_arff_is_its_first_value(read):
    header = "@relation r / @attribute w numeric / @attribute y {ham,spam} / @data"
    found = read(f"{header} / {{0 2.5}} / {{0 1,1 spam}}")
    assert (found.features, found.labels) == ({"w": [2.5, 1]}, ["ham", "spam"])
    assert sparse.issparse(found.dataset.blocks[0].matrix)


def test_arff_dates_and_counted_labels(read):
    found = read(
        "@relation 'songs: -C 2' / @attribute p {0,1} / @attribute q {0,1} / "
        '@attribute d date "yyyy-MM-dd HH:mm" / @data / 0,1,"1970-01-02 06:00" / 1,0,?'
    )
    assert (found.label_names, found.features) == (["p", "q"], {"d": [1.25, None]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("@relation r / @attribute bag relational / @data", "line 2: .*'bag' is relational"),
        (ARFF + " / 1,x", "line 12 does not hold 3 values"),
        ("@relation r / 1,2", "needs @relation, @attribute and @data"),
    ],
)
def test_faulty_arff_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content, "data.arff")


def test_svmlight_keeps_labels_queries_and_sparsity(read):
    found = read("# note / +1 qid:7 1:2 9:1 # note / -1 qid:3 4:5 / +1 qid:7", "upload")
    (block,) = found.dataset.blocks
    assert block.kind == "words"
    assert block.matrix.toarray()[:, [0, 3, 8]].tolist() == [[2, 0, 1], [0, 5, 0], [0, 0, 0]]
    assert (found.labels, found.dataset.groups.tolist()) == (["+1", "-1", "+1"], [1, 0, 1])
    assert found.table is None


def test_a_filled_svmlight_file_is_a_dense_table(read):
    (block,) = read("1 1:0.5 2:-1 / 2 1:3", "data.svm").dataset.blocks
    assert (block.kind, block.matrix.tolist()) == ("numbers", [[0.5, -1], [3, 0]])


def test_svmlight_with_several_labels_a_row(read):
    found = read("1,0 2:2.5 /  2:3.5 / 1 5:1", "data.svm")
    assert [target.values.tolist() for target in found.dataset.targets] == [[1, 0, 0], [1, 0, 1]]


def test_a_million_sparse_columns_are_described_briefly(read):
    found = read("1 1:1 1000000:2 / 0 5:1", "data.svm")
    assert found.description.features == 1_000_000
    assert len(found.description.model_dump_json()) < 1000


def test_faulty_svmlight_is_refused_with_its_line(read):
    with pytest.raises(InvalidInput, match="line 3"):
        read("1 1:1 /  / 0 2:x / 1 1:1", "data.svm")


@pytest.mark.parametrize("index", ["99999999999999999999", "2000000000"])
def test_a_huge_svmlight_index_is_refused_with_the_limit(read, index):
    with pytest.raises(TooLarge, match="20,000,000 columns"):
        read(f"1 {index}:1", "data.svm")


def test_npz_with_its_own_split_and_images(read):
    images = np.arange(12, dtype=np.uint8).reshape(3, 2, 2)
    found = read(npz(x_train=images[:2], y_train=[0, 1], x_test=images[2:], y_test=[1]))
    assert found.dataset.blocks[0].matrix.tolist() == images.reshape(3, 4).tolist()
    assert (found.labels, found.dataset.is_test.tolist()) == (["0", "1", "1"], [False, False, True])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.eye(2), "y": np.array([{}, {}])}, "pickled"),
        ({"X": np.eye(2), "y": [1, 2, 3]}, "2 rows, but y"),
        ({"p": np.eye(2), "q": np.eye(2)}, "name the features X"),
        (
            {"format": "csr", "shape": (1, 2), "data": [1], "indices": [9], "indptr": [0, 1]},
            "cannot be read",
        ),
    ],
)
def test_faulty_npz_is_refused_with_the_cause(read, arrays, message):
    with pytest.raises(InvalidInput, match=message):
        read(npz(**arrays))


@pytest.mark.parametrize(
    "name", ["data.csv", "data.xlsx", "data.parquet", "data.jsonl", "data.arff"]
)
def test_rows_and_columns_are_limited(read, name):
    assert read(FILES[name], name, {"max_rows": 3, "max_columns": 3}).description.rows == 3
    with pytest.raises(TooLarge, match=r"2 rows.*ASKWELL_MAX_ROWS"):
        read(FILES[name], name, {"max_rows": 2})
    with pytest.raises(TooLarge, match=r"2 columns.*ASKWELL_MAX_COLUMNS"):
        read(FILES[name], name, {"max_columns": 2})


@pytest.mark.parametrize(
    "content", [gzip.compress(b"1,2\n" * 10**6), npz(X=np.zeros((10**6, 1)))], ids=["gzip", "zip"]
)
def test_unpacked_size_is_limited_and_nothing_is_left(read, content, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with pytest.raises(TooLarge, match="100,000 bytes once unpacked"):
        read(content, limits={"max_unpacked_bytes": 100_000})
    read(gzip.compress(CSV))
    assert not list(scratch.iterdir())


def test_the_unpacked_size_is_counted_no_further_than_asked(tmp_path):
    (path := tmp_path / "packed").write_bytes(gzip.compress(bytes(10**7)))
    assert unpacked_size(path, at_most=10**8) == 10**7
    assert 1000 < unpacked_size(path, at_most=1000) < 10**7


def test_a_format_hint_must_fit_the_content(read):
    with pytest.raises(InvalidInput, match="format: the file's content is xlsx, not npz"):
        read(FILES["data.xlsx"], format="npz")


def test_a_cut_off_gzip_is_refused(read):
    with pytest.raises(InvalidInput, match="cannot be unpacked"):
        read(gzip.compress(CSV)[:-10])


def test_half_precision_embeddings_are_numbers(read, tmp_path):
    halves = pa.array(np.array([0.5, -2, 1.5, 0.25], np.float16))
    vectors = pa.FixedSizeListArray.from_arrays(halves, 2)
    pq.write_table(pa.table({"e": vectors, "x": halves[:2], "y": ["a", "b"]}), tmp_path / "halves")
    found = read(tmp_path / "halves", "halves.parquet")
    assert found.features == {"e[0]": [0.5, 1.5], "e[1]": [-2, 0.25], "x": [0.5, -2]}
