"""Naive Bayes and Parzen windows the plain way, as the truth for their tuned code."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.naive_bayes import MultinomialNB

from askwell.core.learner import NEGLIGIBLE, Reduction

ALPHA, GAMMA = 0.3, 0.2
NAIVE_BAYES = {"name": "naive_bayes", "alpha": ALPHA}
PARZEN = {"name": "parzen", "gamma": GAMMA}


def documents(classes, rate=0.4, rows=45):
    """Fractional counts, with an empty labelled row, an empty pool row and an unused word."""
    generator = np.random.default_rng(classes)
    labels = np.arange(rows) % classes
    counts = generator.poisson(rate * (1 + (np.arange(25) % classes == labels[:, None])))
    counts = counts * generator.uniform(0.9, 1.1, counts.shape)
    counts[[1, rows - 1]] = counts[:, 3] = 0
    return counts, labels


def refit(learner, features, labels, classes, targets):
    """Class probabilities of `targets`."""
    if learner is PARZEN:
        votes = np.exp(-GAMMA * cdist(targets, features, "sqeuclidean"))
        masses = 0.001 + votes @ np.eye(classes)[labels]
        return masses / masses.sum(axis=1, keepdims=True)
    model = MultinomialNB(alpha=ALPHA).fit(features, labels)
    probabilities = np.zeros((len(targets), classes))
    probabilities[:, model.classes_] = model.predict_proba(targets)
    return probabilities


def reduced(after, before):
    return {
        Reduction.LOG: entropy(after, axis=1).mean(),
        Reduction.ZERO_ONE: 1 - after.max(axis=1).mean(),
        Reduction.CHANGE: np.abs(after - before).sum(axis=1).mean(),
    }


def assert_matches_refits(state, learner, features, labels):
    """Check predictions, and every kind of look-ahead from the last three rows of the pool."""
    model, targets, candidates = state.model, state.pool, state.pool[-3:]
    known, pool, classes = state.evidence.rows, features[targets.rows], state.shape.classes
    before = refit(learner, features[known], labels[known], classes, pool)
    np.testing.assert_allclose(model.predict_proba(targets), before, atol=1e-9, rtol=0)

    foreseen = {kind: model.look_ahead(candidates, targets, kind) for kind in Reduction}
    assert np.isfinite(list(foreseen.values())).all()
    positions, answers = np.divmod(np.arange(3 * classes), classes)
    in_full = model.predict_proba_after(candidates[positions], answers, targets)
    predicted = model.predict_after(candidates[positions], answers, targets)
    assert (predicted == in_full.argmax(axis=2)).all()
    for pair, (position, answer) in enumerate(zip(positions, answers, strict=True)):
        rows = [*known, candidates.rows[position]]
        after = refit(learner, features[rows], [*labels[known], answer], classes, pool)
        np.testing.assert_allclose(in_full[pair], after, atol=1e-9, rtol=0)
        if before[position - 3, answer] > NEGLIGIBLE:
            for kind, expected in reduced(after, before).items():
                assert foreseen[kind][position, answer] == pytest.approx(expected, abs=1e-9)


def assert_same_bits_by_any_route(state):
    """Check models that were updated, and then asked out of order, against fresh ones."""
    fit, points, models = state.learner.fit, state.problem.points, [None]
    for size in (3, 4, 9, 10, 30):
        models.append(fit(state.evidence.subset(np.arange(size)), models[-1]))
    models.append(fit(state.evidence.bootstrap(1), models[-1]))
    for model in [*models[1:], *models[:0:-1]]:
        running, fresh = model.predict_proba(points), fit(model.evidence)
        assert (running[5:22] == fresh.predict_proba(points[5:22])).all()
        assert (running == fresh.predict_proba(points)).all()
