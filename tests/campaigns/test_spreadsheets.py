"""Text in exported tables stays text, and comes back as it was."""

from io import BytesIO

import openpyxl
import pyarrow as pa
import pytest

from askwell.ingest.hints import Hints
from askwell.ingest.readers.formats import read
from askwell.results.formats import encode
from askwell.settings import Settings

TEXTS = ["+ve", "-ve", "=1+1", "'+ve", "'plain", "-1", "'-1", "007", "http://example.org"]
TABLE = pa.table({"label": TEXTS, "size": [1.5] * len(TEXTS)})


def written(file_format):
    return b"".join(encode(TABLE.schema, [TABLE[:4], TABLE[4:]], file_format))


def test_a_workbook_has_text_cells_and_no_formula():
    header, *rows = openpyxl.load_workbook(BytesIO(written("xlsx"))).active.rows
    assert [cell.value for cell in header] == ["label", "size"]
    assert [(text.value, text.data_type) for text, _ in rows] == [(text, "s") for text in TEXTS]
    assert {size.value for _, size in rows} == {1.5}


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
def test_text_comes_back_as_it_was(file_format, tmp_path):
    (path := tmp_path / "table").write_bytes(written(file_format))
    table = read(path, f"table.{file_format}", Hints(), Settings(), tmp_path)
    assert table.column(0).to_pylist() == TEXTS
