import csv
import random

from playwright.sync_api import expect

from tests.pages.steps import add_strategy, drawn, follow, messages, press, rows_of, run


def measurements():
    draw, lines = random.Random(0), ["width,height,plot,species"]
    for row in range(120):
        width, height = (round(draw.gauss(row % 2, 0.8), 3) for _ in range(2))
        lines.append(f"{width},{height},{draw.randrange(4)},{('oak', 'elm')[row % 2]}")
    return {"name": "trees.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}


def test_from_a_file_to_a_verdict_and_an_export(page, served):
    page.goto("/datasets")
    follow(page, "Upload a file")
    page.get_by_label("File", exact=True).set_input_files(measurements())
    expect(page.get_by_label("Read species as")).to_have_value("label")
    expect(page.get_by_label("Read plot as")).to_have_value("number")
    page.get_by_label("Read plot as").select_option("category")
    press(page, "Read it again")
    follow(page, "Use in an experiment")
    page.wait_for_url("**/experiments/new?dataset=*")
    dataset = served.fetch(f"/datasets/{page.url.rpartition('=')[2]}")
    assert {one["name"]: one["type"] for one in dataset["columns"]}["plot"] == "category"

    expect(page.locator("#estimate")).to_contain_text("Trials60")
    add_strategy(page, "entropy")
    page.get_by_label("Budget").fill("12")
    page.get_by_label("Repeats", exact=True).fill("4")
    expect(page.locator("#estimate")).to_contain_text("Trials16")
    path = f"/experiments/{run(page)}"

    expect(page.get_by_role("heading", name="Verdict")).to_be_visible()
    dashboard = served.fetch(f"{path}/dashboard")
    expect(page.locator(".headline")).to_have_text(dashboard["headline"])
    lines = {one.get("label"): one["data"] for one in drawn(page, "curves")}
    (result,) = dashboard["datasets"]
    assert result["dataset"] == dataset["id"]
    assert [arm["label"] for arm in result["arms"]] == [
        "random",
        "margin",
        "recommended",
        "entropy",
    ]
    (reference,) = result["references"]
    assert {point["y"] for point in lines["logistic on the whole pool"]} == {reference["mean"]}
    for arm in result["arms"]:
        assert [point["y"] for point in lines[arm["label"]]] == arm["curve"]["mean"]
        row = rows_of(page, "Ranking").filter(has_text=arm["label"])
        expect(row).to_contain_text(f"{arm['area']['mean']:.3f}")

    page.get_by_label("Metric").select_option("macro_f1")
    page.get_by_label("Baseline").select_option("margin")
    expect(page.get_by_role("heading", name="Difference from margin")).to_be_visible()
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        follow(page, "Curves as CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 4 * 4 * 13
    for link in page.locator("#downloads a").all():
        assert served.get(served.url + link.get_attribute("href")).status_code == 200


def test_users_text_stays_text_on_every_page_and_fits_a_phone(open_page, served):
    names = ["<script>", "=1+1", "50%_&"]
    long_name = "<img src=x>" + "w" * 120
    dataset = served.upload("x.csv", messages(names[:2]), name="<script>").json()["id"]
    arms = [{"name": "random", "label": name} for name in names]
    experiment = served.finish(
        name=long_name, datasets=[dataset], strategies=arms, repeats=2, budget=4
    )
    trial = served.summaries(experiment)[0]["id"]
    row = served.fetch(f"/trials/{trial}")["queries"][0]["row"]
    page = open_page(served.url, viewport={"width": 360, "height": 700}, color_scheme="dark")
    for path, texts in {
        "/": [long_name, *names],
        "/datasets": ["<script>"],
        f"/datasets/{dataset}": [*names[:2], "<i>note0</i>"],
        f"/experiments/{experiment}?baseline=50%25_%26": [*names, "Difference from 50%_&"],
        f"/experiments/new?clone={experiment}": ["<script>", "Trials6"],
        f"/trials/{trial}": ["<script>, repeat 0", f"<i>note{row}</i>"],
        "/workers": ["1 process"],
        "/docs": ["/api/v1/pairings"],
    }.items():
        page.goto(path)
        for text in texts:
            expect(page.locator("#main")).to_contain_text(text)
        assert page.locator("#main :is(script, img, i)").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_file_that_cannot_be_read_says_why(open_page, served):
    page = open_page(served.url, refusals=[422])
    page.goto("/datasets/new")
    page.get_by_text("Name and reading options").click()
    page.get_by_label("Label", exact=True).fill("specie")
    page.get_by_label("File", exact=True).set_input_files(measurements() | {"name": "other.csv"})
    expect(page.locator("[data-key=label]")).to_contain_text("did you mean 'species'?")
    expect(page.get_by_label("Label", exact=True)).to_be_focused()


def test_what_does_not_exist_says_so(open_page, served):
    page = open_page(served.url, refusals=[404])
    for section, noun in [("experiments", "experiment"), ("datasets", "data set")]:
        page.goto(f"/{section}/gone")
        expect(page.get_by_role("alert")).to_have_text(f"Not found: no {noun} has the id 'gone'")
    page.goto("/nowhere")
    expect(page.get_by_role("heading")).to_have_text("Not Found")


def test_the_theme_follows_the_system_until_it_is_switched(open_page, served):
    page = open_page(served.url, color_scheme="dark")
    page.goto("/workers")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")
