from playwright.sync_api import expect

from tests.pages.steps import drawn, press, rows_of, run


def test_a_grid_goes_from_the_form_to_groups_filters_and_a_forecast(page, served):
    page.goto("/experiments/new?dataset=iris")
    press(page, "Add a data set")
    learner = page.locator("[data-key=learner]").first
    learner.get_by_label("Learner").select_option("logistic")
    learner.get_by_role("button", name="Try another").last.click()
    learner.get_by_label("Learner").last.select_option("naive_bayes")
    page.get_by_label("Budget").fill("10%")
    page.get_by_label("Repeats", exact=True).fill("2")
    expect(page.locator("#estimate")).to_contain_text("Trials24")
    served.wait(run(page))

    expect(page.locator("#about")).to_contain_text("succeeded")
    expect(rows_of(page, "Scores by data set")).to_have_count(6)
    expect(page.locator("#difference-title")).to_contain_text("random with the same learner")
    page.get_by_label("Method").select_option("margin (learner=logistic)")
    figure = page.get_by_alt_text("margin (learner=logistic)'s lead")
    expect(figure).not_to_have_js_property("naturalWidth", 0)

    page.get_by_label("Group by").select_option("learner")
    expect(page.locator("#curves h3")).to_have_text(["learner: logistic", "learner: naive_bayes"])
    page.get_by_label("Only learner").select_option("logistic")
    expect(rows_of(page, "Ranking")).to_have_count(3)
    expect(rows_of(page, "Who beats whom")).to_have_count(3)

    page.get_by_label("How many labels for").fill("97%")
    page.keyboard.press("Enter")
    expect(page.locator("#ranking")).to_contain_text("extrapolated")
    page.reload()
    expect(page.locator("#ranking")).to_contain_text("Labels to 0.97")
    labels = [one.get("label") or "" for one in drawn(page, "curves")]
    assert "target" in labels
    assert any(label.endswith(", extrapolated") for label in labels)
    assert not any("naive_bayes" in label for label in labels)
