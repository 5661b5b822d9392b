"""cleanlab's side of `benchmarks.review`. It imports nothing of askwell's."""

import sys
import warnings

import numpy as np
from cleanlab.count import estimate_cv_predicted_probabilities
from cleanlab.rank import get_label_quality_scores
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

METHODS = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")


def models(given):
    """Each model's name, estimator and features."""
    columns = given["columns"]
    yield "logistic", LogisticRegression(max_iter=1000), columns
    yield "SVM", SVC(probability=True, random_state=0), columns
    if "texts" in given:
        words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
        words = words.fit_transform(given["texts"])
        both = sparse.hstack([words, columns], "csr")
        for strength in (1, 10):
            logistic = LogisticRegression(C=strength, max_iter=1000)
            yield f"TF-IDF, C={strength}", logistic, words
            yield f"TF-IDF and vectors, C={strength}", logistic, both
    else:
        yield "forest", RandomForestClassifier(min_samples_leaf=2, random_state=0), columns
        yield "extra trees", ExtraTreesClassifier(min_samples_leaf=2, random_state=0), columns


def main():
    source, destination = sys.argv[1:]
    warnings.simplefilter("ignore")
    given, doubts = dict(np.load(source)), {}
    for name, estimator, features in models(given):
        held_out = estimate_cv_predicted_probabilities(features, given["labels"], estimator, seed=0)
        for method in METHODS:
            quality = get_label_quality_scores(given["labels"], held_out, method=method)
            doubts[f"{name}, {method}"] = -quality
    np.savez(destination, **doubts)
    print(f"{len(doubts)} rankings by cleanlab", file=sys.stderr)


if __name__ == "__main__":
    main()
