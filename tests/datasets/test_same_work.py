import pyarrow as pa
import pytest

from askwell.datasets.same_work import work_codes

TITLE = "Zinc lozenges for the common cold: a trial"
ABSTRACT = "We gave zinc to ninety adults and counted their days of illness"


def codes(*records):
    names = ("Title", "Abstract Note", "DOI", "Publication Year")
    rows = [dict(zip(names, (*one, None, None, None), strict=False)) for one in records]
    return work_codes(pa.Table.from_pylist(rows)).tolist()


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ((TITLE, ABSTRACT), ("[ZÍNC LOZENGES for the common cold - a trial].", None), True),
        ((TITLE, ABSTRACT), (TITLE, ABSTRACT + ". Copyright 2004"), True),
        (("Zinc", None, "10.1000/A"), ("Zinc: a trial", None, "https://doi.org/10.1000/a"), True),
        ((TITLE, None, None, 2004), (TITLE, None, None, 2005), True),
        (("Zinc", ABSTRACT), ("Zinc", ABSTRACT), True),
        ((TITLE, ABSTRACT, "10.1000/a"), (TITLE, ABSTRACT, "10.1000/b"), False),
        (("Poster on zinc", None, "10.1000/a"), ("Poster on iron", None, "10.1000/a"), False),
        ((TITLE, None, None, 2004), (TITLE, None, None, 2011), False),
        ((TITLE, ABSTRACT), (TITLE, "A letter that disputes it"), False),
        (("Editorial",), ("Editorial",), False),
        ((None,), (None,), False),
    ],
)
def test_two_records_are_one_work_only_where_nothing_speaks_against_it(one, other, is_same):
    assert codes(one, other) == [0, 0 if is_same else 1]


def test_a_record_without_a_doi_does_not_join_two_works():
    assert codes((TITLE,), (TITLE, None, "10.1000/a"), (TITLE, None, "10.1000/b")) == [0, 0, 2]


def test_a_table_without_titles_has_no_works():
    assert work_codes(pa.table({"text": ["a", "a"]})) is None
