from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

from askwell.core.queries import Answer, Kind, Query
from askwell.datasets.sources.topics import Topics
from askwell.errors import InvalidInput
from askwell.testing.trials import simulation

ASKING_WORDS = ["dualist", "tandem", "expected_utility", "synthesized_features"]


def rows_of(trial):
    return [query["row"] for query in trial.queries if query["kind"] == "row"]


@pytest.mark.parametrize("strategy", ASKING_WORDS)
@pytest.mark.parametrize("batch_size", [1, 3])
def test_words_are_named_charged_and_never_asked_twice(topics, strategy, batch_size):
    # From three documents, so that every method finds some word worth its price.
    settings = {"budget": 15, "batch_size": batch_size, "split": {"initial": 3}}
    trial = simulation(topics, strategy, **settings).finish()
    about_words = [query for query in trial.queries if query["kind"] != "row"]
    words = [word for query in about_words for word in query["words"]]
    assert len(set(words)) == len(words) > 0
    assert set(words) <= set(topics.blocks[0].names)
    prices = {"row": 1, "feature": 0.2, "synthesized": 1}
    assert all(query["cost"] == prices[query["kind"]] for query in trial.queries)
    assert trial.curve["cost"][-1] == pytest.approx(3 + 15)
    assert trial.run.stop_reason == "budget_exhausted"


def test_dualist_asks_by_entropy_and_information_gain(topics):
    run = simulation(topics, "dualist", batch_size=2).run
    state, queries = run.state, run.ask()
    beliefs = state.model.predict_proba(state.problem.points)
    beliefs[state.evidence.rows] = np.eye(3)[state.evidence.labels]
    assert [query.row for query in queries[:2]] == np.argsort(-entropy(beliefs.T))[:2].tolist()

    def gain(is_present):
        joint = np.array([beliefs[is_present].sum(axis=0), beliefs[~is_present].sum(axis=0)])
        return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())

    gains = np.array([gain(column) for column in state.problem.points.matrix.toarray().T > 0])
    assert [query.features[0] for query in queries[2:]] == np.argsort(-gains)[:10].tolist()


def test_dualist_can_start_from_words_alone(topics):
    run = simulation(topics, "dualist", split={"initial": 0}).run
    assert all(query.cold_start for query in run.ask())
    run.tell(Answer(Query(kind=Kind.FEATURE, features=(at,)), (at,)) for at in (0, 1))
    assert not any(query.cold_start for query in run.ask())


def test_tandem_without_magnifying_is_the_active_svm(topics):
    plain = {"name": "tandem_svm", "multiplier": 1}
    tandem = simulation(topics, "tandem", learner=plain, budget=24).finish()
    svm = {"name": "svm", "kernel": "linear"}
    active = simulation(topics, "min_hyperplane", learner=svm, budget=8).finish()
    assert rows_of(tandem)[:8] == rows_of(active)


def test_tandem_asks_about_the_words_that_split_the_labels(topics):
    run = simulation(topics, "tandem").run
    evidence = run.state.evidence
    present = evidence.examples.matrix.toarray().T > 0
    gains = sorted((mutual_info_score(evidence.labels, has) for has in present), reverse=True)
    np.testing.assert_allclose([query.score for query in run.ask()[1:]], gains[:10])


def test_doubling_a_price_halves_the_expected_utility(topics):
    def scores(cost):
        oracle = {"name": "perfect", "words": {"cost": cost}}
        run = simulation(topics, "expected_utility", oracle=oracle, budget=1000).run
        return {(query.row, query.features): query.score for query in run.propose(200)}

    cheap, dear = scores(0.2), scores(0.4)
    assert {row is None for row, _ in cheap} == {True, False}
    assert dear == pytest.approx({key: cheap[key] / (2 if key[1] else 1) for key in cheap})


def test_without_a_pure_cluster_only_documents_compete(topics):
    strategy = {"name": "synthesized_features", "min_size": 1000, "shortlist": 20}
    alone = {"name": "output_change", "shortlist": 20}
    trial = simulation(topics, strategy, budget=8).finish()
    documents = simulation(topics, alone, learner="synthesized_bayes", budget=8).finish()
    assert trial.queries == documents.queries


def test_a_synthesized_document_scores_the_change_that_refits_show(topics):
    learner = {"name": "synthesized_bayes", "unlabelled_weight": 0}
    run = simulation(
        topics, {"name": "synthesized_features", "min_purity": 0.5}, learner=learner
    ).run
    state, strategy = run.state, run.plan.strategy
    made = strategy.synthesize(state)[:3]
    before, expected = state.model.predict_proba(state.pool), np.zeros(3)
    for position, words in enumerate(made):
        query = Query(kind=Kind.SYNTHESIZED, features=words)
        document = type(state.pool)(np.isin(np.arange(state.pool.dimensions), words)[None] * 1.0)
        for label, chance in enumerate(state.model.predict_proba(document)[0]):
            told = replace(state.evidence, feature_answers=(Answer(query, label),))
            after = state.learner.fit(told).predict_proba(state.pool)
            expected[position] += chance * np.abs(after - before).sum(axis=1).mean()
    np.testing.assert_allclose(strategy.changes(state, made), expected, rtol=1e-6)


def test_a_synthesized_document_is_made_of_one_topics_words():
    topics = Topics(rows=200, dimensions=120, classes=3, topical=0.5).load()
    run = simulation(topics, "synthesized_features", split={"initial": 30}).run
    made, names = run.plan.strategy.synthesize(run.state), run.state.problem.feature_names
    leading = [{names[word].split("_")[0] for word in words[:3]} for words in made]
    assert all(len(topic) == 1 for topic in leading)
    assert set.union(*leading) == set(topics.targets[0].classes)


def test_abstentions_turn_it_to_real_documents(topics):
    def synthesized(abstain):
        oracle = {"name": "perfect", "words": {"abstain": abstain, "synthesized_cost": 0.5}}
        trial = simulation(topics, "synthesized_features", oracle=oracle, budget=10).finish()
        return [query["answer"] for query in trial.queries if query["kind"] == "synthesized"]

    assert set(synthesized(0.999)) == {None}
    assert len(synthesized(0.999)) < len(synthesized(0))


def test_co_emt_takes_contended_rows_first(topics):
    run = simulation(topics, {"name": "co_emt", "learner": {"name": "co_em", "iterations": 1}}).run
    state = run.state
    contended = set(state.open_among(np.flatnonzero(state.model.contention())).tolist())
    rows = [query.row for query in run.propose(len(contended) + 2)]
    assert contended
    assert set(rows[:-2]) == contended
    sureness = state.model.predict_proba(state.problem.points).max(axis=1)
    assert np.diff(sureness[rows[:-2]]).min() >= 0


def test_a_plain_learner_is_extended_and_an_unfit_one_refused(topics):
    plan = simulation(topics, "dualist", learner={"name": "naive_bayes", "alpha": 0.3}).run.plan
    assert (plan.learner.name, plan.learner.alpha) == ("dualist_bayes", 0.3)
    with pytest.raises(InvalidInput, match="dualist_bayes"):
        simulation(topics, "dualist", learner="naive_bayes_em")
