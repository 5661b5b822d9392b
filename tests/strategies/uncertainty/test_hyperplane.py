import pytest

from askwell.testing.trials import dataset_of, simulation, state_of

LINEAR = {"name": "svm", "kernel": "linear"}


def asked(strategy, positions, count=1):
    """The positions picked on a line whose boundary is at 0."""
    positions = [-1, 1, *positions]
    labels = [position > 0 for position in positions]
    state = state_of([[at] for at in positions], labels, [0, 1], strategy, learner=LINEAR)
    return [positions[query.row] for query in state.plan.strategy.ask(state, count)]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("min_hyperplane", [0.1, 0.7, -2]),
        ("max_hyperplane", [-2, 0.7, 0.1]),
        ("tradeoff_hyperplane", [0.1, -2, 0.7]),
        ({"name": "tradeoff_hyperplane", "nearest_share": 1}, [0.1, 0.7, -2]),
        ({"name": "tradeoff_hyperplane", "nearest_share": 0}, [-2, 0.7, 0.1]),
    ],
)
def test_the_order_of_picks(strategy, expected):
    assert asked(strategy, [-2, 0.1, 0.7], count=3) == expected


@pytest.mark.parametrize("batch_size", [1, 3])
def test_turns_run_on_from_round_to_round(batch_size):
    # Every pool row is outside the margin, so the boundary stays at 0.
    positions = [-1, 1, 9, *range(2, 14)]
    trial = simulation(
        dataset_of([[at] for at in positions], [at > 0 for at in positions]),
        {"name": "tradeoff_hyperplane", "nearest_share": 0.25},
        learner=LINEAR,
        split={"test_rows": [2], "initial_rows": [0, 1]},
        preprocess="none",
        budget=6,
        batch_size=batch_size,
    ).finish()
    assert [positions[query["row"]] for query in trial.queries] == [2, 13, 12, 11, 3, 10]
