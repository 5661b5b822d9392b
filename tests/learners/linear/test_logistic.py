from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression

from askwell.core.dataset import BlockKind
from askwell.core.learner import NEGLIGIBLE, Model, Reduction
from askwell.core.points import Points
from askwell.learners.linear import logistic_basis, logistic_solver
from askwell.learners.linear.logistic import Logistic
from askwell.numerics.arrays import dense
from askwell.testing.trials import dataset_of, simulation, state_of

# Each is solved in another basis: rows labelled, columns, and the share of values that is stored.
LAYOUTS = {
    "narrow": (40, 6, 1),
    "narrow sparse": (40, 30, 0.2),
    "tall": (150, 130, 1),
    "wide": (30, 200, 1),
    "wide sparse": (30, 300, 0.2),
    "many sparse rows": (120, 300, 0.01),
}


def sample(layout, classes):
    labelled, columns, stored = LAYOUTS[layout]
    generator = np.random.default_rng(0)
    labels = np.arange(labelled + 30) % classes
    features = generator.normal(size=(len(labels), columns)) + 0.5
    features += 0.7 * generator.normal(size=(classes, columns))[labels]
    features *= generator.random(features.shape) < stored
    features /= np.sqrt(columns * stored / 6)
    return (features if stored == 1 else sparse.csr_array(features)), labels, labelled


def plain_probabilities(evidence, points, C=1.0):
    examples = dense(evidence.examples.matrix)
    solver = "newton-cholesky" if examples.shape[1] < 50 else "newton-cg"
    plain = LogisticRegression(C=C, solver=solver, tol=1e-12, max_iter=1000)
    plain.fit(examples, evidence.labels)
    probabilities = np.zeros((len(points), evidence.class_count))
    probabilities[:, plain.classes_] = plain.predict_proba(dense(points.matrix))
    return probabilities


def grown(evidence, learner, step=1):
    """The model that a run reaches by adding `step` labels at a time."""
    model = None
    for count in [*range(2, len(evidence), step), len(evidence)]:
        model = learner.fit_or_guess(evidence.subset(np.arange(count)), model)
    return model


# At this tolerance scikit-learn's line search reports that it has reached rounding error.
pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ine [Ss]earch")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_cold_and_warm_fits_match_scikit_learn(layout, classes):
    features, labels, labelled = sample(layout, classes)
    state = state_of(features, labels, range(labelled), learner={"name": "logistic", "C": 3})
    points = state.problem.points
    expected = plain_probabilities(state.evidence, points, C=3)
    for model in (state.model, grown(state.evidence, state.learner)):
        np.testing.assert_allclose(model.predict_proba(points), expected, atol=1e-6)
        logits = features @ model.coefficients + model.intercepts
        np.testing.assert_allclose(softmax(logits, axis=1), expected, atol=1e-6)


def test_the_layouts_reach_every_basis():
    reached = set()
    for layout in LAYOUTS:
        features, labels, labelled = sample(layout, 2)
        evidence = state_of(features, labels, range(labelled)).evidence
        reached.add(type(logistic_basis.basis_for(evidence, 1.0, None)))
    assert reached == set(logistic_basis.Basis.__subclasses__())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_look_ahead_matches_scikit_learn_refits(layout, classes):
    features, labels, labelled = sample(layout, classes)
    state = state_of(features, labels, range(labelled))
    # The last candidate repeats an example, so it adds nothing to their span.
    candidates, targets = state.problem.points[np.array([labelled, labelled + 1, 0])], state.pool
    before = plain_probabilities(state.evidence, targets)
    after = [
        [plain_probabilities(state.evidence.plus(row, label), targets) for label in range(classes)]
        for row in candidates.rows
    ]
    for reduction in Reduction:
        expected = [[reduction.mean(refit, before) for refit in refits] for refits in after]
        foreseen = state.model.look_ahead(candidates, targets, reduction)
        np.testing.assert_allclose(foreseen, expected, atol=2e-6)


@pytest.mark.parametrize("C", [1, 1e6])
@pytest.mark.parametrize("layout", ["narrow", "wide sparse", "many sparse rows"])
def test_predictions_after_a_known_or_new_label(layout, C):
    features, labels, labelled = sample(layout, 3)
    learner = {"name": "logistic", "C": C}
    state = state_of(features, labels, np.flatnonzero(labels[:labelled] != 1), learner=learner)
    candidates, supposed, targets = state.pool[np.array([0, 0, 5])], np.array([2, 1, 0]), state.pool
    expected = [
        plain_probabilities(state.evidence.plus(row, label), targets, C)
        for row, label in zip(candidates.rows, supposed, strict=True)
    ]
    after = state.model.predict_proba_after(candidates, supposed, targets)
    np.testing.assert_allclose(after, expected, atol=1e-5)
    predicted = state.model.predict_after(candidates, supposed, targets)
    np.testing.assert_array_equal(predicted, np.argmax(expected, axis=2))


