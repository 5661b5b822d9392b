from tests.support.processes import wait_until
from tests.support.services import embedded, paced


def test_a_costed_crowd_trial_is_the_same_after_a_kill(tmp_path):
    def spec(seconds):
        cost = {"by": "class", "prices": {"class_0": 0.5}}
        (base,) = paced(seconds)["strategies"]
        return paced(
            seconds,
            strategies=[{"name": "per_cost", "base": base}],
            oracle={"name": "crowd", "combine": "dawid_skene", "cost": cost},
        )

    with embedded(tmp_path, workers=1, lease_seconds=2) as laptop:
        api = laptop.api
        expected = api.results(api.finish(**spec(0)))
        disturbed = api.submit(**spec(0.06))
        wait_until(lambda: api.summaries(disturbed)[0]["rounds"])
        laptop.server.kill()

        laptop.serve("--workers", 1)
        assert api.wait(disturbed)["status"] == "succeeded"
        assert api.summaries(disturbed)[0]["attempts"] == 2
        assert api.results(disturbed) == expected
