"""One exact step of expected error reduction over a whole pool, beside peers that refit.

python -m benchmarks.look_ahead [--newsgroups FILE] [parzen naive_bayes logistic]

Each time is a median of at least three runs, after a warm-up.
"""

import argparse
import gzip
import json
import tracemalloc
from dataclasses import replace
from functools import partial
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

from askwell.core.points import Points
from askwell.core.problem import Memo
from askwell.core.run import Run
from askwell.testing.trials import state_of
from benchmarks.timing import Comparison, report, timed

PEER_LOSSES = {"log": "log_loss", "zero_one": "misclassification_loss"}
MOST_PEER_CANDIDATES = 100


class Step:
    """Shuffled rows, of which the first `labelled` are known and the next `pool` are scored."""

    def __init__(self, features, labels, labelled, pool, learner, loss="log"):
        order = np.random.default_rng(0).permutation(len(labels))[: labelled + pool]
        self.features, self.labels, self.labelled = features[order], labels[order], labelled
        self.pool, self.loss = self.features[labelled:], loss
        strategy = {"name": "eer", "loss": loss, "candidates": "all", "targets": "all"}
        self.start = state_of(
            self.features, self.labels, range(labelled), strategy, learner=learner
        )

    def ours(self):
        """Every score, from the bare features: the fit and any kernel or index are timed too."""
        plan, problem = self.start.plan, self.start.problem
        fresh = replace(problem, points=Points(problem.points.matrix), shared=Memo())
        state = Run(plan, fresh, self.start.history.initial).state
        return state.score(plan.strategy, state.pool)

    def scikit_activeml(self, classifier, count):
        """Its leanest call: it trains on the labelled rows alone, which is four times as quick."""
        strategy = MonteCarloEER(PEER_LOSSES[self.loss], subtract_current=True, random_state=0)
        _, (utilities,) = strategy.query(
            self.features[: self.labelled],
            self.labels[: self.labelled],
            classifier,
            candidates=self.pool[:count],
            X_eval=self.pool,
            return_utilities=True,
        )
        return utilities / len(self.pool)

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

    def compare(self, work, peer_name, peer, count, target, exact=None):
        """`peer(count)` scores the first candidates; its set-up is counted once when scaling."""
        ours, total = timed(self.ours), self.pool.shape[0]
        count = min(count, MOST_PEER_CANDIDATES)
        if ours.seconds < 0.1:
            # Runs this short are at the mercy of one pause, or of the heap's early growth.
            ours = timed(self.ours, runs=101)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            one, some = timed(lambda: peer(1)), timed(lambda: peer(count), warm_up=False)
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
    classifier = ParzenWindowClassifier(
        metric_dict={"gamma": 0.05}, class_prior=0.001, classes=np.unique(labels)
    )
    for loss in PEER_LOSSES:
        step = Step(scale(features), labels, 30, 970, {"name": "parzen", "gamma": 0.05}, loss)
        work, peer = f"Parzen, {loss} loss, digits", partial(step.scikit_activeml, classifier)
        yield step.compare(work, "scikit-activeml", peer, 80, 3000 if loss == "log" else None)


def naive_bayes(newsgroups):
    with gzip.open(newsgroups, "rt") as lines:
        messages = [json.loads(line) for line in lines]
    counts = CountVectorizer(dtype=float).fit_transform(message["text"] for message in messages)
    counts.sort_indices()
    _, labels = np.unique([message["label"] for message in messages], return_inverse=True)
    step = Step(counts, labels, 100, 10_000, "naive_bayes")
    row = step.compare(
        f"Naive Bayes, 20 Newsgroups, all {step.start.problem.points.dimensions:,} words",
        "scikit-learn refits",
        partial(step.refits, MultinomialNB()),
        count=4,
        target=500,
    )
    tracemalloc.start()
    step.ours()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    yield row._replace(note=f"{row.note}; we allocate at most {peak / 1e6:.0f} MB (limit 1,000)")


def logistic():
    for name, load, pool, count, target in [
        ("breast cancer", load_breast_cancer, 519, 100, None),
        ("digits", load_digits, 950, 30, 100),
    ]:
        features, labels = load(return_X_y=True)
        step = Step(scale(features), labels, 50, pool, "logistic")
        # The peer keeps scikit-learn's loose default tolerance, which is quicker.
        classifier = SklearnClassifier(LogisticRegression(), classes=np.unique(labels))
        yield step.compare(
            f"Logistic, {name}",
            "scikit-activeml",
            partial(step.scikit_activeml, classifier),
            count,
            target,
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
