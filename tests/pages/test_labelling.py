import csv
import io
import random
from pathlib import Path

from playwright.sync_api import expect

from tests.pages.steps import follow, press

KEYS = {"ham": "1", "spam": "2"}
WORDS = {
    "ham": "dinner tonight home late train mum sorry lunch sleep meeting tomorrow kitchen garden "
    "walk film tired coffee weekend school rain bus keys milk soon",
    "spam": "winner prize free claim urgent cash bonus voucher offer reward selected lottery "
    "credit loan deal exclusive jackpot discount unlock ringtone upgrade entry draw gift",
}


def messages(count):
    draw, lines = random.Random(0), ["message,kind"]
    for row in range(count):
        kind = list(WORDS)[row % 2]
        words = " ".join(draw.sample(WORDS[kind].split(), 3))
        lines.append(f"<i>note{row}</i> you have the {words} now,{kind}")
    return "\n".join(lines).encode()


def unlabelled(content, keep=0):
    """The same file with only its first `keep` labels, or with no label column at all."""
    header, *lines = content.decode().splitlines()
    if not keep:
        return "\n".join(line.rpartition(",")[0] for line in [header, *lines]).encode()
    blank = [line.rpartition(",")[0] + "," for line in lines[keep:]]
    return "\n".join([header, *lines[:keep], *blank]).encode()


def shown_query(page, other_than=""):
    subject = page.locator(
        f'#subject[data-query]:not([data-query=""], [data-query="{other_than}"])'
    )
    return subject.get_attribute("data-query")


def true_key(page, query):
    if query.startswith("row-"):
        return KEYS[list(KEYS)[int(query[4:]) % 2]]
    word = page.locator("#subject .word").inner_text()
    return next((KEYS[name] for name, words in WORDS.items() if word in words.split()), "n")


def downloaded(page, name):
    with page.expect_download() as download:
        follow(page, name)
    text = Path(download.value.path()).read_text("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_labelling_messages_and_words_from_a_cold_start(page):
    page.goto("/datasets/new")
    content = unlabelled(messages(count=120))
    page.set_input_files("#file", {"name": "inbox.csv", "mimeType": "text/csv", "buffer": content})
    follow(page, "Label it")
    page.get_by_label("Classes").fill("ham\nspam")
    page.get_by_label("Strategy", exact=True).select_option("dualist")
    press(page, "Start labelling")
    page.get_by_label("Answering as").fill("=first annotator")
    page.keyboard.press("Enter")

    first = shown_query(page)
    page.locator("#subject").focus()
    page.keyboard.press("2" if true_key(page, first) == "1" else "1")
    shown_query(page, other_than=first)
    page.keyboard.press("u")
    expect(page.locator("#subject")).to_have_attribute("data-query", first)

    query, pressed = first, {}
    for _ in range(20):
        key = pressed[query] = true_key(page, query)
        if query.startswith("row-"):
            expect(page.locator("#subject .document")).to_contain_text(f"<i>note{query[4:]}</i>")
        page.keyboard.press(key)
        query = shown_query(page, other_than=query)
    page.keyboard.press("s")
    expect(page.locator("#overview")).to_contain_text("1 skipped")
    expect(page.locator("#overview")).to_contain_text("95% interval")

    page.keyboard.press("+")
    page.get_by_label("Name").fill("<b>unsure</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="<b>unsure</b>")).to_be_visible()

    page.get_by_text("Download", exact=True).click()
    labels = [line for line in downloaded(page, "Labels as CSV") if line["skipped"] == "false"]
    assert len(labels) == len(pressed) == 20
    assert {line["annotator"] for line in labels} == {"'=first annotator"}
    rows = [line for line in labels if line["kind"] == "row"]
    words = [line for line in labels if line["kind"] == "feature" and line["label"]]
    assert rows and all(line["label"] == list(KEYS)[int(line["row"]) % 2] for line in rows)
    assert words and all(line["words"] in WORDS[line["label"]] for line in words)
    predictions = downloaded(page, "Predictions as CSV")
    right = sum(line["prediction"] == list(KEYS)[row % 2] for row, line in enumerate(predictions))
    assert len(predictions) == 120 and right > 90


def test_one_click_leads_from_the_leading_arm_to_labelling_the_rest(page, served):
    content = unlabelled(messages(count=90), keep=60)
    dataset = served.upload("half done.csv", content).json()["id"]
    arm = {"name": "entropy", "learner": {"name": "naive_bayes", "alpha": 0.5}}
    arm["judged_by"] = "logistic"
    experiment = served.finish(datasets=[dataset], strategies=[arm], repeats=2, budget=3)
    page.goto(f"/experiments/{experiment}")
    page.get_by_role("button", name="Label with the leader").dblclick()
    assert int(shown_query(page)[4:]) >= 60
    spec = served.fetch(f"/campaigns/{page.url.rpartition('/')[2]}")["spec"]
    assert (spec["strategy"]["name"], spec["learner"]["alpha"]) == ("entropy", 0.5)
    assert spec["final_learner"]["name"] == "logistic"
    follow(page, "Labelling")
    expect(page.get_by_role("link", name="half done.csv")).to_have_count(1)

    page.goto(f"/campaigns/new?experiment={experiment}&arm=entropy&dataset=iris")
    expect(page.get_by_label("Data set").locator(":checked")).to_have_text("Choose one…")
    page.get_by_label("Data set").select_option(dataset)
    expect(page.locator("#data")).to_contain_text("In the file: ham (30), spam (30)")


def test_a_campaign_on_other_rows_starts_from_the_pilots_labels(open_page, served):
    header, *lines = messages(count=70).decode().splitlines()
    pilot = served.upload("pilot.csv", "\n".join([header, *lines[:40]])).json()["id"]
    rest = unlabelled("\n".join([header, *lines[40:]]).encode())
    rest = served.upload("rest.csv", rest).json()["id"]
    experiment = served.finish(datasets=[pilot], strategies=["margin"], repeats=1, budget=2)
    page = open_page(served.url, viewport={"width": 390, "height": 600})
    page.goto(f"/experiments/{experiment}")
    ranking = page.get_by_role("region", name="Ranking")
    expect(ranking).to_be_visible()
    assert ranking.evaluate("table => table.scrollWidth <= table.clientWidth")
    press(page, "Label with the leader")
    page.get_by_label("Data set").select_option(rest)
    expect(page.get_by_label("Start from the 40 labelled rows of pilot.csv")).to_be_checked()
    press(page, "Start labelling")
    assert int(shown_query(page)[4:]) < 30
    expect(page.locator("#overview")).to_contain_text("Labelled40Left30")
    expect(page.get_by_role("button", name="spam", exact=True)).to_be_in_viewport(ratio=1)


def test_every_answer_has_a_key(page, served):
    def open_on(**spec):
        campaign = served.post("/campaigns", json={"strategy": "random", **spec}).json()
        page.goto(f"/campaigns/{campaign['id']}")
        return shown_query(page)

    def answer(query, keys, said):
        page.keyboard.type(keys)
        expect(page.locator("#last")).to_have_text(f"Row {query[4:]}: {said}")
        return shown_query(page, other_than=query)

    query = open_on(dataset="digits", classes=list(range(40)))
    answer(answer(query, "1", "1"), "/39\n", "39")
    answer(answer(open_on(dataset="diabetes"), "-1.5\n", "-1.5"), "s", "skipped")
