import dataclasses
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from askwell.datasets import archive
from askwell.datasets.description import describe
from askwell.datasets.sources.bundled import Iris
from askwell.errors import InvalidInput
from askwell.ingest import in_memory
from askwell.numerics.arrays import dense

EVERYTHING = (
    "text,x,colour,secs,who,part,y,z,guess / one two,1,red,2,al,train,a,p,a / "
    "one two,1,red,1,bo,test,b,p, / três,,blue,3,al,train,a,q,b"
)


@pytest.fixture
def stored(read, tmp_path):
    found = read(EVERYTHING, label="y,z", cost="secs", group="who", suggestion="guess")
    dataset = dataclasses.replace(found.dataset, origin={"name": "made", "seed": 3})
    archive.save(dataset, found.table, tmp_path / "stored")
    return dataset, found.table, tmp_path / "stored"


def test_every_field_comes_back_from_the_archive(stored):
    dataset, table, folder = stored
    loaded = archive.load(folder)
    for field in dataclasses.fields(dataset):
        if field.name in ("encoding", "texts"):  # They are attached for one arm, and never saved.
            continue
        before, after = getattr(dataset, field.name), getattr(loaded, field.name)
        assert before is not None, field.name
        if field.name not in ("blocks", "targets"):
            np.testing.assert_equal(after, before)
    for before, after in zip(dataset.blocks, loaded.blocks, strict=True):
        assert (after.kind, after.discovered) == (before.kind, before.discovered)
        assert list(after.names) == list(before.names)
        np.testing.assert_array_equal(dense(after.matrix), dense(before.matrix))
    np.testing.assert_equal(
        *([dataclasses.astuple(t) for t in d.targets] for d in (dataset, loaded))
    )
    assert not loaded.blocks[0].matrix.data.flags.writeable
    assert archive.load_table(folder).equals(table)
    assert all(path.is_file() for path in folder.iterdir())


def test_loading_needs_none_of_the_readers(stored):
    script = (
        "import sys, pathlib; from askwell.datasets import archive, description;"
        "from askwell.ingest import hints;"
        "archive.load(pathlib.Path(sys.argv[1]));"
        "assert not {'pandas', 'duckdb', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, stored[2]], check=True)


def test_built_in_data_is_described():
    description = describe(Iris().load())
    assert description.classes == {"setosa": 50, "versicolor": 50, "virginica": 50}
    assert [column.type for column in description.columns] == ["number"] * 4 + ["label"]
    assert (description.duplicate_rows, description.conflicting_rows) == (1, 0)


@pytest.fixture
def through_file(read, tmp_path):
    def through_file(data):
        path, hints = in_memory.write(data, tmp_path)
        content = path.read_bytes()
        assert in_memory.write(data, tmp_path)[0].read_bytes() == content
        return read(path, path.name, **hints)

    return through_file


X = np.array([[0.1, 0], [0, -2], [1 / 3, 0]])


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, sparse.csc_matrix, sparse.coo_array],
)
def test_features_from_python_arrive_exactly(through_file, form):
    found = through_file((form(X), ["b", None, "a"]))
    (block,) = found.dataset.blocks
    np.testing.assert_array_equal(dense(block.matrix), X)
    assert sparse.issparse(block.matrix) == sparse.issparse(form(X))
    assert found.labels == ["b", None, "a"]


def test_labels_from_python_may_be_real_several_or_absent(through_file):
    assert through_file((X, [1 / 3, np.nan, 2.5])).labels == [1 / 3, None, 2.5]
    assert through_file((X, np.eye(3, 2, dtype=int))).description.task == "multilabel"
    assert through_file(X).description.task is None
    assert through_file((["good day", "bad day", "day"], [1, 0, 1])).features["day"] == [1, 1, 1]


def test_a_data_frame_is_read_like_a_file(through_file):
    frame = pd.DataFrame(
        {"mixed": [1, "2.5", None], "zone": pd.Categorical([7, 8, 7]), "label": list("aba")},
        index=[9, 5, 7],
    )
    found = through_file(frame)
    assert found.features == {"mixed": [1, 2.5, None], "zone=7": [1, 0, 1], "zone=8": [0, 1, 0]}
    assert found.labels == list("aba")


def test_labels_must_match_the_rows(tmp_path):
    with pytest.raises(InvalidInput, match="X has 3 rows but y has 2"):
        in_memory.write((X, [0, 1]), tmp_path)


PETS = pd.DataFrame({"a": [1.5, 2.5, 4], "label": list("aba")})


@pytest.mark.parametrize(
    "table",
    [PETS.set_index("label"), PETS.to_dict("records"), PETS.to_records(False), pa.table(PETS)],
    ids=["index", "records", "structured", "arrow"],
)
def test_any_table_keeps_its_names(through_file, table):
    found = through_file(table)
    assert (found.features, found.labels) == ({"a": [1.5, 2.5, 4]}, list("aba"))


def test_lists_of_tags_are_tags(through_file):
    found = through_file((X, [["p", "q"], ["q"], []]))
    assert found.description.classes == {"p": 1, "q": 2}


def test_masked_cells_are_missing(through_file):
    assert through_file((np.ma.masked_less(X, 0), [0, 1, 0])).description.missing_cells == 1


def test_embeddings_may_be_matrices_of_one_row(through_file):
    found = through_file(PETS.assign(e=[row[None] for row in X]))
    assert found.features["e[1]"] == [0, -2, 0]


def test_labels_in_another_order_than_the_rows_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match="different orders"):
        in_memory.write((PETS[["a"]], PETS.label[::-1]), tmp_path)
