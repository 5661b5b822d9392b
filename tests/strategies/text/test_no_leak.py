from dataclasses import replace

import numpy as np
import pytest

from askwell.core.queries import Kind
from askwell.oracles.words import WordOracle
from askwell.testing.trials import simulation

SETTINGS = {
    "split": {"test_rows": [*range(100, 150)], "initial_rows": [*range(5)]},
    "budget": 12,
    "oracle": {"name": "perfect", "words": {"cost": 0.05, "synthesized_cost": 0.3}},
    "watch": [{"name": "cost_performance", "every": 2}, {"name": "stable_predictions", "every": 1}],
}
FOND_OF_WORDS = {"name": "pooling_multinomials", "word_share": 0.02}
ASKING_WORDS = [
    "synthesized_features",
    "dualist",
    "tandem",
    {"name": "expected_utility", "learner": FOND_OF_WORDS},
]
ARMS = [*ASKING_WORDS, "cluster_tree", "co_emt", {"name": "margin", "learner": "naive_bayes_em"}]


def with_unasked_labels_changed(dataset, trial):
    unasked = np.setdiff1d(range(5, 100), [query["row"] or 0 for query in trial.queries])
    labels = dataset.targets[0].values.copy()
    labels[unasked] = (labels[unasked] + 1) % 3
    return replace(dataset, targets=(replace(dataset.targets[0], values=labels),))


@pytest.mark.parametrize("arm", ARMS, ids=str)
def test_labels_that_were_never_asked_for_change_nothing(topics, arm, monkeypatch):
    first = simulation(topics, arm, **SETTINGS).finish()
    changed = with_unasked_labels_changed(topics, first)
    told = [one for answers in first.run.state.log for one in answers]
    about_words = {one.query.features: one for one in told if one.query.kind is not Kind.ROW}
    if arm in ASKING_WORDS:
        # The simulated oracle does read those labels, which is why its answers are replayed.
        assert simulation(changed, arm, **SETTINGS).finish().queries != first.queries

    def replayed(oracle, query, *_):
        return replace(about_words[query.features], query=query)

    monkeypatch.setattr(WordOracle, "answer", replayed)
    second = simulation(changed, arm, **SETTINGS).finish()
    assert second.queries == first.queries
    np.testing.assert_equal(dict(second.curve), dict(first.curve))
    assert second.run.stops == first.run.stops
