from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from askwell.core.component import ByName
from askwell.core.dataset import BlockKind
from askwell.core.oracle import Oracle
from askwell.core.queries import Answer, Kind, Query, Vote
from askwell.oracles.crowd import majority
from askwell.oracles.dawid_skene import SMOOTHING, class_beliefs, revised_labels
from askwell.testing.trials import dataset_of, simulation, state_of


def blobs(rows=200, classes=2, spread=1.0):
    labels = np.arange(rows) % classes
    noise = np.random.default_rng(0).normal(size=(rows, 3))
    return dataset_of(spread * noise + 2 * np.eye(3)[labels], labels)


def every_answer(dataset, oracle, **spec):
    """The records of all rows but the first, with their true labels and their answers."""
    everything = {"budget": 10**6, "batch_size": 10**6, "split": {"test_rows": [0]}}
    trial = simulation(dataset, "random", oracle=oracle, **everything | spec).finish()
    queries = sorted(trial.queries, key=lambda query: query["row"])
    said = np.array([int(query["answer"] or -1) for query in queries])
    return queries, dataset.targets[0].values[1:], said


def assert_share(events, chance):
    assert abs(events.mean() - chance) < 4 * np.sqrt(chance * (1 - chance) / len(events))


@pytest.mark.parametrize("noise", [{"flip": 0}, {"confusion": np.eye(3).tolist()}])
def test_no_flips_and_the_identity_matrix_are_noiseless(noise):
    _, truth, said = every_answer(blobs(classes=3), {"name": "noisy", **noise})
    assert (said == truth).all()


def test_flips_go_uniformly_to_the_other_classes():
    _, truth, said = every_answer(blobs(3000, 3), {"name": "noisy", "flip": 0.3})
    assert_share((said - truth) % 3 == 1, 0.15)
    assert_share((said - truth) % 3 == 2, 0.15)


def test_answers_follow_the_true_class_s_row_of_the_confusion_matrix():
    confusion = [[0.6, 0.4, 0], [0, 1, 0], [0.1, 0.2, 0.7]]
    _, truth, said = every_answer(blobs(3000, 3), {"name": "noisy", "confusion": confusion})
    assert_share(said[truth == 0] == 1, 0.4)
    assert_share(said[truth == 2] == 0, 0.1)
    assert (said[truth == 1] == 1).all()
    assert not (said[truth == 0] == 2).any()


def test_hard_rows_draw_more_mistakes_and_abstentions():
    dataset = blobs(3000, spread=1.5)
    oracle = {"name": "noisy", "by_difficulty": True, "abstain": 0.5}
    _, truth, said = every_answer(dataset, oracle, preprocess="none")
    features = dataset.blocks[0].matrix[1:]
    chances = LogisticRegression().fit(features, truth).predict_proba(features)
    difficulty = 1 - np.abs(chances[:, 1] - chances[:, 0])
    for part in (difficulty < 0.3, difficulty >= 0.3):
        assert_share(said[part] == -1, 0.5 * difficulty[part].mean())
        part &= said >= 0
        assert_share(said[part] != truth[part], 0.4 * difficulty[part].mean())


def test_an_abstention_is_charged_teaches_nothing_and_is_not_asked_again():
    oracle = {"name": "noisy", "flip": 0, "abstain": 0.5}
    trial = simulation(blobs(), "margin", oracle=oracle, budget=30).finish()
    answered = [query for query in trial.queries if query["answer"] is not None]
    initial = [answer for answer in trial.run.state.history.initial if answer.label is not None]
    assert len({query["row"] for query in trial.queries}) == 30 > len(answered)
    assert len(trial.run.state.evidence) == len(initial) + len(answered)


@pytest.mark.parametrize("oracle", [{"name": "noisy", "by_difficulty": True}, "crowd"])
def test_paired_arms_meet_the_same_mistakes_and_other_repeats_do_not(oracle):
    def answers(strategy, learner, repeat):
        spec = {"oracle": oracle, "budget": 10**4, "batch_size": 40, "learner": learner}
        trial = simulation(blobs(spread=2), strategy, repeat=repeat, split=split, **spec).finish()
        return {query["row"]: (query["answer"], query.get("votes")) for query in trial.queries}

    split = {"test_rows": [0]}
    first = answers("random", "logistic", 0)
    assert first == answers("min_hyperplane", "perceptron", 0)
    assert first != answers("random", "logistic", 1)


