import rispy
from playwright.sync_api import expect

from tests.pages.steps import choose_file, drawn, follow, press, rows_of, run
from tests.pages.test_labelling import shown_query
from tests.support.reviews import as_csv, as_ris, records

ROWS = 50


def downloaded_titles(page, name):
    with page.expect_download() as download:
        follow(page, name)
    return [record["title"] for record in rispy.loads(download.value.path().read_text("utf-8"))]


def test_from_a_ris_file_to_the_finds_and_the_unread_records(page):
    titles, _, labels = zip(*records(ROWS), strict=True)
    page.goto("/datasets/new")
    choose_file(page, "search.ris", as_ris(ROWS, copied=[3, 4]).encode())
    follow(page, "Label it")
    page.get_by_label("Class to find").fill("relevant")
    page.get_by_label("What are those rows about?").fill("Zinc lozenges or placebo for colds")
    page.get_by_label("Learner", exact=True).select_option("auto")
    page.get_by_label("Encoder").fill("none")
    press(page, "Start labelling")
    expect(page.locator("#overview")).to_contain_text("2 duplicates set aside")

    query, read = shown_query(page), []
    while sum(labels[row] == "yes" for row in read) < 2:
        read.append(int(query[4:]))
        page.locator("#subject").focus()
        page.keyboard.press("1" if labels[read[-1]] == "yes" else "2")
        query = shown_query(page, other_than=query)
    found = [titles[row] for row in read if labels[row] == "yes"]
    expect(page.locator("#overview")).to_contain_text(f"Found2Read{len(read)}")
    expect(page.locator("#overview")).to_contain_text("the target is 95%")
    expect(rows_of(page, "Found")).to_contain_text(found[::-1])

    page.get_by_text("Download", exact=True).click()
    assert downloaded_titles(page, "Found as RIS") == found
    unread = downloaded_titles(page, "Unread, likeliest first as RIS")
    assert sorted(unread) == sorted(titles[row] for row in range(ROWS) if row not in read)
    follow(page, "Progress")
    expect(page.locator("#curve-note")).to_contain_text("recall curve")
    lines = {one["label"]: one["data"] for one in drawn(page, "chart")}
    assert lines["found"][-1] == {"x": len(read), "y": 2}


def test_a_search_from_the_form_to_its_verdict(page, served):
    dataset = served.upload("review.csv", as_csv(), text="title,abstract").json()["id"]
    page.goto(f"/experiments/new?dataset={dataset}")
    page.get_by_label("Find", exact=True).fill("yes")
    expect(page.get_by_label("Budget")).to_have_attribute("placeholder", "the whole pool")
    page.get_by_label("Repeats", exact=True).fill("2")
    expect(page.locator("#estimate")).to_contain_text("Trials4")
    run(page)
    expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
    expect(page.locator(".headline")).to_contain_text("recommended reaches 95% recall after")
    expect(page.get_by_role("region", name="Ranking")).to_contain_text("WSS@95")
    lines = {one.get("label"): one["data"] for one in drawn(page, "curves")}
    assert [lines["recommended"][at]["y"] for at in (0, -1)] == [0.05, 1]
