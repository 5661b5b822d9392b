"""What a method's author does, through the names that `askwell` exports."""

import runpy
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import askwell
from askwell.catalog import catalog
from askwell.core.sharing import compute_alone
from askwell.strategies.uncertainty.sampling import Margin
from askwell.testing import conformance
from askwell.testing.conformance import CHECKS, case_for
from askwell.testing.trials import dataset_of, simulation

pytestmark = pytest.mark.usefixtures("own_registry")

FEATURES = np.random.default_rng(0).normal(size=(3000, 3))
DATASET = dataset_of(FEATURES, FEATURES[:, 0] > 0)
CELL = """
from typing import Literal
import askwell

class {title}(askwell.Strategy):
    "{title} {sign}"
    name: Literal["{name}"] = "{name}"

    def score(self, state, candidates):
        return {sign} * candidates.rows
"""


def define(module="__main__", title="Mine", name="mine", sign=1):
    exec(CELL.format(title=title, name=name, sign=sign), {"__name__": module})


def block_counts(strategy):
    trial, counts = simulation(DATASET, strategy, budget=1, learner="logistic"), []
    trial.run.state.sharer = lambda step: counts.append(step.block_count) or compute_alone(step)
    trial.finish()
    return counts


@pytest.mark.parametrize("name", askwell.__all__)
def test_every_exported_name_resolves(name):
    assert getattr(askwell, name) is not None


@pytest.mark.parametrize(("module", "title"), [("__main__", "Renamed"), ("reloaded", "Mine")])
def test_defining_a_class_again_replaces_it(module, title):
    def first_row():
        return simulation(DATASET, "mine", budget=1).finish().queries[0]["row"]

    define(module)
    assert first_row() > 2900 and "Mine 1" in [one.summary for one in catalog().strategies]
    define(module, title, sign=-1)
    assert first_row() < 100 and f"{title} -1" in [one.summary for one in catalog().strategies]


def test_another_module_s_name_cannot_be_taken():
    with pytest.raises(TypeError, match="'margin' already exists in askwell"):
        define(name="margin")
    define("package")
    with pytest.raises(TypeError, match="'mine' already exists in package"):
        define("package", title="Other")


@pytest.mark.parametrize("scores", [[1.0, 2.0, 3.0], 1.0, [[1.0]]])
@pytest.mark.parametrize("wrapper", [None, "information_density", "per_cost"])
def test_a_score_of_the_wrong_shape_is_an_error(scores, wrapper):
    class Short(askwell.Strategy):
        name: Literal["short"] = "short"

        def score(self, state, candidates):
            return np.array(scores)

    strategy = {"name": wrapper, "base": "short"} if wrapper else "short"
    with pytest.raises(ValueError, match=r"short.score must give one number for each of its \d+"):
        simulation(DATASET, strategy, budget=2).finish()


def test_a_list_parameter_works_in_shared_blocks():
    class Weighted(askwell.Strategy):
        name: Literal["weighted"] = "weighted"
        needs = frozenset({askwell.POOL, askwell.DENSE})
        weights: list[float]

        def score(self, state, candidates):
            return candidates.matrix[:, :2] @ state.remember(self, lambda: np.array(self.weights))

    given = {"name": "weighted", "weights": [0, 1]}
    assert block_counts(given) == [8]
    trial = simulation(DATASET, given, budget=1).finish()
    assert FEATURES[trial.queries[0]["row"], 1] > 2.5
    for check in CHECKS:
        check(case_for(given))


def test_only_a_score_that_is_marked_stays_in_one_block():
    class Slower(Margin):
        name: Literal["slower"] = "slower"

        def score(self, state, candidates):
            return super().score(state, candidates)

    class Quick(Slower):
        name: Literal["quick"] = "quick"

        @askwell.vectorized
        def score(self, state, candidates):
            return super().score(state, candidates)

    assert [block_counts(name) for name in ("margin", "slower", "quick")] == [[], [8], []]


def test_conformance_finds_a_score_that_depends_on_earlier_blocks():
    class Counting(askwell.Strategy):
        name: Literal["counting"] = "counting"

        def score(self, state, candidates):
            calls = state.this_round("calls", list)
            calls.append(None)
            return np.full(len(candidates), len(calls))

    with pytest.raises(AssertionError):
        conformance.scores_the_same_on_another_worker(case_for("counting"))


def test_timing_methods_that_a_plug_in_still_defines_are_ignored():
    class Timed(askwell.Strategy):
        name: Literal["timed"] = "timed"

        def score(self, state, candidates):
            return candidates.squared_norms

        def candidate_seconds(self, shape, learner):
            return 100 * learner.predict_seconds(shape)

        def round_seconds(self, shape, learner):
            return 1 + super().round_seconds(shape, learner)

    spec = {"datasets": ["wine"], "strategies": ["timed"], "budget": 3, "repeats": 2}
    assert list(askwell.run(spec, workers=1, progress=False).summary["strategy"]) == ["timed"]


def test_the_pytorch_example_learns_and_repeats_itself():
    pytest.importorskip("skorch")
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pytorch_model.py"))
    case = case_for(learner={"name": "network", "epochs": 10})
    conformance.resumes_from_its_log(case)
    conformance.keeps_a_column_for_an_unseen_class(case)
    assert case.run().curve["accuracy"][-1] > 0.7


def test_a_pipeline_that_starts_with_a_vectorizer_gets_the_raw_text():
    # Only the case of one word tells the classes apart, and word counts do not keep it.
    texts = [f"Note {row} says that it is {('fine', 'FINE')[row % 2]} today" for row in range(80)]
    frame = pd.DataFrame({"message": texts, "label": ["calm", "loud"] * 40})
    pipeline = make_pipeline(TfidfVectorizer(lowercase=False), MultinomialNB())
    arms = [{"name": "random", "learner": "logistic"}, {"name": "margin", "learner": pipeline}]
    spec = {"strategies": arms, "budget": 4, "repeats": 2}
    result = askwell.run(spec, frame, label="label", text="message", workers=1, progress=False)
    finals = result.summary.set_index("strategy")["final"]
    assert finals["margin"] == 1 and finals["random"] < 0.8
    with pytest.raises(askwell.AskwellError, match="needs a column of text"):
        askwell.run(spec | {"datasets": ["wine"]}, workers=1, progress=False)
