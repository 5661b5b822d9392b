import pytest

from tests.support import made_up


@pytest.fixture
def stage(api):
    """Submits an experiment, stores what each arm is said to have found, and gives its id.

    An arm lists a trial for each repeat and then data set: a curve of the metric, a level score,
    a dict of series, an error message, or None for one that has not finished.
    """

    def stage(arms, budget=2, datasets=("iris",), metric="accuracy", on=api, **spec):
        count = len(next(iter(arms.values())))
        other = "greedy_sampling" if metric == "rmse" else "margin"
        strategies = [
            {"name": "random" if label == "random" else other, "label": label} for label in arms
        ]
        defaults = {"strategies": strategies, "repeats": count // len(datasets)}
        experiment = on.submit(datasets=datasets, budget=budget, metric=metric, **defaults | spec)
        found = {}
        for at, trial in enumerate(one for row in zip(*arms.values(), strict=True) for one in row):
            trial = [trial] * (budget + 1) if isinstance(trial, float) else trial
            if trial is not None:
                found[at] = {metric: trial} if isinstance(trial, list) else trial
        made_up.finish(on.service, experiment, found, budget)
        return experiment

    return stage