@pytest.mark.parametrize("C", [1e-8, 1e-2, 1e3, 1e8])
@pytest.mark.parametrize("classes", [2, 4])
def test_look_ahead_matches_refits_with_any_penalty(classes, C):
    features, labels, labelled = sample("narrow", classes)
    state = state_of(features, labels, range(labelled), learner={"name": "logistic", "C": C})
    model, candidates, targets = state.model, state.pool[:5], state.pool
    is_possible = model.predict_proba(candidates) > NEGLIGIBLE
    for reduction in Reduction:
        expected = Model.look_ahead(model, candidates, targets, reduction)
        foreseen = model.look_ahead(candidates, targets, reduction)
        np.testing.assert_allclose(foreseen[is_possible], expected[is_possible], atol=2e-6)


def test_a_candidate_s_look_ahead_does_not_depend_on_the_others():
    features, labels, labelled = sample("narrow", 3)
    state = state_of(features, labels, range(labelled))
    together = state.model.look_ahead(state.pool, state.pool, Reduction.LOG)
    alone = state.model.look_ahead(state.pool[7:8], state.pool, Reduction.LOG)
    np.testing.assert_allclose(alone, together[7:8], rtol=0, atol=1e-13)


def test_look_ahead_over_several_blocks_of_candidates_and_new_targets():
    features, labels = np.random.default_rng(0).normal(size=(9000, 3)), np.arange(9000) % 3
    state = state_of(features, labels, range(12))
    candidates = state.pool[:70]
    for targets in (state.pool, state.pool[:50]):
        foreseen = state.model.look_ahead(candidates, targets, Reduction.CHANGE)
        after = plain_probabilities(state.evidence.plus(candidates.rows[-1], 1), targets)
        before = plain_probabilities(state.evidence, targets)
        assert foreseen[-1, 1] == pytest.approx(Reduction.CHANGE.mean(after, before), abs=2e-6)


def test_an_unseen_class_has_probability_zero_until_it_arrives():
    features, labels, _ = sample("narrow", 3)
    state = state_of(features, labels, [0, 2, 3, 5])
    model, pool = state.model, state.pool
    assert not model.predict_proba(pool)[:, 1].any()
    assert np.isneginf(model.decision_values(pool)[:, 1]).all()
    assert np.isfinite(model.hyperplane_distances(pool)).all()
    after = plain_probabilities(state.evidence.plus(pool.rows[0], 2), pool)
    foreseen = model.look_ahead(pool[:1], pool, Reduction.LOG)
    assert foreseen[0, 2] == pytest.approx(Reduction.LOG.mean(after, after), abs=2e-6)

    arrived = state.learner.fit(state.evidence.plus(1, 1), model)
    expected = plain_probabilities(arrived.evidence, pool)
    np.testing.assert_allclose(arrived.predict_proba(pool), expected, atol=1e-6)


@pytest.mark.parametrize("C", [1e-8, 1, 1e4])
@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_unscaled_features_with_any_penalty(load, C):
    features, labels = load(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(labels))[:120]
    state = state_of(features, labels, rows, learner={"name": "logistic", "C": C})
    expected = plain_probabilities(state.evidence, state.pool, C)
    model = grown(state.evidence, state.learner, step=3)
    np.testing.assert_allclose(model.predict_proba(state.pool), expected, atol=1e-5)


@pytest.mark.parametrize("C", [0.01, 1, 1e4, 1e8])
@pytest.mark.parametrize("classes", [2, 5])
def test_gross_outliers_give_one_model_from_any_start(classes, C):
    for seed in range(5):
        generator = np.random.default_rng(seed)
        labels = np.arange(40) % classes
        features = generator.normal(size=(40, 3)) + generator.normal(size=(classes, 3))[labels]
        features[generator.integers(30, size=3)] *= 1e5
        state = state_of(features, labels, range(30), learner={"name": "logistic", "C": C})
        warm = grown(state.evidence, state.learner).predict_proba(state.pool)
        np.testing.assert_allclose(warm, state.model.predict_proba(state.pool), atol=1e-5)


def test_columns_of_very_different_scales_with_almost_no_penalty():
    generator, labels = np.random.default_rng(0), np.arange(60) % 6
    features = generator.normal(size=(60, 20)) + 0.3 * generator.normal(size=(6, 20))[labels]
    features *= np.logspace(-3, 5, 20)
    for C in (1e-2, 1e8):
        state = state_of(features, labels, range(50), learner={"name": "logistic", "C": C})
        warm = grown(state.evidence, state.learner).predict_proba(state.pool)
        np.testing.assert_allclose(warm, state.model.predict_proba(state.pool), atol=1e-3)


def test_separable_rows_with_almost_no_penalty():
    from scipy.optimize import brentq

    # By symmetry the intercept is 0, and the weight solves w = 2·C / (1 + e^w).
    state = state_of([[-1], [1], [0.01]], [0, 1, 1], [0, 1], learner={"name": "logistic", "C": 1e8})
    weight = brentq(lambda weight: weight - 2e8 / (1 + np.exp(weight)), 0, 50)
    np.testing.assert_allclose(state.model.decision_values(state.pool)[0, 1], weight / 100, 1e-6)


