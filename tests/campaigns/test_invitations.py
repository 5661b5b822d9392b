import re

import pytest

from askwell.usecases import access
from tests.support.campaigns import Annotator, blobs, csv_of, start
from tests.support.services import Deployment

POINTS, LABELS = blobs(90)
PUBLIC = {"/healthz", "/readyz", "/login", "/join", "/logout"}
DESK = {
    ("GET", "/campaigns/<id>/desk"),
    ("GET", "/api/v1/campaigns/<id>"),
    ("GET", "/api/v1/campaigns/<id>/desk"),
    ("GET", "/api/v1/campaigns/<id>/answers"),
    ("GET", "/api/v1/campaigns/<id>/images/<int:row>"),
    ("POST", "/api/v1/campaigns/<id>/ask"),
    ("POST", "/api/v1/campaigns/<id>/tell"),
    ("POST", "/api/v1/campaigns/<id>/undo"),
}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def animals(api, **spec):
    return start(api, csv_of(POINTS, LABELS, range(6)), **spec)


def invite(api, campaign, name):
    reply = api.post(f"/campaigns/{campaign}/invitations", json={"name": name})
    return reply.raise_for_status().json()


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize("by_cookie", [True, False])
def test_every_route_but_its_own_desk_refuses_an_invitation(api, is_open, by_cookie):
    own, other = animals(api), animals(api)
    secret = invite(api, own, "ann")["token"]
    subjects = [own, other, api.fetch(f"/campaigns/{own}")["dataset"]]
    subjects.append(api.submit(datasets=["iris"], strategies=["random"]))
    api.app._got_first_request = False
    api.app.add_url_rule("/api/v1/campaigns/<id>/later", "desk.later", lambda id: "new")
    if not is_open:
        access.create(api.service.database, "owner")
    if by_cookie:
        api.post(f"{api.url}/join", data={"token": secret})
    else:
        api.headers.update(bearer(secret))

    reached, refused = set(), 0
    for rule in api.app.url_map.iter_rules():
        if rule.rule in PUBLIC or rule.endpoint.endswith("static"):
            continue
        for subject in subjects if rule.arguments else subjects[:1]:
            path = re.sub("<[^>]*>", "1", rule.rule.replace("<id>", subject))
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                reply = api.request(method, api.url + path, json={"wait": 0})
                is_sent_to_desk = reply.headers.get("Location") == f"/campaigns/{own}/desk"
                if reply.status_code == 403 or is_sent_to_desk:
                    refused += 1
                else:
                    assert subject == own, (method, path)
                    reached.add((method, rule.rule))
    assert reached == DESK
    assert refused > 120


def test_an_invitation_answers_only_as_itself_and_sees_none_of_the_owners_figures(any_api):
    api, campaign = any_api, animals(any_api, audit=10)
    path = f"/campaigns/{campaign}"
    (theirs,) = Annotator(api, campaign, "bob").label(LABELS, 1)
    api.work()
    api.headers.update(bearer(invite(api, campaign, "ann")["token"]))

    queries = api.post(f"{path}/ask", json={"count": 5, "wait": 0}).json()["queries"]
    assert {key for query in queries for key in query} == {"id", "kind", "row", "words", "content"}
    as_bob = Annotator(api, campaign, "bob")
    for status in (as_bob.tell(queries[0], "ant"), api.fetch(path)):
        assert status.keys() == {"id", "name", "status", "error", "classes", "preparing"}
    listed = api.fetch(f"{path}/answers", annotator="bob")["items"]
    assert [answer["id"] for answer in listed] == [queries[0]["id"]]
    assert as_bob.post("tell", answers=[{"query": theirs["id"], "label": None}]).status_code == 404
    as_bob.post("undo", query=theirs["id"])

    del api.headers["Authorization"]
    lines = [line for line in api.fetch(f"{path}/export", format="json") if line["annotator"]]
    assert [(line["annotator"], line["row"]) for line in lines] == [
        ("bob", theirs["row"]),
        ("ann", queries[0]["row"]),
    ]


@pytest.mark.parametrize("is_open", [True, False])
def test_revoking_ends_the_link_at_once_and_frees_its_rows(any_api, is_open):
    api, campaign = any_api, animals(any_api)
    path = f"/campaigns/{campaign}"
    if not is_open:
        api.headers.update(bearer(access.create(api.service.database, "owner")))
    invitation = invite(api, campaign, "a/b")
    assert invitation["link"] == f"{api.url}/join#{invitation['token']}"
    assert api.post(f"{path}/invitations", json={"name": "a/b"}).status_code == 409
    assert api.fetch(f"{path}/team")["local_only"] == is_open
    api.work()
    asking = {"json": {"wait": 0}, "headers": bearer(invitation["token"])}
    (held,) = api.post(f"{path}/ask", **asking).json()["queries"]

    assert api.delete(f"{path}/invitations", params={"name": "a/b"}).status_code == 204
    assert api.post(f"{path}/ask", **asking).status_code == 401
    assert Annotator(api, campaign).ask()[0]["id"] == held["id"]
    again = invite(api, campaign, "a/b")["token"]
    assert api.get(path, headers=bearer(again)).status_code == 200
    assert api.delete(path).status_code == 204
    assert access.identify(api.service.database, again) is None


@pytest.mark.parametrize("headers", [{"Host": "other.test"}, {"X-Forwarded-For": "127.0.0.1"}])
def test_an_open_service_stays_on_its_machine_for_invitations_too(api, headers):
    campaign = animals(api)
    headers = headers | bearer(invite(api, campaign, "ann")["token"])
    assert api.get(f"/campaigns/{campaign}", headers=headers).status_code == 403
    assert api.get("/campaigns").status_code == 200
    access.create(api.service.database, "owner")
    assert api.get(f"/campaigns/{campaign}", headers=headers).status_code == 200


def test_one_browser_keeps_its_token_and_each_invitation(api):
    campaigns = {animals(api): "ann", animals(api): "anna"}
    for campaign, name in campaigns.items():
        api.post(
            f"{api.url}/join", data={"token": access.invite(api.service.database, campaign, name)}
        )
    for is_owner in (False, True):
        for campaign, name in campaigns.items():
            assert (
                f'value="{name}" readonly' in api.get(f"{api.url}/campaigns/{campaign}/desk").text
            )
        assert api.get("/campaigns").status_code == (200 if is_owner else 403)
        api.post(
            f"{api.url}/login", data={"token": access.create(api.service.database, str(is_owner))}
        )
    api.post(f"{api.url}/logout")
    assert not api.cookies


def test_the_token_commands_take_a_campaign(api):
    first, second = animals(api), animals(api)
    laptop = Deployment(home=api.service.settings.home)
    secret = laptop.run("token", "create", "ann", "--campaign", first).stdout.strip()
    invite(api, second, "ann")
    assert api.get(f"/campaigns/{first}/desk", headers=bearer(secret)).status_code == 200
    assert f"ann\tcampaign:{first}" in laptop.run("token", "list").stdout
    assert "give --campaign" in laptop.run("token", "revoke", "ann", check=False).stderr
    laptop.run("token", "revoke", "ann", "--campaign", first)
    assert [token.campaign_id for token in access.in_force(api.service.database)] == [second]
