"""Time a very long stream, and uncertainty streams beside scikit-activeml's.

python -m benchmarks.streams
"""

import sys
from time import perf_counter

import numpy as np
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.stream import FixedUncertainty, VariableUncertainty
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from askwell.datasets.sources.separable import Sphere
from askwell.testing.trials import dataset_of, simulation
from benchmarks.service import embedded
from benchmarks.timing import Comparison, duration, report, timed

LONG_STREAM = 1_000_000
LONG_STREAM_SECONDS = 5
INITIAL = 20
GAMMA = 0.05


def long_stream():
    """From submission over HTTP to the stored result, with the data generated on the way."""
    spec = {"strategies": ["dkm_perceptron"], "scenario": "stream", "repeats": 1, "budget": 10**4}
    rows = -(-LONG_STREAM * 10 // 7) + 11  # The default split holds out 30%, and 10 are initial.
    with embedded(workers=1) as deployment:
        deployment.api.finish(datasets=["sphere"], **spec)
        started = perf_counter()
        experiment = deployment.api.finish(datasets=[{"name": "sphere", "rows": rows}], **spec)
        seconds = perf_counter() - started
        (trial,) = deployment.api.trials(experiment)
    assert trial["stop_reason"] == "pool_exhausted"
    print(
        f"A stream of {LONG_STREAM:,} rows: {duration(seconds)} (target {LONG_STREAM_SECONDS} s), "
        f"{duration(trial['seconds'])} of it in the trial; {len(trial['queries'])} stored queries; "
        f"error {1 - trial['curve']['accuracy'][-1]:.4%}\n"
    )
    return seconds > LONG_STREAM_SECONDS


def ours(features, labels, end, strategy, learner):
    split = {"test_rows": list(range(end, len(labels))), "initial_rows": list(range(INITIAL))}
    trial = simulation(
        dataset_of(features, labels),
        strategy,
        learner={"name": "parzen", "gamma": GAMMA} if learner == "parzen" else learner,
        scenario={"name": "stream", "order": "file"},
        split=split,
        preprocess="none",
        budget=end,
    )
    return [query["row"] for query in trial.finish().queries]


def theirs(features, labels, end, strategy, learner):
    """It refits, and scores the test rows, only when a label has been bought."""
    classes = np.unique(labels)
    if learner == "parzen":
        settings = {"metric_dict": {"gamma": GAMMA}, "class_prior": 0.001}
        model = ParzenWindowClassifier(classes=classes, **settings)
    else:
        solved = LogisticRegression(solver="newton-cg", tol=1e-7, warm_start=True)
        model = SklearnClassifier(solved, classes=classes)
    is_fixed = strategy == "fixed_uncertainty"
    sampler = FixedUncertainty(classes, budget=0.1) if is_fixed else VariableUncertainty(budget=0.1)
    known = list(range(INITIAL))
    model.fit(features[known], labels[known]).score(features[end:], labels[end:])
    for row in range(INITIAL, end):
        chosen = sampler.query(features[[row]], model)
        sampler.update(features[[row]], chosen)
        if len(chosen):
            known.append(row)
            model.fit(features[known], labels[known]).score(features[end:], labels[end:])
    return known[INITIAL:]


def tables():
    sphere = Sphere(rows=6000).load()
    for name, (features, labels) in {
        "breast_cancer": load_breast_cancer(return_X_y=True),
        "digits": load_digits(return_X_y=True),
        "sphere": (sphere.blocks[0].matrix, sphere.targets[0].values),
    }.items():
        order = np.random.default_rng(0).permutation(len(labels))
        # Both sides must know every class from the start, as they treat unseen ones differently.
        firsts = np.unique(labels[order], return_index=True)[1]
        order = np.concatenate([order[firsts], np.delete(order, firsts)])
        yield name, scale(features)[order], labels[order]


def comparisons():
    for name, features, labels in tables():
        end = len(labels) * 7 // 10
        for strategy in ("fixed_uncertainty", "variable_uncertainty"):
            for learner in ("logistic", "parzen"):
                job = features, labels, end, strategy, learner
                own = timed(lambda job=job: ours(*job))
                theirs(features, labels, 2 * INITIAL, strategy, learner)
                peer = timed(lambda job=job: theirs(*job), runs=1, warm_up=False)
                differing = len(set(own.result) ^ set(peer.result))
                yield Comparison(
                    f"{strategy}, {learner}, {name} ({end - INITIAL:,} rows)",
                    own.seconds,
                    "scikit-activeml",
                    peer.seconds,
                    10,
                    f"{differing} of {len(peer.result)} queries",
                )


if __name__ == "__main__":
    sys.exit(long_stream() | report(comparisons()))
