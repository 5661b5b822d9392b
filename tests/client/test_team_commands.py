import json

import askwell as library
from tests.client.test_commands import askwell, served  # noqa: F401
from tests.support.campaigns import blobs, csv_of, start

POINTS, LABELS = blobs(150)


def test_a_team_and_a_target_from_the_shell(served, service, client):  # noqa: F811
    own = start(service.api, csv_of(POINTS, LABELS, range(6)), strategy="random", audit=30)
    address, _, token = served("campaign", "invite", own, "ann").strip().partition("#")
    assert address == f"{service.api.url}/join"
    assert "audit rows" in served("campaign", "target", own, "99%", fails=True)
    assert "10% accuracy" in served("campaign", "target", own, "10%")
    with library.Client(service.api.url, token) as invited:
        theirs = invited.campaign(own, "somebody else")
        theirs.label(lambda query: LABELS[query["row"]], 5)

    (item,) = json.loads(served("campaign", "review", own, "-n", "1", "--json"))
    assert item["answers"] == {"ann": LABELS[item["row"]]}
    assert "ann: " in served("campaign", "review", own)
    served("campaign", "review", own, f"{item['row']}={LABELS[item['row'] - 1]}")
    served("campaign", "revoke", own, "ann")
    (line,) = (line for line in served("campaign", "team", own).splitlines() if "ann" in line)
    assert line.split()[:5] == ["ann", "no", "5", "0", "1"]

    campaign = client.campaign(own, "owner")
    status = campaign.label(lambda query: LABELS[query["row"]], 140, until_advised=True)
    assert status["advice"]["reason"] == "target_met" and status["answered"] < 100
    assert "The target of 10%" in served("campaign", "status", own)
