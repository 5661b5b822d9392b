from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs, make_classification

from askwell.core.component import registered
from askwell.core.dataset import Block, BlockKind, Encoding
from askwell.core.learner import Model, Reduction, View
from askwell.core.stopping import StoppingRule
from askwell.core.strategy import Strategy
from askwell.datasets.sources.topics import Topics
from askwell.learners.auto import cholesky, landmarks, model
from askwell.learners.auto.features import features_of
from askwell.learners.auto.tuning import tuned_count
from askwell.testing.conformance import CHECKS, Case, case_for
from askwell.testing.trials import dataset_of, simulation

pytestmark = pytest.mark.usefixtures("auto_by_default")

FEATURES, LABELS = make_blobs(150, 3, centers=3, cluster_std=4, random_state=0)
TABLE = dataset_of(FEATURES, LABELS)
REAL = dataset_of(FEATURES, 1000 + 50 * np.sin(FEATURES[:, 0] / 3))


def encoded_text(rows=150, names=(0, 1, 2), noise=0.3):
    """Texts whose vectors scatter about their classes' names, which `names` may swap."""
    text = Topics(rows=rows, dimensions=200, classes=3, topical=0.1).load()
    generator = np.random.default_rng(0)
    vectors = np.eye(3, 12)[text.targets[0].values] + noise * generator.normal(size=(rows, 12))
    views = {"mean": vectors, "first": generator.normal(size=(rows, 12)), "max": vectors**2}
    views = {name: view.astype(np.float16) for name, view in views.items()}
    return replace(text, encoding=Encoding(views, (np.eye(3, 12)[list(names)],)))


TEXT = encoded_text()
MIXED = replace(TEXT, blocks=(*TEXT.blocks, *TABLE.blocks))
each_kind = pytest.mark.parametrize("dataset", [TABLE, TEXT, MIXED], ids=["table", "text", "mixed"])


def after(dataset, budget, strategy="random", **spec):
    return simulation(dataset, strategy, budget=budget, **spec).finish()


