import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.campaigns import Annotator, blobs, csv_of, start
from tests.support.processes import wait_until
from tests.support.services import Api, embedded

EACH = 12


def persistently(action):
    """Send again until a server answers, as a client must that cannot know what arrived."""
    for _ in range(1200):
        try:
            return action()
        except httpx.TransportError:
            time.sleep(0.1)
    raise TimeoutError


def test_ten_annotators_and_a_killed_server_lose_and_double_nothing(tmp_path):
    points, labels = blobs(300)
    acknowledged = []
    with embedded(tmp_path, workers=1, lease_seconds=2) as laptop:
        spec = {"classes": ["ant", "bee", "cow"], "learner": "parzen", "audit": 10}
        campaign_id = start(laptop.api, csv_of(points, labels, known=range(3)), **spec)

        def answer_one(annotator):
            (query,) = wait_until(lambda: persistently(annotator.ask))
            persistently(lambda: annotator.tell(query, labels[query["row"]]))
            acknowledged.append((query["row"], labels[query["row"]], annotator.name))

        def work(name):
            with Api(laptop.api.url) as api:
                for _ in range(EACH):
                    answer_one(Annotator(api, campaign_id, name))

        with ThreadPoolExecutor(10) as threads:
            sessions = [threads.submit(work, f"annotator {number}") for number in range(10)]
            wait_until(lambda: len(acknowledged) >= 4 * EACH, every=0.001)
            laptop.server.kill()
            assert len(acknowledged) < 10 * EACH
            laptop.serve("--workers", 1)
            for session in sessions:
                session.result()

        assert laptop.api.fetch(f"/campaigns/{campaign_id}")["answered"] == 10 * EACH
        stored = laptop.api.fetch(f"/campaigns/{campaign_id}/export", table="labels", format="json")
    told = [(one["row"], one["label"], one["annotator"]) for one in stored if one["annotator"]]
    assert sorted(told) == sorted(acknowledged)
    assert len({row for row, _, _ in told}) == 10 * EACH
