"""A campaign's Model page."""

import pandas as pd
from playwright.sync_api import expect

import askwell
from tests.support.campaigns import start
from tests.support.tables import customers, partly_labelled


def test_try_a_row_add_rows_and_download_the_model(api, url, open_page, tmp_path):
    frame = customers()
    campaign_id = start(api, partly_labelled(frame[:60], "kind", 30).to_csv(index=False))
    page = open_page(url, refusals=[422])
    page.goto(f"{url}/campaigns/{campaign_id}")
    page.get_by_role("link", name="Model", exact=True).click()
    expect(page.locator("#state")).to_have_text("up to date")

    page.get_by_label("size").fill("large")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction")).to_contain_text("does not hold finite numbers")
    page.get_by_label("size").fill("13")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#prediction strong")).to_have_text("cow")

    (tmp_path / "few.csv").write_text("size,age\n1,2\n")
    page.get_by_label("File of new rows").set_input_files(tmp_path / "few.csv")
    expect(page.locator("#appended")).to_contain_text("The column 'region' is missing")
    frame[60:].drop(columns="price").to_excel(tmp_path / "more.xlsx", index=False)
    page.get_by_label("File of new rows").set_input_files(tmp_path / "more.xlsx")
    expect(page.locator("#appended")).to_have_text("Added 30 rows.")
    expect(page.locator("#model dd").nth(1)).to_have_text("60")

    def download(name):
        with page.expect_download() as started:
            page.get_by_role("link", name=name).click()
        return started.value.path()

    exported = pd.read_csv(download("prediction as CSV"))
    model = askwell.load_model(download("Download the model"))
    assert model.predict(frame).tolist() == exported["prediction"].tolist()
