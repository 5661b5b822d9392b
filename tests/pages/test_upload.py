"""Uploading a file and correcting how it was read."""

import os

import pytest
from playwright.sync_api import expect

from askwell.usecases import uploads
from tests.pages.steps import choose_file, follow, press, rows_of, trees


def stored(api):
    return [one for one in api.fetch("/datasets")["items"] if not one["built_in"]]


def types_of(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


def read_again(page, outcome="Saved"):
    press(page, "Read it again")
    expect(page.locator("#state")).to_contain_text(outcome)


@pytest.fixture
def page(url, open_page):
    """The upload page, once it has stored trees.csv."""
    page = open_page(url, refusals=[409, 422])
    page.goto("/datasets/new")
    choose_file(page, "trees.csv", trees())
    expect(page.locator("#state")).to_contain_text("Saved")
    return page


def test_the_types_on_show_are_those_that_were_stored(api, page):
    page.get_by_label("Read class as").select_option("category")
    read_again(page, "Saved, with no labels")
    (dataset,) = stored(api)
    assert (dataset["task"], types_of(dataset)["class"]) == (None, "category")

    for name in ("soil", "plot"):
        page.get_by_label(f"Read {name} as").select_option("label")
    expect(page.get_by_label("Read soil as")).to_have_value("automatic")
    read_again(page)
    page.get_by_label("Read class as").select_option("label")
    read_again(page)
    (dataset,) = stored(api)
    assert [name for name, kind in types_of(dataset).items() if kind == "label"] == ["class"]
    for name, kind in types_of(dataset).items():
        expect(page.get_by_label(f"Read {name} as")).to_have_value(kind)

    page.get_by_label("Read soil as").select_option("extra label")
    read_again(page)
    assert [one["hints"]["label"] for one in stored(api)] == [["soil", "class"]]


def test_a_menu_takes_a_column_out_of_a_range(api, page):
    page.get_by_text("Column types by name").click()
    page.get_by_label("Ignore", exact=True).fill("0:2")
    read_again(page)
    page.get_by_label("Read width as").select_option("number")
    read_again(page)
    assert [one["hints"] for one in stored(api)] == [{"ignore": ["height"], "number": ["width"]}]


def test_a_wrong_type_in_a_large_file_keeps_the_good_reading(api, page, monkeypatch):
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", 0)
    good = stored(api)
    page.get_by_label("Read soil as").select_option("cost")
    read_again(page, "A worker is reading")
    api.work()
    expect(page.locator("#state")).to_contain_text("The earlier reading is kept")
    assert stored(api) == good
    press(page, "Undo changes")
    expect(page.get_by_label("Read soil as")).to_have_value("category")

    page.get_by_label("Read soil as").select_option("ignored")
    read_again(page, "A worker is reading")
    api.work()
    expect(page.locator("#state")).to_contain_text("Saved")
    assert [types_of(one)["soil"] for one in stored(api)] == ["ignored"]


def test_a_correction_spares_another_upload_of_the_file_and_can_be_told_from_it(api, page):
    theirs = api.upload("trees.csv", trees()).json()
    page.get_by_label("Read soil as").select_option("label")
    read_again(page)
    assert api.fetch(f"/datasets/{theirs['id']}") == theirs
    follow(page, "Use in an experiment")
    options = page.get_by_label("data set", exact=True).locator("option")
    expect(options).to_contain_text(["trees.csv (predicts soil)", "trees.csv (predicts class)"])


def toss_up():
    lines = [f"{row % 7}.5,{'ab'[row % 2]},{('no', 'yes')[row % 3 == 0]}" for row in range(60)]
    return "\n".join(["size,label,target", *lines]).encode()


def test_the_page_asks_which_column_is_the_label(api, page):
    choose_file(page, "either.csv", toss_up())
    expect(page.locator("#state")).to_contain_text("the label is a guess")
    press(page, "label")
    expect(page.locator("#state")).to_contain_text("Saved. Check")
    expect(page.get_by_text("Which column is the label?")).to_have_count(0)
    assert [(one["name"], one["hints"]) for one in stored(api)] == [
        ("either.csv", {"label": ["label"]}),
        ("trees.csv", {}),
    ]


def test_on_the_way_to_a_campaign_the_last_column_is_no_label(url, open_page):
    page = open_page(url)
    page.goto("/campaigns/new")
    follow(page, "Upload a file")
    choose_file(page, "trees.csv", trees().replace(b"class", b"district"))
    expect(page.locator("#state")).to_contain_text("Saved, with no labels")
    follow(page, "Label it")
    expect(page.get_by_label("Data set", exact=True)).to_have_text("trees.csv (60 rows to label)")


def test_options_do_not_carry_over_to_the_next_file(api, page):
    page.get_by_text("Name and reading options").click()
    page.get_by_label("Name", exact=True).fill("forest")
    page.get_by_label("Missing", exact=True).fill("-999")
    page.get_by_label("Read plot as").select_option("category")
    read_again(page)
    page.get_by_label("Sheet", exact=True).fill("2024")
    choose_file(page, "more.csv", trees(90))
    expect(page.locator(".facts")).to_contain_text("Rows90")
    assert [(one["name"], one["hints"]) for one in stored(api)] == [
        ("more.csv", {}),
        ("forest", {"category": ["plot"], "missing": ["-999"]}),
    ]


def test_a_file_mended_on_disk_is_chosen_again(api, url, open_page, tmp_path):
    path = tmp_path / "trees.csv"
    path.write_bytes(trees().replace(b"class", b"klass"))
    os.utime(path, (10**9, 10**9))
    page = open_page(url, refusals=[422])
    page.goto("/datasets/new")
    page.get_by_text("Name and reading options").click()
    page.get_by_label("Label", exact=True).fill("class")
    page.get_by_label("File", exact=True).set_input_files(path)
    expect(page.locator("#state")).to_contain_text("could not be read")
    path.write_bytes(trees())
    read_again(page, "trees.csv has changed on disk")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose it again")
    chooser.value.set_files(path)
    expect(page.locator("#state")).to_contain_text("Saved")
    assert [one["hints"] for one in stored(api)] == [{"label": ["class"]}]


def test_a_data_set_s_own_page_corrects_its_reading(api, url, open_page):
    content = trees().replace(b",", b"\t")
    first = api.upload("trees.txt", content, delimiter="tab", ignore="height").json()
    page = open_page(url)
    page.goto(f"/datasets/{first['id']}")
    page.get_by_label("Read plot as").select_option("category")
    press(page, "Read it again")
    expect(page.get_by_role("heading", level=1)).to_have_text("trees.txt (reading 2)")
    second, kept = stored(api)
    assert kept == first
    assert second["hints"] == first["hints"] | {"category": ["plot"]}
    follow(page, "Data sets")
    expect(rows_of(page, "Uploads").filter(has_text="category: plot")).to_contain_text("reading 2")