@pytest.mark.parametrize("columns", [2, 200])
@pytest.mark.parametrize("value", [0.0, 3.0, 1e9])
def test_identical_rows_give_the_label_frequencies(columns, value):
    state = state_of(np.full((6, columns), value), [0, 0, 0, 1, 2, 2], range(5))
    np.testing.assert_allclose(state.model.predict_proba(state.pool), [[0.6, 0.2, 0.2]], atol=1e-5)


def test_a_million_sparse_columns_give_the_same_model_as_those_in_use():
    features, labels, labelled = sample("wide sparse", 3)
    spread = sparse.csr_array(
        (features.data, features.indices * 3000, features.indptr), (len(labels), 10**6)
    )
    narrow, wide = (state_of(matrix, labels, range(labelled)) for matrix in (features, spread))
    expected = narrow.model.predict_proba(narrow.pool)
    np.testing.assert_allclose(wide.model.predict_proba(wide.pool), expected, atol=1e-9)


def test_revised_labels_and_synthesized_points_are_learned():
    features, labels, labelled = sample("wide", 3)
    state = state_of(features, labels, range(labelled))
    revised = np.append(np.roll(state.evidence.labels, 1), 2)
    evidence = replace(state.evidence, labels=revised, vectors=(tuple(features[-1] * 2),))
    model, points = Logistic().fit(evidence, state.model), state.problem.points
    expected = plain_probabilities(evidence, points)
    np.testing.assert_allclose(model.predict_proba(points), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_step_of_the_hyperplane_distance_reaches_another_class(classes):
    features, labels, labelled = sample("narrow", classes)
    state = state_of(features, labels, range(labelled))
    model, point = state.model, state.pool[:1]
    (own,), (distance,) = model.predict(point), model.hyperplane_distances(point)
    normals = np.delete(model.coefficients.T - model.coefficients[:, own], own, axis=0)
    steps = distance * normals / np.linalg.norm(normals, axis=1, keepdims=True)
    assert (model.predict(Points(point.matrix + 0.999 * steps)) == own).all()
    assert (model.predict(Points(point.matrix + 1.001 * steps)) != own).any()
    probabilities = model.predict_proba(point)
    odds = probabilities / (1 - probabilities)
    np.testing.assert_allclose(model.decision_values(point), np.log(odds))


@pytest.mark.parametrize("layout", ["narrow", "wide sparse"])
def test_a_resumed_trial_has_the_same_bits(layout):
    features, labels, _ = sample(layout, 4)
    whole, resumed = (simulation(dataset_of(features, labels), "margin", budget=9) for _ in "ab")
    whole.finish()
    resumed.replay(whole.queries[:5], {name: values[:6] for name, values in whole.curve.items()})
    assert resumed.finish().queries == whole.queries
    assert resumed.curve == whole.curve


def test_a_model_outlives_the_fits_that_start_from_it():
    features, labels, labelled = sample("narrow", 3)
    state = state_of(features, labels, range(labelled))
    model, pool = state.model, state.pool
    before = model.predict_proba(pool)
    for row, label in [(labelled, 0), (labelled + 1, 2)]:
        later = state.learner.fit(state.evidence.plus(row, label), model)
        expected = plain_probabilities(later.evidence, pool)
        np.testing.assert_allclose(later.predict_proba(pool), expected, atol=1e-6)
    np.testing.assert_array_equal(model.predict_proba(pool), before)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_fit_that_cannot_converge_fails_with_advice():
    solver = logistic_solver.Solver(np.array([[1e200], [-1e200]]), 2, 1.0, has_blocks=True)
    with pytest.raises(ArithmeticError, match="standardize"):
        solver.minimise(np.array([0, 1]), logistic_solver.zero_weights(2, 1), 1e-6)


def test_on_noisy_embeddings_the_default_keeps_up_with_scikit_learns():
    generator = np.random.default_rng(0)
    labels = generator.integers(5, size=1500)
    topics = 0.65 * generator.normal(size=(5, 20))[labels] + generator.normal(size=(1500, 20))
    vectors = topics @ generator.normal(size=(20, 384)) + generator.normal(size=(1500, 384))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    split = {"test_rows": list(range(400, 1500)), "initial_rows": list(range(399))}
    dataset = dataset_of(vectors, labels, BlockKind.VECTORS)
    ours, unrestrained = (
        simulation(dataset, "random", learner=learner, split=split).finish().curve["accuracy"][-1]
        for learner in ("logistic", {"name": "logistic", "C": 38.4})
    )
    theirs = LogisticRegression().fit(vectors[:400], labels[:400])
    assert ours > theirs.score(vectors[400:], labels[400:]) - 0.015 > unrestrained
