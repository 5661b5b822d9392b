import numpy as np
import pytest
from scipy import sparse

from askwell.core import sharing
from askwell.core.learner import Learner, Model, Reduction
from askwell.testing.trials import state_of
from tests.support.reference_learners import NAIVE_BAYES, PARZEN, documents, reduced, refit

FEATURES, LABELS = documents(3, rows=30)
KNOWN = list(range(8))
either_learner = pytest.mark.parametrize("learner", [NAIVE_BAYES, PARZEN], ids=["bayes", "parzen"])


def start(learner, name, **parameters):
    strategy = {"name": name, **parameters}
    state = state_of(sparse.csr_array(FEATURES), LABELS, KNOWN, strategy, learner=learner)
    return state, state.plan.strategy


def plain_score(learner, row, targets, reduction, bags=(KNOWN,)):
    def predict(rows, extra_rows=(), extra_labels=()):
        training = [(FEATURES[[*bag, *extra_rows]], [*LABELS[bag], *extra_labels]) for bag in bags]
        return np.mean([refit(learner, *pair, 3, FEATURES[rows]) for pair in training], axis=0)

    before = predict(targets)
    after = [reduced(predict(targets, [row], [label]), before)[reduction] for label in range(3)]
    expected = predict([row])[0] @ after
    return expected if reduction == "change" else reduced(before, before)[reduction] - expected


@either_learner
@pytest.mark.parametrize("loss", ["log", "zero_one"])
@pytest.mark.parametrize(("candidates", "targets"), [("all", "all"), (6, 9)])
def test_eer_asks_a_batch_of_the_best_by_plain_refits(learner, loss, candidates, targets):
    state, eer = start(learner, "eer", loss=loss, candidates=candidates, targets=targets)
    offered, sampled = eer.offer(state, 3).rows, state.sample_pool(targets, "targets").rows
    assert (len(offered), len(sampled)) == ((22, 22) if targets == "all" else (6, 9))
    expected = np.array([plain_score(learner, row, sampled, loss) for row in offered])
    best, queries = np.argsort(-expected)[:3], eer.ask(state, 3)
    assert [query.row for query in queries] == offered[best].tolist()
    assert [query.score for query in queries] == pytest.approx(expected[best], abs=1e-9)


@pytest.mark.parametrize(("name", "size"), [("eer", "candidates"), ("output_change", "shortlist")])
def test_a_small_sample_still_fills_the_batch(name, size):
    state, strategy = start(PARZEN, name, **{size: 2})
    assert len({query.row for query in strategy.ask(state, 5)}) == 5


@either_learner
@pytest.mark.parametrize("loss", ["log", "zero_one"])
def test_bagged_eer_tells_every_member_the_answer(learner, loss):
    state, eer = start(learner, "eer", loss=loss, bags=3)
    bags = [state.evidence.bootstrap(member).rows for member in (1, 2, 3)]
    candidates = state.pool[:3]
    expected = [plain_score(learner, row, state.pool.rows, loss, bags) for row in candidates.rows]
    assert eer.score(state, candidates) == pytest.approx(expected, abs=1e-9)


@either_learner
@pytest.mark.parametrize("name", ["eer", "output_change", "curiosity"])
def test_one_block_and_many_give_the_same_scores(monkeypatch, learner, name):
    state, strategy = start(learner, name)
    together = state.score(strategy, state.pool)
    monkeypatch.setattr(sharing, "BLOCK_VALUES", 1)
    state, strategy = start(learner, name)
    np.testing.assert_allclose(state.score(strategy, state.pool), together, atol=1e-15, rtol=0)


@either_learner
def test_the_generic_refits_agree_with_the_closed_forms(learner):
    state, _ = start(learner, "eer")
    model, candidates, targets = state.model, state.pool[:4], state.pool
    for reduction in Reduction:
        refitted = Model.look_ahead(model, candidates, targets, reduction)
        assert refitted == pytest.approx(model.look_ahead(candidates, targets, reduction), abs=1e-9)
    supposed = (candidates, np.array([2, 0, 1, 0]), targets)
    refitted = Model.predict_proba_after(model, *supposed)
    assert refitted == pytest.approx(model.predict_proba_after(*supposed), abs=1e-9)
    assert (Model.predict_after(model, *supposed) == model.predict_after(*supposed)).all()


class Stubborn(Learner):
    def fit(self, evidence, previous=None):
        return StubbornModel(self, evidence)


class StubbornModel(Model):
    def predict_proba(self, points):
        return np.array([np.roll([0.7, 0.3, 0.0], row) for row in points.rows])


@pytest.mark.parametrize(
    "strategy",
    [{"name": "eer"}, {"name": "eer", "loss": "zero_one", "bags": 2}, {"name": "output_change"}],
)
def test_a_model_that_ignores_its_data_scores_zero(strategy):
    state, strategy = start(PARZEN, **strategy)
    stubborn = state.view(Stubborn(name="stubborn"), state.problem, 0)
    assert strategy.score(stubborn, state.pool[:5]) == pytest.approx(0, abs=1e-12)


@either_learner
def test_output_change_scores_the_smallest_margins(learner):
    state, strategy = start(learner, "output_change", shortlist=4)
    pool = state.pool.rows
    ranked = np.sort(refit(learner, FEATURES[KNOWN], LABELS[KNOWN], 3, FEATURES[pool]))
    listed = pool[np.argsort(ranked[:, -1] - ranked[:, -2])[:4]]
    expected = {row: plain_score(learner, row, pool, "change") for row in listed}
    asked = {query.row: query.score for query in strategy.ask(state, 4)}
    assert asked == pytest.approx(expected, abs=1e-9)


def test_a_duplicate_of_a_row_labelled_many_times_changes_almost_nothing():
    features = np.array([[0.0]] * 41 + [[10.0], [5.0], [5.5]])
    labels = [0] * 41 + [1, 0, 1]
    state = state_of(features, labels, [*range(40), 41], "output_change", learner=PARZEN)
    duplicate, *others = state.plan.strategy.score(state, state.pool)
    assert 0 < duplicate < min(others) / 40
