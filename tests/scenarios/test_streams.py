import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression

from askwell.core.dataset import BlockKind
from askwell.datasets.sources.separable import Sphere, Threshold
from askwell.geometry.version_space import (
    VersionSpaceSampler,
    relaxed_separator,
    separator,
    unit_vectors,
)
from askwell.learners.linear.logistic import LogisticModel
from askwell.testing.trials import dataset_of, simulation, state_of

IN_ORDER = {"name": "stream", "order": "file"}


def in_file_order(dataset, strategy, initial=0, **spec):
    """The last row is for testing, the first `initial` are labelled, and the rest arrive."""
    split = {"test_rows": [dataset.rows - 1], "initial_rows": list(range(initial))}
    spec = {"scenario": IN_ORDER, "split": split, "preprocess": "none", "budget": 10**4} | spec
    return simulation(dataset, strategy, **spec).finish()


def asked(trial):
    return [query["row"] for query in trial.queries]


def parts(dataset):
    return dataset.blocks[0].matrix, dataset.targets[0].values


def overlapping(rows):
    labels = np.arange(rows) % 2
    return dataset_of(np.random.default_rng(0).normal(size=(rows, 2)) + labels[:, None], labels)


def test_generated_data_lie_where_they_should():
    points, labels = parts(Threshold(offset=0.8).load())
    assert points[labels == 0].max() < 0.8 <= points[labels == 1].min()
    points, labels = parts(Sphere(dimensions=3, offset=0.5, rows=4000).load())
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1)
    assert labels.mean() == pytest.approx(0.25, abs=0.03)  # Archimedes: area follows height.


def test_random_asks_at_the_stream_s_rate_and_the_curve_counts_what_was_seen():
    trial = in_file_order(overlapping(4000), "random", 4, batch_size=50)
    assert asked(trial) == sorted(set(asked(trial)))
    assert 340 < len(trial.queries) < 460
    assert trial.curve["seen"][:3] == [4, asked(trial)[49] + 1, asked(trial)[99] + 1]
    assert trial.run.stop_reason == "pool_exhausted"


def test_a_shuffled_stream_is_the_same_for_each_arm_and_new_for_each_repeat():
    def order(strategy, repeat):
        spec = {"scenario": {"name": "stream", "rate": 1}, "split": {"test_rows": [0]}}
        trial = simulation(overlapping(40), strategy, repeat=repeat, **spec).finish()
        return {query["note"]["seen"]: query["row"] for query in trial.queries}

    everything = order("random", 0)
    assert sorted(everything.values()) == list(range(1, 40)) != list(everything.values())
    assert order("dkm_perceptron", 0).items() < everything.items()
    assert order("random", 1) != everything


def test_rows_discarded_while_filling_the_last_batch_never_come_back():
    points = np.array([[1, 0], [0, 1], *[[1, 0.1]] * 3, [1, 0]])
    trial = in_file_order(dataset_of(points, [1, 0, 0, 0, 0, 1]), "dkm_perceptron", 1, batch_size=2)
    assert asked(trial) == [1]
    points[1] = [0.7, 0.72]  # Its answer turns the perceptron, which brings the rest into the band.
    trial = in_file_order(dataset_of(points, [1, 0, 0, 0, 0, 1]), "dkm_perceptron", 1, batch_size=2)
    assert asked(trial) == [1]


@pytest.mark.parametrize("name", ["fixed_uncertainty", "variable_uncertainty"])
def test_uncertainty_matches_a_row_by_row_loop_and_keeps_its_rate(name):
    dataset, rate, window = overlapping(250), 0.15, 20
    points, labels = parts(dataset)
    known, recent, threshold = [0, 1, 2, 3], 0, 1 if name.startswith("var") else 0.5 + rate / 2
    chances = None
    for row in range(4, 249):
        if chances is None:
            model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
            chances = model.fit(points[known], labels[known]).predict_proba(points).max(axis=1)
        is_allowed = recent / window < rate
        is_asked = is_allowed and chances[row] < threshold
        if is_allowed and name.startswith("var"):
            threshold *= 0.99 if is_asked else 1.01
        recent = recent * (1 - 1 / window) + is_asked
        if is_asked:
            known, chances = [*known, row], None
    trial = in_file_order(dataset, {"name": name, "rate": rate, "window": window}, 4)
    assert asked(trial) == known[4:]
    assert len(known) > 20
    assert max(query["note"]["recent"] for query in trial.queries) / window < rate + 1 / window


