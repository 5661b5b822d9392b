import re

import pytest
from sqlalchemy import select

from askwell.errors import AskwellError
from askwell.settings import Settings
from askwell.store.tables import tokens
from askwell.usecases import access
from askwell_workers.broker import celery_app
from tests.support.services import Deployment

SPEC = {"datasets": ["iris"], "strategies": ["random"]}
PUBLIC = {"/healthz", "/readyz", "/login", "/join", "/logout"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_without_a_token_every_route_is_closed(make_api):
    api, closed = make_api(open_on_loopback=False), 0
    for rule in api.app.url_map.iter_rules():
        path = re.sub("<[^>]*>", "1", rule.rule)
        if path in PUBLIC or rule.endpoint.endswith("static"):
            continue
        for method in rule.methods:
            for headers in ({}, bearer("wrong"), {"Cookie": "askwell_token=wrong"}):
                reply = api.request(method, api.url + path, headers=headers)
                if rule.endpoint.startswith("pages."):
                    assert reply.status_code == 302, rule
                    assert reply.headers["Location"].startswith("/login")
                else:
                    assert reply.status_code == 401, rule
                closed += 1
    assert closed > 100
    assert api.get(f"{api.url}/healthz").status_code == 200
    assert api.get(f"{api.url}/readyz").status_code == 200


def test_the_first_token_closes_an_open_service_for_good(any_api):
    database = any_api.service.database
    assert any_api.get("/experiments").status_code == 200
    secret = access.create(database, "ci")
    assert any_api.get("/experiments").status_code == 401
    assert any_api.get("/experiments", headers=bearer(secret)).status_code == 200
    with database.read() as connection:
        assert secret[8:] not in str(connection.execute(select(tokens)).all())

    access.revoke(database, "ci")
    assert any_api.get("/experiments", headers=bearer(secret)).status_code == 401
    assert any_api.get("/experiments").status_code == 401


def test_a_read_only_token_changes_nothing(api):
    path = f"/experiments/{api.submit(**SPEC)}"
    api.headers.update(bearer(access.create(api.service.database, "viewer", read_only=True)))
    assert api.get(path).status_code == api.post("/estimates", json=SPEC).status_code == 200
    for reply in (
        api.post("/experiments", json=SPEC),
        api.post(f"{path}/cancel"),
        api.delete(path),
    ):
        assert reply.status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("[::1]:8000", 200), ("other.test", 403), ("127.0.0.1.test", 403)],
)
def test_an_open_service_answers_only_to_loopback_names(api, host, status):
    assert api.get("/experiments", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("name", ["X-Forwarded-For", "X-Forwarded-Host", "Forwarded", "X-Real-IP"])
def test_an_open_service_refuses_what_a_proxy_forwarded(api, name):
    forwarded = {name: "127.0.0.1"}
    assert "through a proxy" in api.get("/experiments", headers=forwarded).json()["detail"]
    token = bearer(access.create(api.service.database, "ci"))
    assert api.get("/experiments", headers=forwarded | token).status_code == 200


@pytest.mark.parametrize("is_logged_in", [False, True])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://127.0.0.1", "Sec-Fetch-Site": "same-origin"}, 202),
    ],
)
def test_other_sites_cannot_write(api, is_logged_in, headers, status):
    if is_logged_in:
        api.cookies["askwell_token"] = access.create(api.service.database, "browser")
    assert api.post("/experiments", json=SPEC, headers=headers).status_code == status


def test_the_token_commands(tmp_path):
    laptop = Deployment(home=tmp_path)
    secret = laptop.run("token", "create", "ci", "--read-only").stdout
    assert re.fullmatch(r"askwell_[\w-]{43}\n", secret)
    assert laptop.run("token", "list").stdout.split()[:2] == ["ci", "read-only"]
    laptop.run("token", "revoke", "ci")
    assert "no token is named 'ci'" in laptop.run("token", "revoke", "ci", check=False).stderr


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@127.0.0.1:{port}/x", "postgresql:me:hunter2", "x://:hunter2@"]
)
def test_a_password_stays_out_of_errors(tmp_path, url):
    laptop = Deployment(home=tmp_path)
    laptop.environment["ASKWELL_DATABASE_URL"] = url.format(port=laptop.port)
    ended = laptop.run("migrate", check=False)
    assert ended.returncode == 1
    assert "hunter2" not in ended.stdout + ended.stderr
    assert "Traceback" not in ended.stderr


@pytest.mark.parametrize("password", ["sec/ret", "sec#ret", "sec?ret", "sec@ret", "sec[ret"])
def test_a_malformed_broker_url_is_refused_without_its_password(password):
    with pytest.raises(AskwellError, match="percent-encode") as refusal:
        celery_app(Settings(broker_url=f"redis://:{password}@127.0.0.1:6379/0"))
    assert "sec" not in str(refusal.value)