def scores(dataset, budget, strategy="random", name="accuracy", repeats=3, **spec):
    """The mean curve."""
    spec |= {"batch_size": max(budget // 5, 1)}
    trials = (after(dataset, budget, strategy, repeat=at, **spec) for at in range(repeats))
    return np.mean([trial.curve[name] for trial in trials], axis=0)


def plain_kernel(fitted, points):
    """Written out from the documented formula, in double precision."""
    kernel, rows = fitted.tuning.kernel, fitted.tuning.features(points)
    weights, words = kernel.weights, rows.words.matrix.toarray()
    total = weights["constant"] + weights.get("words", 0) * words @ words.T
    for name, span in kernel.spans.items():
        view = rows.dense[:, span].astype(float)
        total += weights[name] * view @ view.T
    stretched = rows.position
    if "splits" in weights:
        stretched, columns = np.hsplit(rows.position, 2)
        total += weights["splits"] * np.exp(-cdist(columns, columns, "cityblock"))
    if "smooth" in weights:
        apart = np.sqrt(cdist(stretched, stretched, "sqeuclidean") + 1e-4)
        total += weights["smooth"] * (1 + apart) * np.exp(-apart)
        total += weights["rough"] * np.exp(-2 * apart)
    return total


@pytest.mark.parametrize("tracked", [0, 10**9])
@pytest.mark.parametrize("dataset", [TABLE, TEXT, MIXED, REAL])
def test_the_posterior_is_that_of_a_plain_solve(monkeypatch, dataset, tracked):
    monkeypatch.setattr(model, "MOST_TRACKED_VALUES", tracked)
    monkeypatch.setattr(cholesky, "_LARGEST_BLOCK", 16)
    state = after(dataset, 41, batch_size=7).run.state
    fitted, points, known = state.model, state.problem.points, state.evidence.rows
    assert 32 < fitted.tuning.count < len(known)
    kernel, noise = plain_kernel(fitted, points), fitted.tuning.kernel.noise
    prior = fitted.tuning.prior(fitted.tuning.features(points))
    residuals = fitted.tuning.outputs(state.evidence.labels) - prior[known]

    def solved(kept):
        noisy = kernel[np.ix_(known[kept], known[kept])] + noise * np.eye(len(kept))
        return np.linalg.solve(noisy, kernel[known[kept]]).T

    everything = np.arange(len(known))
    left = kernel - solved(everything) @ kernel[known]
    close = {"atol": 2e-3}
    np.testing.assert_allclose(
        fitted.means(points), prior + solved(everything) @ residuals, **close
    )
    np.testing.assert_allclose(fitted.variances(points[:9]), left.diagonal()[:9] + noise, **close)
    np.testing.assert_allclose(fitted.covariances(points[:5], points), left[:5], **close)
    without_first = prior + solved(everything[1:]) @ residuals[1:]
    np.testing.assert_allclose(fitted.left_out_means()[0], without_first[known[0]], **close)


@pytest.fixture
def few_landmarks(monkeypatch):
    for name, value in {"MOST_EXACT_LABELS": 5, "LANDMARKS": 12, "_BLOCK": 8}.items():
        monkeypatch.setattr(landmarks, name, value)


@pytest.mark.parametrize("dataset", [TABLE, REAL])
def test_past_many_labels_it_is_a_regression_on_landmarks_of_them_all(few_landmarks, dataset):
    state = after(dataset, 42, "recommended", batch_size=3).run.state
    fitted, points, known = state.model, state.problem.points, state.evidence.rows
    marks, noise = fitted.tuning._rows, fitted.tuning.kernel.noise
    assert len(marks) == 12
    values = plain_kernel(fitted, points)[:, marks]
    outputs = fitted.tuning.outputs(state.evidence.labels)

    def smoother(rows):
        penalty = noise * (values[marks] + noise * np.eye(12))
        return values @ np.linalg.solve(values[rows].T @ values[rows] + penalty, values.T)

    whole, close = smoother(known), {"atol": 2e-3}
    np.testing.assert_allclose(fitted.means(points), whole[:, known] @ outputs, **close)
    np.testing.assert_allclose(fitted.variances(points), noise * (1 + whole.diagonal()), rtol=1e-3)
    np.testing.assert_allclose(fitted.covariances(points[:5], points), noise * whole[:5], **close)
    without_first = smoother(known[1:])[known[0], known[1:]] @ outputs[1:]
    np.testing.assert_allclose(fitted.left_out_means()[0], without_first, **close)
    at_once = state.learner.fit(state.evidence)
    np.testing.assert_array_equal(at_once.means(points), fitted.means(points))


def test_look_ahead_on_landmarks_is_the_refit(few_landmarks):
    state = after(TABLE, 20, batch_size=10).run.state
    fitted, supposed = state.model, (state.pool[:2], np.array([0, 2]), state.pool[5:40])
    refitted = Model.predict_proba_after(fitted, *supposed)
    np.testing.assert_allclose(fitted.predict_proba_after(*supposed), refitted, atol=1e-4)


def test_words_are_never_reduced_to_landmarks(few_landmarks):
    assert len(after(TEXT, 20, batch_size=10).run.state.model.factor.labelled) > 20


@each_kind
@pytest.mark.parametrize("budget", [3, 4])
def test_look_ahead_is_the_refit_even_where_tuning_is_due(dataset, budget):
    state = after(dataset, budget, metric="balanced_accuracy").run.state
    fitted, asked, targets = state.model, state.pool[:2], state.pool[5:40]
    for reduction in Reduction:
        refitted = Model.look_ahead(fitted, asked[:1], targets, reduction)
        found = fitted.look_ahead(asked[:1], targets, reduction)
        np.testing.assert_allclose(found, refitted, atol=1e-4)
    supposed = (asked, np.array([0, 2]), targets)
    np.testing.assert_array_equal(
        fitted.predict_after(*supposed), Model.predict_after(fitted, *supposed)
    )


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_it_conforms_on_encoded_text_with_suggestions(check):
    text = encoded_text(72)
    dataset = replace(text, suggestions=np.array([*text.targets[0].classes, ""])[np.arange(72) % 4])
    check(Case("recommended", dataset, {"learner": "auto", "scenario": "pool"}))


def test_the_vectors_and_suggestions_of_test_rows_change_no_query():
    test_rows = np.arange(0, 150, 3)
    source = np.arange(150)
    source[test_rows] = 1
    suggested = replace(TEXT, suggestions=np.array(TEXT.targets[0].classes)[LABELS])
    split = {"test_rows": test_rows.tolist(), "initial_rows": [1, 2, 4]}
    first, second = (
        after(one, 8, "recommended", split=split) for one in (suggested, suggested.take(source))
    )
    assert first.queries == second.queries


@each_kind
def test_the_predictor_scores_one_new_row_as_the_model_does(dataset):
    trial = after(dataset, 10)
    fitted, held_out = trial.run.state.model, trial._evaluator._points
    features = features_of(fitted.evidence.problem)
    inputs = features.layout.inputs(fitted.evidence.problem, held_out[3:4])
    found = fitted.predictor(fitted.tuning.kernel.project(features.map(inputs)))
    np.testing.assert_allclose(found, fitted.means(held_out)[3:4], atol=1e-3)


def test_a_new_class_is_tuned_for_at_once():
    evidence = after(TABLE, 10).run.state.evidence
    labels = np.arange(20) % 2
    assert tuned_count(replace(evidence, labels=labels)) == 18
    labels[18] = 2
    assert tuned_count(replace(evidence, labels=labels)) == 19


def test_a_whole_pool_gives_the_same_predictions_in_whatever_order_it_was_labelled():
    states = [after(TABLE, 200, name, batch_size=50).run.state for name in ("random", "margin")]
    first, second = (state.model.means(state.problem.points) for state in states)
    np.testing.assert_allclose(first, second, atol=2e-3)


@pytest.mark.parametrize("is_straight", [True, False])
def test_a_noisy_table_gets_a_linear_model_unless_its_boundary_bends(is_straight):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(400, 6))
    signal = features.sum(axis=1) / 2 if is_straight else 3 * features[:, 0] * features[:, 1]
    trial = after(dataset_of(features, signal > generator.normal(size=400)), 250, batch_size=250)
    linear = trial.run.state.model.reliance()["linear effects of the features"]
    assert linear > 0.9 if is_straight else linear < 0.1


def test_class_names_give_a_model_before_any_label_and_wrong_ones_are_dropped():
    cold = {"split": {"initial": 0}}
    assert scores(TEXT, 1, **cold)[0] > 0.9
    wrong = after(encoded_text(names=(1, 2, 0)), 20, **cold)
    assert wrong.curve["accuracy"][0] < 0.1
    assert wrong.curve["accuracy"][-1] > 0.9
    assert not any(wrong.run.state.model.tuning.guess_weights.values())


def test_without_an_encoder_descriptions_are_looked_up_among_the_words():
    labels = np.arange(120) % 2
    rates = 0.1 + (np.arange(20) % 2 == labels[:, None])
    counts = sparse.csr_array(np.random.default_rng(0).poisson(rates), dtype=float)
    block = Block(BlockKind.WORDS, counts, ["goal", "vote", *"abcdefghijklmnopqr"])
    dataset = replace(dataset_of(counts, labels), blocks=(block,))
    spec = {"split": {"initial": 0}, "descriptions": {"0": "A goal!", "1": "the vote"}}
    assert scores(dataset, 1, **spec)[0] > 0.95


def test_good_suggestions_help_and_bad_ones_cost_little():
    features, labels = make_classification(500, 12, n_informative=8, n_classes=4, random_state=0)
    dataset, generator = dataset_of(features, labels), np.random.default_rng(0)
    guessed = generator.integers(4, size=500)
    good = np.where(generator.random(500) < 0.8, labels, guessed)
    plain, helped, misled = (
        scores(replace(dataset, suggestions=None if one is None else one.astype(str)), 50)
        for one in (None, good, guessed)
    )
    assert helped[0] > plain[0] + 0.3
    assert misled[1:].mean() > plain[1:].mean() - 0.02


def test_it_learns_which_columns_matter():
    features = np.random.default_rng(0).normal(size=(500, 10))
    dataset = dataset_of(features, features[:, 0] * features[:, 1] > 0)
    ours, peer = (
        scores(dataset, 200, learner=name, repeats=1)[-1] for name in ("auto", "gaussian_process")
    )
    assert ours > peer + 0.05


def test_embeddings_are_compared_by_angle_and_short_vectors_are_not():
    generator, labels = np.random.default_rng(0), np.arange(300) % 4
    vectors = 3 * np.eye(4, 32)[labels] + generator.normal(size=(300, 32))
    fitted = after(dataset_of(vectors, labels, BlockKind.VECTORS), 8).run.state.model
    positions = features_of(fitted.evidence.problem).sample.position
    np.testing.assert_allclose(np.linalg.norm(positions, axis=1), 1, atol=1e-5)
    assert "pseudo-labels" in fitted.tuning.prior.terms
    is_near = np.linalg.norm(places := generator.normal(size=(300, 2)), axis=1) < 1.2
    assert scores(dataset_of(places, is_near, BlockKind.VECTORS), 60, repeats=1)[-1] > 0.85


def test_its_confidence_is_near_its_accuracy():
    features, labels = load_digits(return_X_y=True)
    trial = after(dataset_of(features[:900], labels[:900]), 40, "recommended", batch_size=10)
    confidence = trial.run.state.model.predict_proba(trial._evaluator._points).max(axis=1).mean()
    assert confidence == pytest.approx(trial.curve["accuracy"][-1], abs=0.07)


def test_self_training_on_many_classes_leaves_it_about_as_sure_as_it_is_right():
    text, gaps = Topics(rows=1500, dimensions=1000, classes=10, topical=0.03).load(), []
    for repeat in range(2):
        trial = after(text, 60, batch_size=60, repeat=repeat)
        probabilities = trial.run.state.model.predict_proba(trial._evaluator._points)
        gaps.append(probabilities.max(axis=1).mean() - trial.curve["accuracy"][-1])
    assert abs(np.mean(gaps)) < 0.08


def test_a_rare_class_is_predicted_for_the_metric_with_the_same_probabilities():
    rare = dataset_of(*make_classification(800, 6, weights=[0.93], flip_y=0, random_state=1))

    def final(name, metric):
        return scores(rare, 100, name=name, metric=metric, repeats=2)[-1]

    served = final("balanced_accuracy", "balanced_accuracy")
    assert served > final("balanced_accuracy", "accuracy") + 0.03
    assert final("log_loss", "balanced_accuracy") == final("log_loss", "accuracy")


def test_a_real_target_is_fitted_with_deviations_of_about_its_errors():
    trial = after(REAL, 30, "recommended", batch_size=5)
    assert trial.curve["r2"][-1] > 0.9
    deviations = trial.run.state.model.predict_deviation(trial._evaluator._points)
    assert 0.3 < np.sqrt(np.mean(deviations**2)) / trial.curve["rmse"][-1] < 3


@pytest.mark.parametrize(
    ("features", "kind"),
    [
        (np.zeros((40, 2)), BlockKind.NUMBERS),
        (FEATURES[:40] * [1e30, 1e-30, 1], BlockKind.NUMBERS),
        (np.random.default_rng(0).normal(size=(40, 1500)), BlockKind.NUMBERS),
        (np.random.default_rng(0).normal(size=(40, 300)), BlockKind.VECTORS),
        (sparse.random_array((40, 3000), density=0.1, rng=0), BlockKind.NUMBERS),
        (sparse.eye_array(40), BlockKind.WORDS),
        (sparse.csr_array(np.ones((40, 3))), BlockKind.WORDS),
    ],
    ids=["constant", "extreme", "wide", "vectors", "sparse", "no shared word", "one text"],
)
def test_odd_data_gives_finite_probabilities(features, kind):
    trial = after(dataset_of(features, np.arange(40) % 2, kind), 6, "recommended", batch_size=3)
    assert len(trial.queries) == 6
    assert np.isfinite(trial.curve["log_loss"]).all()


@pytest.mark.parametrize(
    ("dataset", "strategy", "spec", "expected"),
    [
        (TABLE, "recommended", {}, "auto"),
        (REAL, "random", {}, "auto"),
        (TABLE, "min_hyperplane", {}, "logistic"),
        (dataset_of(FEATURES, LABELS > 0), "boundary_synthesis",
         {"scenario": "synthesis"}, "logistic"),
        (dataset_of(np.arange(20_000)[:, None], np.arange(20_000) % 2), "margin",
         {"budget": 11_000}, "logistic"),
    ],
)  # fmt: skip
def test_the_default_is_auto_unless_a_method_or_size_needs_another(
    dataset, strategy, spec, expected
):
    assert simulation(dataset, strategy, **spec).run.plan.learner.name == expected


def test_other_learners_get_the_vectors_in_place_of_the_words():
    problem = simulation(TEXT, "random").run.state.problem
    assert problem.points.is_sparse
    assert problem.seen_as(View.KERNEL).points.dimensions == 12


@pytest.mark.parametrize("strategy", registered(Strategy))
def test_every_strategy_runs_with_the_default_learner(strategy):
    case = case_for(strategy)
    if case.settings["learner"] in ("logistic", "ridge"):
        assert case.run(learner=None, budget=2).queries


@pytest.mark.parametrize(
    "spec",
    [
        {"watch": sorted(registered(StoppingRule).keys() - {"recall_target", "score_target"})},
        {"scenario": "stream"},
        {"oracle": {"name": "crowd", "combine": "dawid_skene"}, "budget": 18},
        {"preprocess": "none"},
    ],
)
def test_rules_streams_and_oracles_run_with_auto(spec):
    trial = after(TABLE, **{"budget": 4, "strategy": "recommended"} | spec)
    assert trial.queries
    assert trial.run.plan.learner.name == "auto"
