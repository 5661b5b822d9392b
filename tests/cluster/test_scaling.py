"""Sharing steps, taking turns, and many workers at once."""

import psutil
import psycopg

from tests.support.processes import wait_until
from tests.support.services import cluster, embedded, paced


def jobs(api):
    return {slot["job"]: slot for slot in api.fetch("/workers")["items"]}


def wait_until_shared(api, experiment_id):
    (trial,) = api.summaries(experiment_id)
    wait_until(lambda: jobs(api).get("score_blocks", {}).get("subject") == trial["id"])
    wait_until(lambda: len(api.summaries(experiment_id)[0]["workers"]) == 2)


def frozen_helper(api):
    """A process that is scoring another's blocks, frozen so that it cannot take the trial over."""
    if helper := jobs(api).get("score_blocks"):
        process = psutil.Process(int(helper["name"].split(":")[1]))
        process.suspend()
        if jobs(api).get("score_blocks", {}).get("name") == helper["name"]:
            return process
        process.resume()


def test_idle_workers_share_a_slow_step_and_may_die_doing_so(tmp_path, postgres, redis, steering):
    with cluster(tmp_path, postgres.new_database(), redis.url, workers=2) as servers:
        api, spec = servers.api, steering.spec(blocks=20, budget=100)
        expected = api.results(api.finish(**spec))

        steering.slow_down()
        shared = api.submit(**spec)
        wait_until_shared(api, shared)
        wait_until(lambda: frozen_helper(api)).kill()
        wait_until(lambda: len(api.summaries(shared)[0]["workers"]) == 3)  # Its successor joins in.
        steering.speed_up()
        assert api.wait(shared)["status"] == "succeeded"
        assert api.results(shared) == expected
        assert api.summaries(shared)[0]["attempts"] == 1

        plain = api.submit(**paced(0, budget=100) | {"strategies": ["one_second"]})
        wait_until_shared(api, plain)
        api.post(f"/experiments/{plain}/cancel")
        api.finish(**paced(0, budget=3) | {"strategies": ["one_second"]})
        wait_until(lambda: api.post("/estimates", json=paced(0)).json()["cpu_seconds"])

        # Every slot owns a slow step and none is free to help.
        size = {"blocks": 20, "budget": 4, "repeats": 2}
        quick, slow = (api.results(api.finish(**paced(pace, **size))) for pace in (0, 0.03))
        assert slow == quick


def test_a_small_experiment_passes_a_huge_one_and_a_cancel_frees_the_workers(tmp_path):
    with embedded(tmp_path, workers=2) as laptop:
        api = laptop.api
        # A single round of these lasts longer than the test may wait.
        huge = api.submit(**paced(0.4, blocks=900, repeats=50, datasets=["digits"]))
        wait_until(lambda: set(jobs(api)) == {"run_trials"})
        assert api.experiment(huge)["stalled"] is None

        api.finish(**paced(0, budget=3))
        assert {(one["rounds"], one["attempts"]) for one in api.summaries(huge)} == {(0, 1)}

        api.post(f"/experiments/{huge}/cancel")
        wait_until(lambda: set(jobs(api)) == {None})

        stuck = api.submit(**paced(0, repeats=2) | {"strategies": ["stuck"]})
        wait_until(lambda: set(jobs(api)) == {"run_trials"})
        api.delete(f"/experiments/{stuck}")
        api.finish(**paced(0, budget=3))


def test_sixteen_slots_agree_with_one_and_keep_their_connections_bounded(
    tmp_path, api, postgres, redis
):
    spec = {"datasets": ["wine"], "strategies": ["random", "margin"], "learner": "parzen"}
    spec |= {"repeats": 100, "budget": 3}
    database_url, counts = postgres.new_database(), []
    with (
        cluster(tmp_path, database_url, redis.url, workers=2, concurrency=8) as servers,
        psycopg.connect(database_url, autocommit=True) as observer,
    ):

        def has_ended():
            ours = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            counts.append(observer.execute(ours).fetchone()[0])
            return servers.api.experiment(experiment_id)["finished_at"]

        experiment_id = servers.api.submit(**spec)
        wait_until(has_ended)
        assert servers.api.results(experiment_id) == api.results(api.finish(**spec))
    # Two for each slot and the scheduler, the API's one in use, and the observer.
    assert max(counts) <= 2 * 17 + 2
