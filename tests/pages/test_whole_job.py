"""From an unlabelled file to a model in another process, with the defaults, in browsers alone."""

import json
import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.pages.steps import WORDS, follow, press, rows_of, sign_in
from tests.pages.test_labelling import shown_query
from tests.support.services import Deployment

FIRST, ALL = 100, 130
PREDICT = """
import json, sys, askwell, pandas
print(json.dumps(askwell.load_model(sys.argv[1]).predict(pandas.read_csv(sys.argv[2])).tolist()))
"""


def messages(generator):
    truth = generator.choice(list(WORDS), ALL)
    texts = [
        f"note{row} you have the {' '.join(generator.choice(WORDS[kind].split(), 4))} now"
        for row, kind in enumerate(truth)
    ]
    return pd.DataFrame({"message": texts}), truth.tolist()


def trees(generator):
    is_oak = generator.random(ALL) < 0.5
    width, height = (generator.normal(size=(2, ALL)) + 5 * is_oak).round(3)
    soil = generator.choice(["clay", "sand"], ALL)
    frame = pd.DataFrame({"soil": soil, "width": width, "height": height})
    return frame, np.where(is_oak, "oak", "elm").tolist()


def weights(generator):
    frame, _ = trees(generator)
    return frame, (2 * frame["width"] + frame["height"]).round(2).tolist()


@pytest.fixture(scope="module")
def service(chromium, tmp_path_factory):
    """A service with a token and the default learner. No encoder is downloaded."""
    settings = {"default_learner": "auto", "encoders": "none", "log_level": "DEBUG"}
    with closing(Deployment(home=tmp_path_factory.mktemp("job"), **settings)) as deployment:
        deployment.token = deployment.run("token", "create", "owner").stdout.strip()
        deployment.server = deployment.serve("--workers", 1)
        yield deployment


def downloaded(page, click):
    with page.expect_download() as download:
        click()
    return download.value.path()


def invite(owner, name):
    owner.get_by_label("Annotator's name").fill(name)
    press(owner, "Make a link")
    return owner.get_by_label(f"Link for {name}").input_value()


def answer(page, count, label_of):
    """Answer by keyboard. Returns the rows."""
    rows, query = [], ""
    for _ in range(count):
        query = shown_query(page, other_than=query)
        rows.append(int(query.removeprefix("row-")))
        label = label_of(rows[-1])
        if isinstance(label, str):
            button = page.locator("#answers").get_by_role("button", name=label, exact=True)
            page.keyboard.press(button.get_attribute("aria-keyshortcuts"))
        else:
            page.get_by_label("Value").fill(str(label))
            page.keyboard.press("Enter")
        expect(page.locator("#last")).to_contain_text(f"Row {rows[-1]}:")
    return rows


