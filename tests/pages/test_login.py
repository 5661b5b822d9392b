import pytest
from playwright.sync_api import expect

from askwell.usecases import access
from tests.pages.steps import press, sign_in


def test_signing_in_and_out(api, url, open_page):
    token = access.create(api.service.database, "laptop")
    page = open_page(url, refusals=[401])
    page.goto("/workers?from=here")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or has been revoked")
    sign_in(page, f" {token} ")
    expect(page.get_by_text("No worker is running")).to_be_visible()
    assert page.url == f"{url}/workers?from=here"
    assert page.evaluate("document.cookie") == ""

    press(page, "Sign out")
    page.wait_for_url("/login")
    page.goto("/workers")
    sign_in(page, token)
    expect(page.get_by_text("No worker is running")).to_be_visible()
    access.revoke(api.service.database, "laptop")
    expect(page.get_by_label("Access token")).to_be_visible()


def test_a_read_only_token_is_offered_nothing_that_it_cannot_do(api, url, open_page):
    experiment = api.submit(name="theirs", datasets=["iris"], strategies=["random"], repeats=2)
    page = open_page(url)
    page.goto("/login")
    sign_in(page, access.create(api.service.database, "viewer", read_only=True))
    page.wait_for_url("/")
    for path, text in {
        "/": "theirs",
        f"/experiments/{experiment}": "Waiting for a worker",
        "/datasets/iris": "3 classes",
        "/datasets/new": "This token is read-only",
        "/experiments/new": "This token is read-only",
    }.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main button:visible, main a[href*='/new']").count() == 0, path


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/experiments/1?metric=r2", "/experiments/1?metric=r2"),
        *((path, "/") for path in ["", "//other.test", "/\\other.test", "/\t/other.test"]),
        ("https://other.test/", "/"),
    ],
)
def test_the_login_leads_only_to_a_local_path(api, wanted, reached):
    token = access.create(api.service.database, "laptop")
    reply = api.post(f"{api.url}/login", params={"next": wanted}, data={"token": token})
    assert (reply.status_code, reply.headers["Location"]) == (303, reached)


@pytest.mark.parametrize(
    ("scheme", "origin", "is_secure"),
    [("http", "http", False), ("https", "https", True), ("http", "https", True)],
)
def test_the_cookie_is_guarded(api, scheme, origin, is_secure):
    reply = api.post(
        f"{scheme}://127.0.0.1/login",
        data={"token": access.create(api.service.database, "laptop")},
        headers={"Origin": f"{origin}://127.0.0.1"},
    )
    attributes = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(attributes)
    assert ("Secure" in attributes) == is_secure
