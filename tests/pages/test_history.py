"""Back shows the service as it is now, whether the browser kept the page or only its replies."""

import pytest
from playwright.sync_api import expect

from askwell.usecases import access
from tests.pages.steps import choose_file, follow, press, rows_of, sign_in, trees

QUICK = {"datasets": ["iris"], "strategies": ["random"], "repeats": 1}


@pytest.fixture(params=[True, False], ids=["page kept", "page loaded again"])
def is_kept(request):
    return request.param


@pytest.fixture
def page(url, open_page, is_kept):
    page = open_page(url, refusals=[401, 404])
    page.add_init_script(
        "addEventListener('pageshow', (event) => event.persisted && (sessionStorage.restored = 1));"
        # A page that holds a lock is not kept.
        + ("" if is_kept else "navigator.locks.request('any', () => new Promise(() => {}));")
    )
    return page


def back(page, steps=1):
    """Later, since leaving the page would destroy the call that asked for it."""
    page.evaluate(f"setTimeout(() => history.go(-{steps}), 100)")


def was_restored(page):
    return page.evaluate("'restored' in sessionStorage")


@pytest.mark.parametrize("how", ["signed out", "revoked"])
def test_back_shows_no_data_without_a_token(api, page, how):
    api.upload("secret.csv", trees())
    token = access.create(api.service.database, "laptop")
    page.goto("/datasets")
    sign_in(page, token)
    expect(page.get_by_role("link", name="secret.csv")).to_be_visible()
    follow(page, "Labelling")
    expect(page.get_by_text("No campaign yet")).to_be_visible()
    if how == "signed out":
        press(page, "Sign out")
        page.wait_for_url("/login")
        back(page, 2)
    else:
        access.revoke(api.service.database, "laptop")
        back(page)
    page.wait_for_url("/login?next=/datasets")
    expect(page.locator("body")).not_to_contain_text("secret.csv")


def test_back_forgets_what_was_deleted(api, page, is_kept):
    doomed = api.submit(name="doomed", **QUICK)
    api.post(f"/experiments/{doomed}/cancel")
    page.goto(f"/experiments/{doomed}")
    expect(page.get_by_role("heading", name="doomed")).to_be_visible()
    follow(page, "Experiments")
    follow(page, "doomed")
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("link", name="Upload your data")).to_be_visible()
    back(page, 2)
    expect(page.get_by_role("alert")).to_contain_text("Not found")
    assert was_restored(page) == is_kept


@pytest.mark.parametrize("start", ["/datasets", "/experiments/new"])
def test_back_shows_a_new_upload(page, is_kept, start):
    page.goto(start)
    expect(page.locator("main")).to_contain_text("iris")
    if is_form := start.endswith("new"):
        page.get_by_label("Budget").fill("12")
    follow(page, "Upload a file")
    choose_file(page, "trees.csv", trees())
    expect(page.locator("#state")).to_contain_text("Saved")
    back(page)
    expect(page.locator("#uploads, #data")).to_contain_text("trees.csv")
    expect(page.locator("main")).to_be_visible()
    assert was_restored(page) == is_kept
    if is_form and is_kept:
        expect(page.get_by_label("Budget")).to_have_value("12")


def test_a_list_s_page_is_in_the_address(api, url, open_page):
    for number in range(27):
        api.submit(name=f"run {number}", **QUICK)
    page = open_page(url)
    page.goto("/")
    press(page, "Next")
    expect(rows_of(page, "Experiments")).to_have_count(2)
    other = open_page(url)
    other.goto(page.url)
    expect(rows_of(other, "Experiments")).to_contain_text(["run 1", "run 0"])
    press(other, "Previous")
    expect(rows_of(other, "Experiments")).to_have_count(25)
    assert other.url == f"{url}/"