def test_a_round_predicts_only_a_little_of_a_long_stream(monkeypatch):
    sizes, predict = [], LogisticModel.predict_proba

    def counted(model, points):
        sizes.append(len(points.whole))
        return predict(model, points)

    monkeypatch.setattr(LogisticModel, "predict_proba", counted)
    trial = in_file_order(overlapping(50_000), "variable_uncertainty", 4, budget=40)
    assert sum(sizes) < 40 * 100
    assert len(trial.queries) == 40


def test_dkm_matches_the_paper_s_loop():
    source = Sphere(rows=6000, dimensions=5)
    points, labels = parts(source.load())
    signs = 2 * labels - 1
    normal, band, streak, expected = signs[0] * points[0], 5**-0.5, 0, [0]
    for row in range(1, 5999):
        if abs(output := normal @ points[row]) <= band:
            expected.append(row)
            if signs[row] * output < 0:
                turned, streak = normal - 2 * output * points[row], 0
                assert turned @ source.normal >= normal @ source.normal
                normal = turned
            elif (streak := streak + 1) == 10:
                band, streak = band / 2, 0
    trial = in_file_order(source.load(), "dkm_perceptron")
    assert asked(trial) == expected
    ours = trial.run.state.model.normal
    np.testing.assert_allclose(ours, [*normal, 0], atol=1e-12)
    assert np.linalg.norm(ours) == pytest.approx(1)
    assert normal @ source.normal > 0.999
    assert asked(in_file_order(source.load(), "dkm_perceptron", learner="parzen")) == expected


def test_the_perceptron_skips_zeros_and_can_have_an_intercept():
    model = state_of([[0, 0], [3, 4], [1, 0]], [0, 1, 0], [0, 1], learner="perceptron").model
    np.testing.assert_allclose(model.normal, [0.6, 0.8, 0])
    learner = {"name": "perceptron", "intercept": True}
    spec = {"scenario": "stream", "learner": learner}
    trial = simulation(Threshold(rows=5000).load(), "dkm_perceptron", **spec).finish()
    assert trial.curve["accuracy"][-1] > 0.99


def is_feasible(points, signs):
    constraints = signs[:, None] * np.column_stack([points, np.ones(len(points))])
    return linprog(
        np.zeros(constraints.shape[1]),
        -constraints,
        -np.ones(len(constraints)),
        bounds=(None, None),
    ).success


def test_cal_asks_exactly_where_linear_programming_finds_both_labels_possible():
    dataset = Sphere(rows=70, dimensions=3, offset=0.3).load()
    points, labels = parts(dataset)
    signs, known = 2 * labels - 1, []
    for row in range(69):
        # The true label always fits, so a row is discarded only if that is the label it implies.
        if is_feasible(points[[*known, row]], np.append(signs[known], -signs[row])):
            known.append(row)
    assert asked(in_file_order(dataset, "cal")) == known
    assert len(known) < 45


@pytest.mark.parametrize("hypotheses", ["linear", "thresholds", "stumps"])
def test_cal_on_a_line_asks_within_the_gap_until_nothing_fits(hypotheses):
    values, labels = [0, 10, 11, 4, 2, 7, 8, 5, 5], [0, 1, 1, 0, 0, 1, 1, 0, 0]
    strategy = {"name": "cal", "hypotheses": hypotheses}
    line = np.array(values)[:, None]
    assert asked(in_file_order(dataset_of(line, labels), strategy, 2)) == [3, 5, 7]
    labels[2] = 0
    trial = in_file_order(dataset_of(line, labels), strategy, 3)
    assert [query["note"]["separable"] for query in trial.queries] == [False] * 5


