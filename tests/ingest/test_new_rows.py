"""A later row gets the features that it had in the upload, whatever rows are beside it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from askwell.errors import InvalidInput
from askwell.ingest.appending import with_rows
from askwell.ingest.hints import Hints
from askwell.ingest.in_memory import as_table
from askwell.ingest.new_rows import read_rows, read_table, recovered_schema
from askwell.ingest.pipeline import ingest
from askwell.models.pipeline import Vocabulary
from askwell.numerics.arrays import dense
from askwell.settings import Settings

SETTINGS = Settings()
COLUMNS = {
    "seen": ["25/12/2024", "01/02/2024", "03/03/2023", "", "07/11/2021", "never"],
    "at": ["08:30", "11:15 pm", "", "23:59", "00:10", "12:00"],
    "amount": ["1.234", "12,5", "1.000,25", "-999", "7", "2.5"],
    "mass": ["3 kg", "4,5 kg", "12 kg", "", "8 kg", "1 kg"],
    "market": ["EU", "NA", "APAC", "EU", "EU", "NA"],
    "colour": ["dark red", "dark red", "Dark_Red", "n/a", "blue", "blue"],
    "code": ["007", "7.5", "12", "007", "12", "12"],
    "dna": ["ACGTACGT", "ACGAACGT", "", "TCGTACGT", "ACGTACGA", "ACGTACGT"],
    "place": ["[1, 2.5]", "[0, 1]", "", "[3, 4]", "[5, 6]", "[7, 8]"],
    "text": ["Café au lait", "", "東京 is far", "+1 for this", "au revoir", "far far away"],
    "label": ["yes", "no", "yes", "no", "", ""],
}
TYPES = {
    "category": "code",
    "sequence": "dna",
    "vector": "place",
    "text": "text",
    "date": "seen,at",
}
HINTS = {**TYPES, "number": "amount,mass", "missing": "-999"}
HINTS |= {"label": "label", "decimal": ","}


def uploaded(folder, content, name="rows.csv", **hints):
    (folder / name).write_text(content, encoding="utf-8")
    return ingest(folder / name, name, Hints(**hints), SETTINGS)


def features(table, dataset, schema=None):
    blocks = read_rows(table, schema or dataset.schema, SETTINGS).blocks
    return np.hstack(
        [
            dense(Vocabulary.of(old.names).align(new) if old.discovered else new.matrix)
            for old, new in zip(dataset.blocks, blocks, strict=True)
        ]
    )


def stored(dataset):
    return np.hstack([dense(block.matrix) for block in dataset.blocks])


def of_rows(rows, dataset, schema=None):
    schema = schema or dataset.schema
    return features(as_table(rows, schema, SETTINGS, opens_files=False), dataset, schema)


def table_of(folder, content, dataset, name="new.csv"):
    (folder / name).write_text(content, encoding="utf-8")
    return read_table(folder / name, name, dataset.schema, Hints(), SETTINGS, folder)


@pytest.fixture
def upload(tmp_path):
    return uploaded(tmp_path, pd.DataFrame(COLUMNS).to_csv(sep=";", index=False), **HINTS)


@pytest.mark.parametrize("row", range(6))
def test_one_row_alone_gets_its_features(upload, row, tmp_path):
    dataset, alone = upload.dataset, pd.DataFrame(COLUMNS).iloc[[row], ::-1]
    expected = stored(dataset)[[row]]
    np.testing.assert_array_equal(of_rows(alone.to_dict("records"), dataset), expected)
    table = table_of(tmp_path, alone.to_csv(index=False), dataset)
    np.testing.assert_array_equal(features(table, dataset), expected)


def test_the_decisions_are_the_hand_worked_ones(upload):
    cells = {name: values[1] for name, values in COLUMNS.items()}
    rows = read_rows(
        as_table([cells], upload.dataset.schema, SETTINGS, opens_files=False),
        upload.dataset.schema,
        SETTINGS,
    )
    first_of_february = (pd.Timestamp("2024-02-01") - pd.Timestamp(0)).days
    assert rows.blocks[1].matrix[0].tolist() == [first_of_february, 23.25 / 24, 12.5, 4.5]
    assert "market=NA" in rows.blocks[-1].names


def test_a_data_set_without_a_stored_schema_recovers_it(upload):
    dataset = replace(upload.dataset, schema=None)
    schema = recovered_schema(dataset, upload.table, upload.description, HINTS, SETTINGS)
    assert schema == upload.dataset.schema


def test_typed_cells_mean_what_their_text_did(upload):
    text = {name: values[0] for name, values in COLUMNS.items()}
    typed = text | {"seen": pd.Timestamp("2024-12-25"), "amount": 1234, "mass": 3.0, "code": 7}
    typed["place"] = np.array([1, 2.5])
    found = of_rows(pd.DataFrame([typed]), upload.dataset)
    np.testing.assert_array_equal(found, stored(upload.dataset)[:1])


@pytest.mark.parametrize(
    "changed, message",
    [
        ({"seen": "12/25/2024"}, "with the month first, unlike the upload"),
        ({"mass": "3 lb"}, "does not hold finite numbers"),
        ({"dna": "ACGT"}, "4 letters in row 0, but 8 in the upload"),
        ({"place": "[1, 2, 3]"}, "3 numbers in row 0, but 2 in the upload"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused(upload, changed, message):
    with pytest.raises(InvalidInput, match=message):
        of_rows([{name: values[0] for name, values in COLUMNS.items()} | changed], upload.dataset)


def test_appended_copies_get_the_features_of_their_originals(upload, tmp_path):
    content = pd.DataFrame(COLUMNS)[1:4].to_csv(index=False)
    table = table_of(tmp_path, content, upload.dataset)
    grown = with_rows(upload, upload.dataset.schema, table, SETTINGS).dataset
    np.testing.assert_array_equal(stored(grown), stored(upload.dataset)[[*range(6), 1, 2, 3]])


def test_a_file_without_names_is_taken_in_order(tmp_path):
    lines = ["ham\tsee you at the station", "spam\twin a prize now friend", "ham\tsee you at home"]
    dataset = uploaded(tmp_path, "\n".join(lines), "sms.tsv", label="0").dataset
    table = table_of(tmp_path, "win a prize now friend\nsee you at home\n", dataset, "new.txt")
    np.testing.assert_array_equal(features(table, dataset), stored(dataset)[1:])


def test_svmlight_columns_keep_their_numbers(tmp_path):
    dataset = uploaded(tmp_path, "1 0:1 7:2\n2 3:1\n1 5:2\n", "rows.svm").dataset
    table = table_of(tmp_path, "0 3:1 9:4\n", dataset, "new.svm")
    np.testing.assert_array_equal(features(table, dataset), stored(dataset)[1:2])
