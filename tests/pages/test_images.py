"""Images and encoders on the pages."""

from playwright.sync_api import expect

from askwell.client.folders import write_zip
from askwell.encoders import models
from tests.pages.steps import messages, run
from tests.support.images import write_class_folders


def expect_image(page, place):
    image = page.locator(f"{place} img.row-image").first
    image.scroll_into_view_if_needed()
    expect(image).to_have_js_property("naturalWidth", 12)


def test_images_are_shown_wherever_a_row_is(api, url, open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "has_torch_extra", lambda: False)
    packed = write_zip(write_class_folders(tmp_path / "colours", unlabelled=6), tmp_path)
    dataset = api.upload("colours.zip", packed.read_bytes()).json()["id"]
    api.work()
    experiment = api.finish(datasets=[dataset], strategies=["random"], budget=3, repeats=1)
    campaign = api.post("/campaigns", json={"dataset": dataset}).json()["id"]
    api.work()
    assert api.get(f"/datasets/{dataset}/images/30").status_code == 404

    page = open_page(url)
    page.goto(f"/datasets/{dataset}")
    expect_image(page, "td")
    page.goto(f"/trials/{api.summaries(experiment)[0]['id']}")
    expect_image(page, "td")
    page.goto(f"/campaigns/{campaign}")
    page.get_by_label("Answering as").fill("ann")
    page.keyboard.press("Enter")
    expect_image(page, "#subject")
    expect(page.locator("#overview")).to_contain_text("thumbnails")


def test_the_form_takes_an_encoder_and_descriptions(api, url, open_page):
    api.upload("messages.csv", messages(classes=("ok", "ad:spam"))).raise_for_status()
    page = open_page(url)
    page.goto("/experiments/new")
    page.locator("#data").get_by_label("Encoder").fill("auto")
    descriptions = page.get_by_label("Descriptions")
    descriptions.evaluate("(input) => (input.closest('details').open = true)")
    descriptions.fill("ad:spam: an offer: act now\nok:a note\n")
    spec = api.experiment(run(page))["spec"]
    assert spec["descriptions"] == {"ad:spam": "an offer: act now", "ok": "a note"}
    expect(page.locator("#progress")).to_contain_text(f"Fetching {spec['encoder']}")
