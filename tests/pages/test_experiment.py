"""An experiment's heading, actions and trials."""

import random
import re
from datetime import timedelta
from zipfile import ZipFile

from playwright.sync_api import expect

from askwell.store import experiments
from askwell.store.tables import utc_now
from tests.pages.steps import press, rows_of, split_words, trees


def test_many_trials_are_filtered_and_shown_at_once(api, url, open_page):
    spec = {"datasets": ["iris", "wine"], "strategies": ["random", "margin"], "repeats": 72}
    page = open_page(url)
    page.goto(f"/experiments/{api.submit(**spec)}")
    page.get_by_label("Per page").select_option("1000")
    expect(rows_of(page, "Trials")).to_have_count(288)
    page.get_by_label("Arm", exact=True).select_option("margin")
    page.get_by_label("Run on").select_option("wine")
    page.reload()
    expect(rows_of(page, "Trials")).to_have_text([re.compile("marginwine")] * 72)


def test_labelling_starts_with_the_leader_across_data_sets(api, url, open_page):
    def upload(name, class_of):
        draw = random.Random(name)
        points = [
            [draw.uniform(-1, 1) for _ in range(2 if "xor" in name else 20)] for _ in range(200)
        ]
        lines = [",".join(map(str, [*point, "ab"[class_of(*point)]])) for point in points]
        return api.upload(name, "\n".join(lines), label="last").json()["id"]

    # A line separates the first data set, and cannot separate the others.
    datasets = [upload("line.csv", lambda x, *_: x > 0)]
    datasets += [upload(f"xor{number}.csv", lambda x, y: x * y > 0) for number in (1, 2)]
    arms = [{"name": "random", "learner": name, "label": name} for name in ("logistic", "parzen")]
    spec = {"strategies": arms, "repeats": 2, "budget": 100, "batch_size": 25}
    path = f"/experiments/{api.finish(datasets=datasets, **spec)}"
    leaders = [one["leader"] for one in api.fetch(f"{path}/dashboard")["datasets"]]
    assert leaders == ["logistic", "parzen", "parzen"]
    page = open_page(url)
    page.goto(path)
    press(page, "Label with the leader")
    page.wait_for_url("**/campaigns/new?*arm=parzen&*")
    expect(page.locator("#origin")).to_contain_text("The settings are those of parzen")


def test_answers_are_exact_and_waiting_is_not_counted(api, url, open_page):
    lines = [f"{row % 7}.5,{1482170 + row * 11}" for row in range(40)]
    dataset = api.upload("houses.csv", "\n".join(["rooms,price", *lines]), label="price").json()
    experiment = api.finish(datasets=[dataset["id"]], strategies=["random"], repeats=1, budget=3)
    with api.service.database.write() as connection:
        started_at = utc_now() - timedelta(days=3)
        experiments.change(connection, experiment, started_at=started_at, spent_seconds=42)
    page = open_page(url)
    page.goto(f"/experiments/{experiment}")
    expect(page.locator("#about")).to_contain_text("1 trial · 42 s of compute time")
    (trial,) = api.trials(experiment)
    page.goto(f"/trials/{trial['id']}")
    prices = [f"{1482170 + query['row'] * 11:,}" for query in trial["queries"]]
    expect(rows_of(page, "Queries")).to_contain_text(prices)


def test_no_word_is_split_on_a_phone(api, url, open_page):
    content = trees().replace(b"soil", b"predominant_soil_type").replace(b"clay", b"Metamorphosed")
    dataset = api.upload("trees.csv", content).json()["id"]
    spec = {"strategies": ["random", "least_confidence"], "repeats": 2, "budget": 3}
    experiment = api.finish(datasets=[dataset, "breast_cancer"], **spec)
    page = open_page(url, viewport={"width": 360, "height": 700})
    for path, table in {
        "/": "Experiments",
        f"/datasets/{dataset}": "Columns",
        f"/experiments/{experiment}": "Trials",
        f"/trials/{experiment}-0": "Queries",
    }.items():
        page.goto(path)
        expect(rows_of(page, table).first).to_be_visible()
        assert split_words(page) == [], path


def test_extending_by_an_arm_a_data_set_and_budget(api, url, open_page):
    experiment = api.finish(datasets=["iris"], strategies=["random"], repeats=2, budget=3)
    page = open_page(url)
    page.goto(f"/experiments/{experiment}")
    press(page, "Extend")
    page.get_by_label("Budget").fill("5")
    press(page, "Add a strategy")
    page.get_by_label("Search strategies").fill("entropy")
    page.keyboard.press("Enter")
    press(page, "Add a data set")
    page.get_by_label("data set", exact=True).select_option("wine")
    page.get_by_role("dialog").get_by_role("button", name="Extend").click()
    expect(page.locator("#progress")).to_contain_text("0 of 8 trials")
    spec = api.wait(experiment)["spec"]
    assert (spec["datasets"], spec["budget"]) == (["iris", "wine"], 5)
    assert [arm["label"] for arm in spec["strategies"]] == ["random", "entropy"]
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Bundle as ZIP").click()
    assert "bundle.json" in ZipFile(download.value.path()).namelist()


def test_asking_for_a_set_of_openml(api, url, open_page):
    page = open_page(url)
    page.goto("/datasets")
    press(page, "From OpenML")
    page.get_by_label("OpenML id").fill("31")
    page.keyboard.press("Enter")
    page.wait_for_url("**/datasets/openml-31")
    assert api.fetch("/datasets/openml-31")["status"] == "processing"  # No worker runs here.