def test_a_separator_is_found_in_a_very_thin_cone_and_conflicts_are_given_up():
    constraints = unit_vectors(np.array([[1, 1e-7], [-1, 1e-7], [0.5, 1]]), intercept=False)
    np.testing.assert_allclose(separator(constraints), [0, 1], atol=1e-9)
    constraints = np.vstack([constraints, [0, -1]])
    assert separator(constraints) is None
    assert (constraints @ relaxed_separator(constraints) > 0).sum() >= 2


@pytest.mark.parametrize("is_billiard", [False, True])
def test_walks_are_uniform_within_the_walls(is_billiard):
    constraints = unit_vectors(np.array([[0, 1], [1, -1.0]]), intercept=False)
    walker = VersionSpaceSampler(
        constraints, separator(constraints) / 2, is_billiard, np.random.default_rng(0)
    )
    draws = np.array([walker.draw(20) for _ in range(2000)])
    assert (draws @ constraints.T > 0).all()
    # In a sector, the angle and the squared radius are uniform.
    for share in (np.arctan2(draws[:, 1], draws[:, 0]) * 4 / np.pi, (draws**2).sum(axis=1)):
        np.testing.assert_allclose(np.quantile(share, [0.1, 0.5, 1]), [0.1, 0.5, 1], atol=0.04)


def test_gibbs_asks_half_the_time_about_a_row_at_right_angles():
    points = [[1, 0], *[[0, 1]] * 800]
    strategy = {"name": "gibbs_committee", "intercept": False, "steps": 20}
    trial = in_file_order(dataset_of(points, [1] + [0] * 800), strategy, 1, batch_size=1000)
    assert 345 < len(trial.queries) < 455


def test_gibbs_draws_fit_every_label_and_it_ends_when_its_patience_does():
    dataset = Sphere(rows=20_000, dimensions=3).load()
    points, labels = parts(dataset)
    trial = in_file_order(dataset, {"name": "gibbs_committee", "patience": 200})
    constraints = unit_vectors(points[asked(trial)], True) * (2 * labels[asked(trial), None] - 1)
    for known, query in enumerate(trial.queries):
        assert (constraints[:known] @ np.transpose(query["note"]["draws"]) > 0).all()
    assert np.diff(asked(trial)).max() <= 200
    assert trial.curve["seen"][-1] < 5000
    state = trial.run.state
    assert (state.model.predict(state.problem.points) == labels[:-1]).mean() > 0.97


def test_gibbs_goes_on_where_no_hyperplane_fits():
    trial = in_file_order(overlapping(300), "gibbs_committee", 30, batch_size=3, budget=6)
    assert len(trial.queries) == 6


def documents(*counts, labels):
    return dataset_of(sparse.csr_array(np.array(counts)), labels, BlockKind.WORDS)


def test_a_unanimous_committee_never_asks_and_a_split_pair_always_does():
    clear = documents([500, 0], [0, 500], *[[9, 0]] * 300, labels=[0, 1] + [0] * 300)
    assert not in_file_order(clear, "randomized_committee", 2).queries
    even = documents([5, 5], [5, 5], *[[1, 1]] * 20, labels=[0, 1] + [0] * 20)
    pair = {"name": "randomized_committee", "members": 2}
    trials = [in_file_order(even, pair, 2, seed=seed, batch_size=99) for seed in range(12)]
    # Equal rows of one window meet the same members.
    assert {len(trial.queries) for trial in trials} == {0, 19}


def test_committee_members_vote_as_full_dirichlet_draws_do():
    counts, document = np.array([[3, 0, 6, 1], [1, 1, 0, 0]]), np.array([2, 1, 0, 0])
    generator = np.random.default_rng(0)
    words = np.stack([generator.dirichlet((1 + own) / 2, 20_000) for own in counts], axis=1)
    joint = np.log(words) @ document + np.log(generator.dirichlet([1, 1], 20_000))
    strategy = {"name": "randomized_committee", "members": 200, "temperature": 2}
    matrix = sparse.csr_array(np.vstack([counts, document]))
    state = state_of(matrix, [0, 1, 0], [0, 1], strategy, scenario="stream")
    vote = state.plan.strategy.votes
    votes = [vote(state.evidence, counts, np.array([2]), generator) for _ in range(10)]
    assert np.mean(votes) == pytest.approx(joint.argmax(axis=1).mean(), abs=0.035)
