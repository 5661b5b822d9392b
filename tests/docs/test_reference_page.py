from docs.generate_reference import PATH, page


def test_the_page_is_current():
    stored = PATH.read_text(encoding="utf-8")
    assert stored == page(), "run `python -m docs.generate_reference`"
