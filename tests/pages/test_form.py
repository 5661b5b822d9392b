import json

from playwright.sync_api import expect

from tests.pages.steps import add_strategy, follow, press, run


def test_only_strategies_that_fit_are_offered(page):
    page.goto("/experiments/new?dataset=iris")
    learner = page.locator("[data-key=learner]").first.get_by_label("Learner")
    expect(learner.locator("option[value=ridge]")).to_be_disabled()
    learner.select_option("svm")
    expect(page.locator("#json")).to_contain_text("svm")
    expect(page.locator("#arms")).not_to_contain_text("margin")
    expect(page.locator("#swap")).to_contain_text("without margin: margin needs")

    press(page, "Add a strategy")
    picker = page.get_by_role("dialog")
    expect(picker.get_by_role("button", name="min_hyperplane Prefer")).to_be_visible()
    expect(picker.get_by_role("button", name="gp_variance")).to_have_count(0)
    expect(picker).to_contain_text("gp_variance needs a real-valued target")
    picker.get_by_role("button", name="entropy with").click()
    expect(page.locator("#estimate")).to_contain_text("Trials60")


def test_a_plug_in_gets_fields_and_errors_appear_beside_them(open_page, served):
    page = open_page(served.url, refusals=[422])
    page.goto("/experiments/new?dataset=iris")
    expect(page.locator("#estimate")).to_contain_text("Trials60")
    untouched = {"datasets": ["iris"], "strategies": ["random", "margin", "recommended"]}
    assert json.loads(page.locator("#json").text_content()) == untouched
    add_strategy(page, "dawdling")
    arm = page.locator("#arms [data-key='3']")
    arm.get_by_text("Options").click()
    arm.get_by_label("Seconds").fill("7")
    expect(arm.locator("[data-key=seconds]")).to_contain_text("must be at most 1, not 7")

    arm.get_by_label("Seconds").fill("0.5")
    arm.get_by_label("Inner").select_option("eer")
    arm.locator("[data-key=inner]").get_by_text("Options").click()
    arm.get_by_label("Candidates").fill("all")
    expect(page.locator("#json")).to_contain_text("all")
    expect(page.locator(".error")).to_have_count(0)
    assert json.loads(page.locator("#json").text_content())["strategies"][3] == {
        "name": "dawdling",
        "seconds": 0.5,
        "inner": {"name": "eer", "candidates": "all"},
    }


def test_the_form_offers_a_queue_and_a_priority(api, url, open_page):
    page = open_page(url, refusals=[422])
    page.goto("/experiments/new?dataset=iris")
    page.get_by_text("priority and more").click()
    page.get_by_label("Priority").select_option("high")
    page.get_by_label("Queue").fill("big machines")
    expect(page.locator("[data-key=queue]")).to_contain_text("must be a letter or digit, then")
    page.get_by_label("Queue").fill("gpu")
    spec = api.experiment(run(page))["spec"]
    assert (spec["queue"], spec["priority"]) == ("gpu", "high")


def test_run_waits_for_the_suggested_arms_when_replies_are_slow(api, url, open_page):
    page, held = open_page(url), []
    page.route("**/api/v1/pairings", lambda route: held.append(route))
    page.goto("/experiments/new?dataset=iris")
    press(page, "Run experiment")
    page.get_by_label("Budget").fill("7")
    while len(held) < 3:  # Those of the page's start, of Run, and of the change.
        page.wait_for_timeout(20)
    held.pop(1).continue_()
    page.wait_for_timeout(300)
    page.unroute("**/api/v1/pairings")
    page.wait_for_url(lambda url: "/experiments/new" not in url)
    spec = api.experiment(page.url.rpartition("/")[2])["spec"]
    assert (spec["budget"], len(spec["strategies"])) == (7, 3)


def test_running_again_after_a_lost_reply_makes_no_second_experiment(api, url, open_page):
    def lose_the_reply(route):
        route.fetch()
        route.fulfill(status=504)

    page = open_page(url, refusals=[504])
    page.route("**/api/v1/experiments", lose_the_reply, times=1)
    page.goto("/experiments/new?dataset=iris")
    expect(page.locator("#estimate")).to_contain_text("Trials")
    press(page, "Run experiment")
    expect(page.locator("#errors")).to_contain_text("504")
    assert [run(page)] == [one["id"] for one in api.fetch("/experiments")["items"]]


def test_a_clone_has_the_same_specification(page, served):
    original = served.finish(
        name="original",
        datasets=[{"name": "two_moons", "rows": 80}, "iris"],
        learner={"name": "logistic", "C": 3},
        strategies=[
            {"name": "random", "label": "chance"},
            {"name": "dawdling", "inner": "margin", "learner": {"name": "logistic", "C": 0.5}},
        ],
        split=[{"test_rows": [1, 60, 61], "initial_rows": [0, 2, 3, 70, 71]}],
        watch=[{"name": "after_rounds", "rounds": 2}],
        oracle={"name": "crowd", "annotators": [{"flip": 0.2, "price": 0.5}, {"name": "careful"}]},
        metric="macro_f1",
        preprocess="none",
        seed=5,
        budget=3,
    )
    page.goto(f"/experiments/{original}")
    follow(page, "Clone")
    assert served.wait(run(page))["spec"] == served.experiment(original)["spec"]


def test_every_component_gets_a_form_that_starts_at_its_defaults(page):
    page.goto("/experiments/new")
    changed = page.evaluate(
        """async () => {
            const { Catalog } = await import("/static/js/form/catalog.js");
            const { parameters } = await import("/static/js/form/components.js");
            const lists = await (await fetch("/api/v1/catalog")).json();
            const context = { catalog: new Catalog(lists) };
            const entries = Object.values(lists).flat();
            return entries.map((entry) => parameters(entry, {}, context).value());
        }"""
    )
    assert "eer" in changed
    assert [value for value in changed if not isinstance(value, str)] == []


def test_the_form_does_not_start_on_a_campaign_s_unlabelled_rows(api, url, open_page):
    def rows(start):
        return "\n".join(["width", *(f"{start + row}.5" for row in range(30))]).encode()

    dataset = api.upload("new.csv", rows(0), label="none").json()["id"]
    campaign = api.post("/campaigns", json={"dataset": dataset, "classes": ["oak", "elm"]}).json()
    more = {"file": ("more.csv", rows(30))}
    api.post(f"/campaigns/{campaign['id']}/rows", files=more).raise_for_status()
    page = open_page(url)
    page.goto("/experiments/new")
    expect(page.locator("#json")).to_contain_text("digits")