def test_three_votes_at_a_fifth_wrong_err_a_tenth_of_the_time():
    queries, truth, said = every_answer(
        blobs(3000), {"name": "crowd", "annotators": [{"flip": 0.2}]}
    )
    assert_share(said != truth, 0.104)
    assert {query["cost"] for query in queries} == {3}


def test_each_vote_is_charged_at_its_annotator_s_price_and_none_follows_an_abstention():
    annotators = [{"name": "expert", "flip": 0, "price": 4}, {"name": "shy", "abstain": 0.5}]
    oracle = {"name": "crowd", "annotators": annotators, "votes": 4, "cost": 0.5}
    queries, _, _ = every_answer(blobs(), oracle)
    for query in queries:
        shy = [vote["answer"] for vote in query["votes"] if vote["annotator"] == "shy"]
        assert len(shy) == (1 if shy[0] is None else 2)
        assert query["cost"] == 0.5 * (8 + len(shy))
    assert {query["cost"] for query in queries} == {4.5, 5}


def test_a_majority_ignores_abstentions_and_breaks_ties_at_random():
    generators = [np.random.default_rng(seed) for seed in range(20)]
    assert {majority([None, None, 2], one) for one in generators} == {2}
    assert {majority([0, 1, None, 1, 0, 2], one) for one in generators} == {0, 1}
    assert majority([(0, 1), (0, 0), (1, 0)], generators[0]) == (0, 0)
    assert majority([None], generators[0]) is None


def test_dawid_skene_follows_the_plain_formulas_and_never_lowers_its_objective():
    generator = np.random.default_rng(0)
    items, annotators = np.repeat(np.arange(30), 3), generator.integers(4, size=90)
    said = np.where(generator.random(90) < 0.3, generator.integers(3, size=90), items % 3)
    votes = np.zeros((30, 4, 3))
    np.add.at(votes, (items, annotators, said), 1)
    beliefs, objectives = votes.sum(axis=1) / 3, []
    for iterations in range(1, 7):
        prior = SMOOTHING + beliefs.sum(axis=0)
        confusion = SMOOTHING + np.einsum("ic,ial->acl", beliefs, votes)
        prior, confusion = prior / prior.sum(), confusion / confusion.sum(axis=2, keepdims=True)
        joint = prior * np.exp(np.einsum("ial,acl->ic", votes, np.log(confusion)))
        beliefs = joint / joint.sum(axis=1, keepdims=True)
        ours = class_beliefs(items, annotators, said, 3, iterations)
        np.testing.assert_allclose(ours, beliefs, atol=1e-10)
        smoothing = SMOOTHING * (np.log(prior).sum() + np.log(confusion).sum())
        objectives.append(np.log(joint.sum(axis=1)).sum() + smoothing)
    assert all(earlier <= later for earlier, later in pairwise(objectives))


def test_dawid_skene_leaves_a_tie_as_the_majority_broke_it():
    problem = state_of(np.eye(4), [0, 1, 0, 1], []).problem
    for label in (0, 1):
        answer = Answer(Query(0), label, votes=(Vote("a", 0), Vote("b", 1), Vote("c", None)))
        assert revised_labels([answer], problem).tolist() == [[label]]


def test_dawid_skene_learns_to_ignore_guessers():
    def mistakes(combine):
        annotators = [{"flip": flip} for flip in (0.02, 0.02, 0.02, 0.5, 0.5, 0.5, 0.5)]
        oracle = {"name": "crowd", "annotators": annotators, "votes": 7, "combine": combine}
        trial = simulation(dataset, "random", oracle=oracle, budget=2000, batch_size=100).finish()
        evidence = trial.run.state.evidence
        truth = dataset.targets[0].values[evidence.problem.file_rows[evidence.rows]]
        return (evidence.labels != truth).sum()

    dataset = blobs(400)
    assert 4 * mistakes("dawid_skene") < mistakes("majority")


