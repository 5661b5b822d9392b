"""Sharing steps, taking turns, and many workers at once."""

import os
import signal

import psycopg

from tests.support.processes import wait_until
from tests.support.services import cluster, embedded, paced


def jobs(api):
    return {slot["job"]: slot for slot in api.fetch("/workers")["items"]}


def test_idle_workers_share_a_slow_step_and_may_die_doing_so(tmp_path, postgres, redis):
    with cluster(tmp_path, postgres.new_database(), redis.url, workers=2) as servers:
        api, size = servers.api, {"blocks": 20, "budget": 4}
        (expected,) = api.results(api.finish(**paced(0, **size)))

        shared = api.finish(**paced(0.05, **size))
        assert api.results(shared) == [expected]
        assert len(api.summaries(shared)[0]["workers"]) == 2

        plain = api.finish(**paced(0, budget=3) | {"strategies": ["one_second"]})
        assert len(api.summaries(plain)[0]["workers"]) == 2
        wait_until(lambda: api.post("/estimates", json=paced(0)).json()["cpu_seconds"])

        # Every slot owns a slow step and none is free to help.
        assert api.results(api.finish(**paced(0.03, **size, repeats=2)))[0] == expected

        bereaved = api.submit(**paced(0.05, **size))
        wait_until(lambda: api.summaries(bereaved)[0]["rounds"])
        helper = wait_until(lambda: jobs(api).get("score_blocks"))
        os.kill(int(helper["name"].split(":")[1]), signal.SIGKILL)
        api.wait(bereaved)
        assert api.results(bereaved) == [expected]
        assert api.summaries(bereaved)[0]["attempts"] == 1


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
