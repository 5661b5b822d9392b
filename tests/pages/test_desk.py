import csv
import io
from pathlib import Path

from playwright.sync_api import expect

from tests.pages.steps import choose_file, press, rows_of, trees
from tests.pages.test_labelling import shown_query
from tests.support.campaigns import start

QUICK = {"learner": "parzen", "strategy": "random", "audit": 0, "watch": []}
UNLABELLED = b"\n".join(line.rpartition(b",")[0] for line in trees().splitlines())


def started(served, **spec):
    return f"/campaigns/{start(served, UNLABELLED, 'trees.csv', 'none', **QUICK | spec)}"


def answers(served, path):
    lines = served.fetch(f"{path}/export", table="labels", format="json")
    return {f"row-{line['row']}": line["label"] for line in lines}


def typed(page, keys):
    """Answer the query on show, and return its id."""
    query = shown_query(page)
    page.keyboard.type(keys)
    shown_query(page, other_than=query)
    return query


def test_a_key_gives_the_class_that_is_named_like_it(page, served):
    page.goto(path := started(served, classes=["0.0", "1.0", "S", "M", "U"]))
    shown_query(page)
    page.get_by_label("Answering as").fill("ada")
    page.keyboard.press("Enter")
    given = {
        typed(page, key): label
        for key, label in zip("10su.", ["1.0", "0.0", "S", "U", None], strict=True)
    }
    assert answers(served, path) == given
    expect(page.get_by_label("Answering as")).to_have_value("ada")
    assert served.fetch(f"{path}/desk", annotator="ada")["answered"] == 5


def test_a_decimal_comma_and_a_change_to_an_early_answer(page, served):
    path = started(served, learner="ridge")
    page.goto(f"{path}/desk")
    first, second = typed(page, "3,5\n"), typed(page, "7\n")
    assert answers(served, path) == {first: 3.5, second: 7}
    waiting = shown_query(page)
    page.get_by_text("My answers").first.click()
    press(page, f"Change Row {first[4:]}")
    page.get_by_label("Value").fill("4")
    page.keyboard.press("Enter")
    expect(page.locator("#subject")).to_have_attribute("data-query", waiting)
    assert answers(served, path) == {first: 4, second: 7}


def test_neither_a_slow_double_click_nor_a_lost_undo_acts_twice(open_page, served):
    page = open_page(served.url, refusals=[502])
    page.clock.install()
    page.goto(path := started(served, classes=["oak", "elm"]))
    first = typed(page, "1")
    second, box = shown_query(page), page.get_by_role("button", name="elm").first.bounding_box()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    third = shown_query(page, other_than=second)
    page.clock.run_for(500)
    page.mouse.click(box["x"] + 9, box["y"] + 9)
    page.clock.resume()

    page.route("**/undo", lambda route: (route.fetch(), route.fulfill(status=502)), times=1)
    page.keyboard.press("u")
    expect(page.locator("#subject")).to_have_attribute("data-query", second)
    page.keyboard.press("u")
    expect(page.locator("#last")).to_contain_text("taken back")
    assert answers(served, path) == {first: "oak"} and third != second


def test_two_browsers_with_one_name_keep_their_own_rows_while_they_show_them(open_page, served):
    path = started(served, classes=["oak", "elm"], expire_seconds=15)
    pages = [open_page(served.url) for _ in range(2)]
    for page in pages:
        page.add_init_script("localStorage['askwell-annotator'] = 'ada'")
        page.goto(f"{path}/desk")
    shown = [shown_query(page) for page in pages]
    pages[0].reload()
    shown_query(pages[0])
    with pages[0].expect_response("**/ask") as renewal:
        pass
    assert [query["id"] for query in renewal.value.json()["queries"]] == shown[:1]
    assert [typed(page, key) for page, key in zip(pages, "12", strict=True)] == shown
    assert answers(served, path) == dict(zip(shown, ["oak", "elm"], strict=True))


def test_from_an_unlabelled_table_through_a_batch_to_renamed_classes(open_page, served):
    page = open_page(served.url, refusals=[422])
    dataset = served.upload("plots.csv", UNLABELLED).json()
    assert dataset["labelled_rows"] == dataset["rows"], "its last column is taken for the label"
    page.goto("/campaigns/new")
    page.get_by_label("Data set").select_option(dataset["id"])
    page.get_by_label("Classes").fill("oak\nelm\n+ve")
    page.get_by_label("Strategy", exact=True).select_option("random")
    press(page, "Start labelling")
    expect(page.locator("#subject")).to_contain_text("soil")

    press(page, "Take a batch")
    page.get_by_label("Rows", exact=True).fill("5")
    page.get_by_label("Format").select_option("csv")
    with page.expect_download() as download:
        press(page, "Take and download")
    lines = list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig"))))
    press(page, "Import answers")
    for label, expected in (("ash", "line 2: there is no class 'ash'"), ("+VE", "1 new answer")):
        choose_file(page, "back.csv", f"row;label\n{lines[0]['row']};{label}".encode())
        press(page, "Import")
        expect(page.locator("body")).to_contain_text(expected)
    expect(rows_of(page, "Batches taken")).to_contain_text("1 of 5")

    page.get_by_text("Classes and skipped rows").click()
    press(page, "Rename +ve")
    page.get_by_label("New name").fill("ash")
    page.keyboard.press("Enter")
    expect(page.locator("#answers")).to_contain_text("ash")
    path = page.url.removeprefix(served.url)
    assert answers(served, path) == {f"row-{lines[0]['row']}": "ash"}

    page.goto("/campaigns/new")
    page.get_by_label("Each answer is").select_option("A number")
    press(page, "Start labelling")
    expect(page.get_by_label("Value")).to_be_visible()
