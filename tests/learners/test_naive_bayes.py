import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.naive_bayes import MultinomialNB

from askwell.core.learner import NEGLIGIBLE, Model, Reduction
from askwell.errors import InvalidInput
from askwell.learners.naive_bayes import NaiveBayesModel
from askwell.learners.naive_bayes_counts import WordCounts
from askwell.testing.trials import state_of

ALPHA = 0.3
LEARNER = {"name": "naive_bayes", "alpha": ALPHA}


def documents(classes, rate=0.4, rows=45):
    """Fractional counts, with an empty labelled row, an empty pool row and an unused word."""
    generator = np.random.default_rng(classes)
    labels = np.arange(rows) % classes
    counts = generator.poisson(rate * (1 + (np.arange(25) % classes == labels[:, None])))
    counts = counts * generator.uniform(0.9, 1.1, counts.shape)
    counts[[1, rows - 1]] = counts[:, 3] = 0
    return counts, labels


def refit(counts, labels, classes, targets):
    model = MultinomialNB(alpha=ALPHA).fit(counts, labels)
    probabilities = np.zeros((len(targets), classes))
    probabilities[:, model.classes_] = model.predict_proba(targets)
    return probabilities


def reduced(after, before):
    return {
        Reduction.LOG: entropy(after, axis=1).mean(),
        Reduction.ZERO_ONE: 1 - after.max(axis=1).mean(),
        Reduction.CHANGE: np.abs(after - before).sum(axis=1).mean(),
    }


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("classes", "labelled", "rate"),
    [(2, 7, 0.4), (11, 14, 0.4), (11, 9, 0.4), (2, 7, 400), (4, 9, 400)],
    ids=["two", "many", "unseen", "long", "long-several"],
)
def test_predictions_and_look_aheads_match_scikit_learn(layout, classes, labelled, rate):
    counts, labels = documents(classes, rate)
    state = state_of(layout(counts), labels, list(range(labelled)), learner=LEARNER)
    model, targets, candidates = state.model, state.pool, state.pool[-3:]
    known, pool = list(range(labelled)), counts[labelled:]
    before = refit(counts[known], labels[known], classes, pool)
    np.testing.assert_allclose(model.predict_proba(targets), before, atol=1e-9, rtol=0)

    foreseen = {kind: model.look_ahead(candidates, targets, kind) for kind in Reduction}
    assert np.isfinite(list(foreseen.values())).all()
    positions, answers = np.divmod(np.arange(3 * classes), classes)
    in_full = model.predict_proba_after(candidates[positions], answers, targets)
    predicted = model.predict_after(candidates[positions], answers, targets)
    assert (predicted == in_full.argmax(axis=2)).all()
    for pair, (position, answer) in enumerate(zip(positions, answers, strict=True)):
        rows = [*known, candidates.rows[position]]
        after = refit(counts[rows], [*labels[known], answer], classes, pool)
        np.testing.assert_allclose(in_full[pair], after, atol=1e-9, rtol=0)
        if before[position - 3, answer] > NEGLIGIBLE:
            for kind, expected in reduced(after, before).items():
                assert foreseen[kind][position, answer] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("reduction", Reduction)
def test_the_generic_refit_gives_the_same_look_ahead(reduction):
    state = state_of(*documents(4), [0, 1, 2, 4], learner=LEARNER)
    asked = (state.pool[:4], state.pool, reduction)
    refitted = Model.look_ahead(state.model, *asked)
    np.testing.assert_allclose(refitted, state.model.look_ahead(*asked), atol=1e-9, rtol=0)


def test_a_model_has_the_same_bits_however_it_was_reached():
    counts, labels = documents(3)
    state = state_of(sparse.csr_array(counts), labels, list(range(30)), learner=LEARNER)
    fit, points, models = state.learner.fit, state.problem.points, [None]
    for size in (3, 4, 9, 10, 30):
        models.append(fit(state.evidence.subset(np.arange(size)), models[-1]))
        models[-1].predict_proba(points)
    models.append(fit(state.evidence.bootstrap(1), models[-1]))
    for model in reversed(models[1:]):
        running, fresh = model.predict_proba(points), fit(model.evidence)
        assert (running[5:12] == fresh.predict_proba(points[5:12])).all()
        assert (running == fresh.predict_proba(points)).all()


def test_any_counts_make_a_model_and_can_be_looked_ahead_from_without_moving_the_prior():
    counts, labels = documents(3)
    state = state_of(counts, labels, [0, 1, 2], learner=LEARNER)
    soft = np.random.default_rng(0).dirichlet(np.ones(3), len(counts))
    table, weights = 0.1 * soft.T @ counts, np.array([5.0, 6.5, 7.0])

    def plain(table):
        shares = (table + ALPHA) / (table + ALPHA).sum(axis=1, keepdims=True)
        return softmax(counts[3:] @ np.log(shares).T + np.log(weights), axis=1)

    by_class = [WordCounts.of(row) for row in table]
    model = NaiveBayesModel(state.learner, state.evidence, ALPHA, by_class, weights)
    np.testing.assert_allclose(model.predict_proba(state.pool), plain(table), atol=1e-9)
    words = 10.0 * (np.arange(25) < 4)[None]
    wanted = np.array([[False, True, False]])
    foreseen = model.look_ahead_from(words, wanted, state.pool, Reduction.CHANGE, weight=0)
    expected = reduced(plain(table + wanted.T * words), plain(table))[Reduction.CHANGE]
    np.testing.assert_allclose(foreseen, [[0, expected, 0]], atol=1e-9)


def test_negative_features_are_refused():
    counts, labels = documents(2)
    with pytest.raises(InvalidInput, match="never negative"):
        state_of(counts - 1, labels, [0, 1], learner="naive_bayes")