def test_each_task_is_flipped_by_itself():
    labels = np.arange(1000)[:, None] // [1, 2] % 2
    dataset = dataset_of(labels + 0.0, labels)
    everything = {"budget": 1000, "batch_size": 1000, "oracle": {"name": "noisy", "flip": 0.3}}
    queries = simulation(dataset, "random", **everything).finish().queries
    said = np.array([[int(name) for name in query["answer"].values()] for query in queries])
    is_wrong = said != labels[[query["row"] for query in queries]]
    assert_share(is_wrong[:, 1], 0.3)
    assert_share(is_wrong.all(axis=1), 0.09)


def texts():
    labels = np.arange(60) % 2
    counts = np.random.default_rng(0).poisson(0.2 + 2 * (np.arange(12) == labels[:, None]))
    dataset = dataset_of(sparse.csr_array(counts), labels, BlockKind.WORDS)
    return replace(dataset, text_lengths=counts.sum(axis=1), costs=1 + np.arange(60) % 5 / 2)


@pytest.mark.parametrize(("oracle", "votes"), [("perfect", 1), ("noisy", 1), ("crowd", 3)])
def test_every_kind_of_cost_composes_with_every_oracle(oracle, votes):
    dataset = texts()
    words, truth = dataset.text_lengths[1:], dataset.targets[0].values[1:]
    for cost, expected in [
        (None, dataset.costs[1:]),
        (2, np.full(59, 2)),
        ("length", 0.2 + 0.8 * words / words.mean()),
        ({"by": "length", "base": 1, "per_word": 0.5}, 1 + words / 2),
        ({"by": "class", "prices": {"1": 7}}, 1 + 6 * truth),
    ]:
        queries, _, _ = every_answer(dataset, {"name": oracle, "cost": cost})
        np.testing.assert_allclose([query["cost"] for query in queries], votes * expected)


@pytest.mark.parametrize("strategy", ["random", "margin", "per_cost"])
@pytest.mark.parametrize("cost", ["column", {"by": "class", "prices": {"0": 0.3, "1": 2.9}}])
def test_the_budget_is_never_overspent(strategy, cost):
    for budget in (0.1, 4.4, 11):
        oracle = {"name": "crowd", "cost": cost, "votes": 1}
        trial = simulation(texts(), strategy, oracle=oracle, budget=budget, batch_size=3).finish()
        spent = sum(query["cost"] for query in trial.queries)
        assert budget - (1.5 if cost == "column" else 2.9) < spent <= budget + 1e-9
        assert trial.run.stop_reason == "budget_exhausted"


def test_costs_by_class_tell_a_strategy_nothing_about_hidden_labels():
    def prices(labels):
        oracle = {"name": "perfect", "cost": {"by": "class", "prices": {"1": 5}}}
        return state_of(np.eye(6), labels, [0, 1], oracle=oracle).prices

    first, second = prices([0, 1, 0, 0, 0, 0]), prices([0, 1, 1, 1, 0, 1])
    assert first.by_row is None
    assert first.by_kind == second.by_kind


def test_words_have_their_own_prices_and_inherit_the_noise():
    oracle = ByName(Oracle).parse({"name": "noisy", "abstain": 0.2, "words": {"flip": 0}})
    assert (oracle.words.flip, oracle.words.abstain) == (0, 0.2)
    assert ByName(Oracle).parse(oracle.model_dump(mode="json")) == oracle
    trial = simulation(texts(), "random", oracle={"name": "perfect", "cost": 2})
    assert trial.run.state.prices.by_kind[Kind.FEATURE] == pytest.approx(0.4)


@pytest.mark.parametrize("oracle", ["perfect", "crowd"])
def test_data_with_no_labels_yet_has_a_mean_cost(oracle):
    unlabelled = dataset_of(np.eye(3), np.full(3, np.nan))
    assert ByName(Oracle).parse(oracle).mean_cost(unlabelled) == 1
