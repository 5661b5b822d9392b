"""Campaigns on made-up tables, through the client."""

from askwell.store import campaign_audit
from tests.support.tables import partly_labelled


def started(api, client, frame, label="kind", known=12, **spec):
    dataset = client.upload(partly_labelled(frame, label, known), label=label)
    spec = {"encoder": "none", "learner": "auto"} | spec
    campaign = client.start_campaign(dataset, annotator="one", **spec)
    api.work()
    return campaign


def answer(api, campaign, truth, count):
    """Give `count` true answers, a few at a time, and let the workers take them in."""
    for start in range(0, count, 10):
        asked = {"annotator": "one", "count": min(10, count - start), "wait": 0}
        queries = api.post(f"/campaigns/{campaign.id}/ask", json=asked).json()["queries"]
        campaign.tell({query["id"]: truth[query["row"]] for query in queries})
        api.work()


def audit_of(api, campaign):
    with api.service.database.read() as connection:
        return campaign_audit.rows(connection, campaign.id)