@pytest.mark.parametrize("make", [messages, trees, weights])
def test_from_an_unlabelled_file_through_a_team_to_a_model(service, open_page, tmp_path, make):
    frame, truth = make(np.random.default_rng(0))
    classes = [] if make is weights else sorted(set(truth))
    for name, rows in {"first": frame[:FIRST], "more": frame[FIRST:], "all": frame}.items():
        rows.to_csv(tmp_path / f"{make.__name__} {name}.csv", index=False)

    owner = open_page(service.api.url)
    owner.goto("/datasets/new?purpose=campaign")
    sign_in(owner, service.token)
    owner.wait_for_url("/datasets/new?*")
    owner.set_input_files("#file", tmp_path / f"{make.__name__} first.csv")
    follow(owner, "Label it")
    if classes:
        owner.get_by_label("Classes").fill("\n".join(classes))
    else:
        owner.get_by_label("Each answer is").select_option("A number")
    press(owner, "Start labelling")

    follow(owner, "Team")
    expect(owner.get_by_text("No annotators yet")).to_be_visible()
    links = [invite(owner, name) for name in ("first", "second")]
    first, second = (open_page(service.api.url, refusals=[401]) for _ in links)
    sent = []
    for page, link in zip((first, second), links, strict=True):
        page.on("request", lambda request: sent.append(f"{request.url} {request.headers}"))
        page.goto(link)
    answer(first, 6, truth.__getitem__)
    first.goto("/campaigns")
    expect(first.get_by_label("Answering as")).to_have_value("first")
    expect(first.get_by_label("Answering as")).not_to_be_editable()

    def mistake(row):
        return classes[classes.index(truth[row]) - 1] if classes else 500

    # One of two rows in a row is not the audit's, which the review list leaves alone.
    mistaken = answer(second, 2, mistake)

    follow(owner, "Label")
    shown_query(owner)
    press(owner, "Take a batch")
    owner.get_by_label("Rows", exact=True).fill("40")
    owner.get_by_label("For", exact=True).fill("vendor")
    sheet = pd.read_excel(
        downloaded(owner, lambda: press(owner, "Take and download")), engine="openpyxl"
    )
    sheet["label"] = [truth[row] for row in sheet["row"]]
    sheet.sort_values("label").to_excel(tmp_path / "back.xlsx", index=False)
    press(owner, "Import answers")
    owner.get_by_label("File", exact=True).set_input_files(tmp_path / "back.xlsx")
    press(owner, "Import")
    expect(owner.locator("#imported")).to_contain_text("Imported 40 new answers")

    follow(owner, "Review")
    card = owner.get_by_role("article").first
    corrected = int(card.get_attribute("aria-label").removeprefix("Row "))
    assert corrected in mistaken
    if classes:
        card.get_by_role("button", name=f"Change to {truth[corrected]}").click()
    else:
        card.get_by_label("Another value").fill(str(truth[corrected]))
        owner.keyboard.press("Enter")
    expect(card).to_contain_text("changed to")
    (other,) = set(mistaken) - {corrected}
    second.get_by_text("My answers").click()
    second.get_by_role("button", name=f"Change Row {other}").click()
    expect(second.locator("#subject")).to_have_attribute("data-query", f"row-{other}")
    answer(second, 1, truth.__getitem__)

    follow(owner, "Team")
    expect(rows_of(owner, "Annotators").locator("td:first-child")).to_have_text(
        ["vendor", "first", "second", "owner"]
    )
    press(owner, "Revoke second")
    press(owner, "Revoke")
    expect(second.get_by_text("This invitation does not work")).to_be_visible()
    follow(owner, "Progress")
    expect(owner.locator("#advice .headline")).to_be_visible()
    expect(owner.locator("#chart canvas")).to_be_visible()

    follow(owner, "Model")
    expect(owner.locator("#state")).to_have_text("up to date")
    owner.get_by_label("File of new rows").set_input_files(tmp_path / f"{make.__name__} more.csv")
    expect(owner.locator("#appended")).to_contain_text(f"Added {ALL - FIRST} rows.")
    expect(owner.locator("#state")).to_have_text("up to date")
    exported = pd.read_csv(
        downloaded(owner, owner.get_by_role("link", name="prediction as CSV").click)
    )
    model = downloaded(owner, owner.get_by_role("link", name="Download the model").click)

    command = [sys.executable, "-c", PREDICT, model, tmp_path / f"{make.__name__} all.csv"]
    environment = os.environ | {"ASKWELL_HOME": str(tmp_path / "elsewhere")}
    predicted = json.loads(subprocess.check_output(command, env=environment))
    labelled = exported.dropna(subset="label")
    assert labelled["label"].tolist() == [truth[row] for row in labelled["row"]]
    assert len(labelled) == 48 and len(exported) == ALL
    if classes:
        assert predicted == exported["prediction"].tolist()
        assert np.mean(np.array(predicted) == truth) > 0.95
    else:
        assert predicted == pytest.approx(exported["prediction"].tolist(), abs=1e-3)
        assert np.corrcoef(predicted, truth)[0, 1] > 0.95

    secrets = [link.partition("#")[2] for link in links]
    seen = "\n".join([*sent, first.url, service.server.output])
    assert "/join" in seen and not any(secret in seen for secret in secrets)
