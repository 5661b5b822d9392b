from playwright.sync_api import expect

from tests.pages.steps import drawn, follow, messages, press, rows_of

SMALL = {"datasets": ["iris"], "repeats": 2, "budget": 8}


def test_cancel_retry_extend_and_delete(page, served):
    slow = {"name": "dawdling", "seconds": 1}
    experiment = served.submit(**SMALL | {"budget": 60}, strategies=[slow])
    page.goto(f"/experiments/{experiment}")
    expect(page.locator("#progress")).to_contain_text("0 of 2 trials")
    press(page, "Cancel")
    expect(page.locator("#about")).to_contain_text("cancelled")
    press(page, "Retry")
    expect(page.locator("#progress")).to_be_visible()
    press(page, "Extend")
    page.get_by_label("Repeats in all").fill("5")
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_contain_text("0 of 5 trials")
    press(page, "Cancel")
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.wait_for_url("/")
    assert served.get(f"/experiments/{experiment}").status_code == 404


def test_failed_trials_show_their_cause_beside_the_other_results(page, served):
    experiment = served.submit(**SMALL, strategies=["random", "broken"])
    page.goto(f"/experiments/{served.wait(experiment)['id']}")
    expect(page.locator("#failures")).to_contain_text("broken on iris, 2 trials")
    expect(page.locator("#failures")).to_contain_text("<b>out of ideas</b>")
    expect(rows_of(page, "Ranking").last).to_contain_text("2 failed")
    page.get_by_label("Status").select_option("failed")
    expect(rows_of(page, "Trials")).to_have_count(2)
    follow(page, "broken")
    expect(page.locator("#error")).to_contain_text("<b>out of ideas</b>")


def test_several_data_sets_and_a_watched_rule(page, served):
    spec = SMALL | {"datasets": ["iris", "wine"], "watch": ["after_rounds"]}
    path = f"/experiments/{served.finish(**spec, strategies=['random', 'margin'])}"
    page.goto(path)
    expect(rows_of(page, "Across data sets")).to_have_count(2)
    page.get_by_label("Data set", exact=True).select_option("wine")
    expect(page.get_by_role("heading", name="Ranking on wine")).to_be_visible()
    expect(page.locator("#verdict .notes")).to_contain_text("that takes at least 6")
    page.get_by_label("Metric").select_option("log_loss")
    page.get_by_label("Price of a label").fill("2")
    page.get_by_label("Value of a point").fill("3")
    view = {"metric": "log_loss", "label_price": 2, "point_value": 3}
    wine = served.fetch(f"{path}/dashboard", **view)["datasets"][1]
    expect(page.locator("#stops")).to_contain_text(wine["best_pair"]["sentence"])

    page.reload()
    expect(page.locator("#stops")).to_contain_text(wine["best_pair"]["sentence"])
    expect(page.locator("#stops")).to_contain_text("Net value is 3 for each")
    marks = [one["data"][0] for one in drawn(page, "curves") if one.get("shape")]
    # Ten initial rows, then five rounds.
    stops = [stop for arm in wine["arms"] for stop in arm["stopping"] if stop["rule"]]
    assert len(marks) == 2
    assert marks == [{"x": 15, "y": stop["y"]} for stop in stops]
    (pair,) = wine["comparisons"]
    for arm, difference in [("random", pair["difference"]), ("margin", -pair["difference"])]:
        row = rows_of(page, "Who beats whom").filter(has_text=arm)
        expect(row).to_contain_text(f"{difference:+.3f}".replace("-", "−"))


def test_a_trial_shows_the_words_that_it_asked_about(page, served):
    experiment = served.finish(
        datasets=[served.upload("messages.csv", messages()).json()["id"]],
        strategies=["word_by_word"],
        oracle="first_class_for_words",
        repeats=1,
        budget=4,
    )
    (trial,) = served.trials(experiment)
    words = [query["words"][0] for query in trial["queries"]]
    page.goto(f"/trials/{trial['id']}")
    expect(page.locator("#word-list > div")).to_have_text(
        [f"ham{words[0]}{words[2]}", f"no class{words[1]}{words[3]}"]
    )


def test_a_trial_with_words_runs_over_cost_and_names_the_model_that_it_keeps(page, served):
    experiment = served.finish(
        datasets=[served.upload("messages.csv", messages()).json()["id"]],
        strategies=["dualist"],
        stop_when=[{"name": "cost_performance", "every": 1, "price": 1}],
        repeats=1,
    )
    page.goto(f"/experiments/{experiment}")
    expect(page.locator("#about")).to_contain_text("dualist_bayes on messages.csv")
    (trial,) = served.trials(experiment)
    page.goto(f"/trials/{trial['id']}")
    expect(page.locator("#remarks")).to_contain_text("keeps the model of round 0 (cost: 10)")
    line, mark = drawn(page, "curve")
    assert [point["x"] for point in line["data"]] == trial["curve"]["cost"]
    assert mark["data"] == line["data"][-1:]


def test_searching_experiments(page, served):
    for name, dataset in [("needle 50%", "iris"), ("needle 505", "wine")]:
        served.finish(**SMALL | {"datasets": [dataset]}, name=name, strategies=["random"])
    page.goto("/")
    page.get_by_label("Name").fill("needle")
    expect(rows_of(page, "Experiments")).to_have_count(2)
    page.get_by_label("Data set").select_option("wine")
    expect(rows_of(page, "Experiments")).to_have_count(1)
    page.reload()
    expect(rows_of(page, "Experiments")).to_contain_text(["needle 505"])
    page.get_by_label("To", exact=True).fill("2001-01-01")
    expect(page.get_by_text("No experiment matches")).to_be_visible()
