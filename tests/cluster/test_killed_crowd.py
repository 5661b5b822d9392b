from tests.cluster.conftest import LEASE
from tests.support.services import embedded


def test_a_costed_crowd_trial_is_the_same_after_a_kill(tmp_path, steering):
    cost = {"by": "class", "prices": {"class_0": 0.5}}
    spec = steering.spec(
        strategies=[{"name": "per_cost", "base": steering.strategy}],
        oracle={"name": "crowd", "combine": "dawid_skene", "cost": cost},
        repeats=3,
    )
    with embedded(tmp_path, workers=1, lease_seconds=LEASE) as laptop:
        api = laptop.api
        expected = api.results(api.finish(**spec))
        steering.slow_down()
        disturbed = api.submit(**spec)
        steering.hold(laptop.server)
        (held,) = api.running_trials(disturbed)
        assert held["rounds"] > 0
        laptop.server.kill()

        steering.speed_up()
        laptop.serve("--workers", 1)
        assert api.wait(disturbed)["status"] == "succeeded"
        assert api.fetch(f"/trials/{held['id']}")["attempts"] == 2
        assert api.results(disturbed) == expected
