"""One exact step of expected error reduction over a whole pool, beside peers that refit.

python -m benchmarks.look_ahead [--newsgroups FILE] [parzen naive_bayes logistic]
"""

import argparse
import gzip
import json
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.special import entr
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import MonteCarloEER
from sklearn import config_context
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import scale

from askwell.testing.trials import state_of
from benchmarks.timing import Comparison, report, timed

EXACT_EER = {"name": "eer", "candidates": "all", "targets": "all"}


class Step:
    """Shuffled rows, of which the first `labelled` are known and the next `pool` are scored."""

    def __init__(self, features, labels, labelled, pool):
        order = np.random.default_rng(0).permutation(len(labels))[: labelled + pool]
        self.features, self.labels, self.labelled = features[order], labels[order], labelled
        self.pool = self.features[labelled:]
        self.classes = np.unique(labels)

    def ours(self, learner):
        """Every score, from the bare features: the fit and any kernel or index are timed too."""
        state = state_of(
            self.features, self.labels, range(self.labelled), EXACT_EER, learner=learner
        )
        return state.score(state.plan.strategy, state.pool)

    def scikit_activeml(self, classifier, count):
        # Given only the labelled rows to train on, it is several times faster than given all.
        strategy = MonteCarloEER("log_loss", subtract_current=True, random_state=0)
        known, labels = self.features[: self.labelled], self.labels[: self.labelled]
        _, utilities = strategy.query(
            known,
            labels.astype(float),
            classifier,
            candidates=self.pool[:count],
            X_eval=self.pool,
            return_utilities=True,
        )
        return utilities[0] / len(self.pool)

    def refits(self, estimator, count):
        def fitted(rows, labels):
            return estimator.fit(self.features[rows], labels).predict_proba(self.pool)

        known, labels = np.arange(self.labelled), self.labels[: self.labelled]
        now = fitted(known, labels)
        scores = np.full(count, entr(now).sum())
        for candidate in range(count):
            rows = np.append(known, self.labelled + candidate)
            for label, belief in zip(np.unique(labels), now[candidate], strict=True):
                scores[candidate] -= belief * entr(fitted(rows, np.append(labels, label))).sum()
        return scores / len(now)

    def compare(self, work, learner, peer_name, peer, count, target, exact=None):
        """`peer(count)` scores the first candidates; its set-up is counted once when scaling."""
        ours, total = timed(lambda: self.ours(learner)), self.pool.shape[0]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            one = timed(lambda: peer(1), runs=1)
            some = timed(lambda: peer(count), runs=1, warm_up=False)
        seconds = one.seconds + (some.seconds - one.seconds) * (total - 1) / (count - 1)
        difference = f"{np.abs(ours.result[:count] - some.result).max():.0e}"
        if exact:
            converged = np.abs(ours.result[:5] - self.refits(exact, 5)).max()
            difference += f" ({converged:.0e} from converged refits)"
        work = f"{work}, {self.labelled} labels, {total:,} pool rows"
        note = f"peer timed on {count} candidates and scaled"
        return Comparison(work, ours.seconds, peer_name, seconds, target, difference, note)


def parzen():
    features, labels = load_digits(return_X_y=True)
    step = Step(scale(features), labels, 30, 970)
    classifier = ParzenWindowClassifier(
        metric_dict={"gamma": 0.05}, class_prior=0.001, classes=step.classes
    )
    yield step.compare(
        "Parzen, digits",
        {"name": "parzen", "gamma": 0.05},
        "scikit-activeml",
        lambda count: step.scikit_activeml(classifier, count),
        count=100,
        target=3000,
    )


def naive_bayes(newsgroups):
    with gzip.open(newsgroups, "rt") as lines:
        messages = [json.loads(line) for line in lines]
    counts = CountVectorizer(dtype=float).fit_transform(message["text"] for message in messages)
    counts.sort_indices()
    _, labels = np.unique([message["label"] for message in messages], return_inverse=True)
    step = Step(counts, labels, 100, 10_000)
    row = step.compare(
        "Naive Bayes, 20 Newsgroups",
        "naive_bayes",
        "scikit-learn refits",
        lambda count: step.refits(MultinomialNB(), count),
        count=4,
        target=500,
    )
    tracemalloc.start()
    step.ours("naive_bayes")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    yield row._replace(note=f"{row.note}; we allocate at most {peak / 1e6:.0f} MB (limit 1,000)")


def logistic():
    for name, load, pool, count in [
        ("breast cancer", load_breast_cancer, 519, 100),
        ("digits", load_digits, 950, 30),
    ]:
        features, labels = load(return_X_y=True)
        step = Step(scale(features), labels, 50, pool)
        # The peer keeps scikit-learn's loose default tolerance, which is quicker.
        classifier = SklearnClassifier(LogisticRegression(), classes=step.classes)
        yield step.compare(
            f"Logistic, {name}",
            "logistic",
            "scikit-activeml",
            lambda count, step=step, classifier=classifier: step.scikit_activeml(classifier, count),
            count,
            target=25,
            exact=LogisticRegression(solver="newton-cholesky", tol=1e-12),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", help="parzen, naive_bayes, logistic (default: all)")
    parser.add_argument("--newsgroups", type=Path, help="gzipped JSON Lines of `text` and `label`")
    options = parser.parse_args()
    cases = {
        "parzen": parzen(),
        "naive_bayes": naive_bayes(options.newsgroups),
        "logistic": logistic(),
    }
    chosen = options.learners or list(cases)
    if not set(chosen) <= set(cases):
        parser.error(f"choose among {', '.join(cases)}")
    if "naive_bayes" in chosen and not options.newsgroups:
        parser.error("naive_bayes needs --newsgroups; without it, name the other learners")
    return report(row for name in chosen for row in cases[name])


if __name__ == "__main__":
    raise SystemExit(main())
