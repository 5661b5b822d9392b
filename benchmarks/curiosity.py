"""One round of Maximum Curiosity, beside a scikit-learn cross-validation loop.

    python -m benchmarks.curiosity

Both sides score 100 candidates with the same folds. Ours includes every fit of the round.
"""

import sys
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import scale

from askwell.strategies.look_ahead.curiosity import Curiosity, stratified_folds
from askwell.testing.trials import state_of
from benchmarks.sweep.estimators import ParzenClassifier
from benchmarks.timing import Comparison, report, timed

PEER_CANDIDATES = 20
GAMMA = 0.05


def cross_validation_loop(estimator, features, known, labels, folds, candidates):
    def measure(rows, truth, folds):
        predicted = cross_val_predict(estimator, features[rows], truth, cv=PredefinedSplit(folds))
        return matthews_corrcoef(truth, predicted)

    with_extra_fold = np.append(folds, folds.max() + 1)
    best = [
        max(
            measure(np.append(known, row), np.append(labels, label), with_extra_fold)
            for label in np.unique(labels)
        )
        for row in candidates
    ]
    return np.array(best) - measure(known, labels, folds)


def compare(data: str, features, labels, labelled: int, learner: dict, estimator) -> Comparison:
    known = np.random.default_rng(0).permutation(len(labels))[:labelled].tolist()
    state, curiosity = state_of(features, labels, known, learner=learner), Curiosity()

    def one_round():
        state.begin_round()
        candidates = curiosity.offer(state, 1)
        return candidates.rows, state.score(curiosity, candidates)

    ours = timed(one_round, runs=9)
    rows, scores = ours.result
    folds = stratified_folds(state, curiosity.folds)
    given = (estimator, features, state.evidence.rows, state.evidence.labels, folds)
    cross_validation_loop(*given, rows[:1])
    peer = timed(
        lambda: cross_validation_loop(*given, rows[:PEER_CANDIDATES]), runs=1, warm_up=False
    )
    return Comparison(
        f"Maximum Curiosity, {learner['name']}, {data}, {labelled} labels",
        ours.seconds,
        "scikit-learn cross-validation loop",
        peer.seconds * len(rows) / PEER_CANDIDATES,
        100,
        f"{np.abs(scores[:PEER_CANDIDATES] - peer.result).max():.0e}",
        f"peer timed on {PEER_CANDIDATES} of {len(rows)} candidates and scaled",
    )


def generated_text(rows: int = 4000, words: int = 30_000, length: int = 150):
    """Word counts of four topics, with Zipf's law for the frequencies."""
    generator = np.random.default_rng(0)
    labels = generator.integers(4, size=rows)
    drawn = (words ** generator.random((rows, length))).astype(int)
    drawn += labels[:, None] * (generator.random((rows, length)) < 0.3)
    cells = (np.repeat(np.arange(rows), length), drawn.ravel() % words)
    return sparse.csr_array((np.ones(rows * length), cells), (rows, words)), labels


def comparisons() -> Iterator[Comparison]:
    bayes = ({"name": "naive_bayes"}, MultinomialNB())
    parzen = ({"name": "parzen", "gamma": GAMMA}, ParzenClassifier(GAMMA))
    for data, load in (("breast cancer", load_breast_cancer), ("digits", load_digits)):
        features, labels = load(return_X_y=True)
        yield compare(data, features, labels, 100, *bayes)
        yield compare(data, scale(features), labels, 100, *parzen)
    yield compare("generated text", *generated_text(), 200, *bayes)


def main():
    return report(comparisons())


if __name__ == "__main__":
    sys.exit(main())
