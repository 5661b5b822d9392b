"""The public data sets of `benchmarks.labels`, and scikit-learn's learning curves on them."""

from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from askwell.core.dataset import Dataset, Encoding, Modality
from askwell.core.learner import View
from askwell.encoders import models
from askwell.encoders.names import DEFAULT_ENCODERS
from askwell.encoders.phrases import class_phrases
from askwell.features.matrix import prepare
from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.numerics.arrays import blocks
from askwell.settings import Settings


class Sample(NamedTuple):
    name: str
    dataset: Dataset
    texts: list[str] | None


def load(path, most_rows, cache):
    """A seeded sample of a file's rows, read as an upload without hints and encoded by default."""
    dataset, description, table = ingest(path, path.name, Hints(), Settings())
    rows = np.sort(np.random.default_rng(0).permutation(dataset.rows)[:most_rows])
    dataset, name = dataset.take(rows), path.name.split(".")[0]
    columns = [column.name for column in description.columns if column.type == "text"]
    texts = [text or "" for text in table[columns[0]].take(rows).to_pylist()] if columns else None
    if inputs := texts or list(dataset.images):
        encoded = cache / f"{name}-{len(rows)}.npz"
        if not encoded.exists():
            np.savez(encoded, **_encoded(dataset, inputs))
        views = dict(np.load(encoded))
        class_vectors = (views.pop("classes").astype(float),) if texts else ()
        dataset = replace(dataset, encoding=Encoding(views, class_vectors))
    return Sample(name, dataset, texts)


def _encoded(dataset, inputs):
    modality = Modality.IMAGE if dataset.images else Modality.TEXT
    encoder = models.load(models.pin(DEFAULT_ENCODERS[modality], modality), modality)
    parts = [encoder.encode(inputs[part]) for part in blocks(len(inputs), 64)]
    views = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if modality is Modality.TEXT:
        views["classes"] = encoder.encode(class_phrases(dataset.targets, {})[0])["mean"]
    return views


def baseline_curve(baseline, sample, split, batches, cache):
    """Test accuracy at the start and after each of `batches`, asking by smallest margin."""
    key = sha256(repr((split.test_rows.tolist(), split.initial_rows.tolist(), batches)).encode())
    path = cache / f"{sample.name}-{baseline}-{key.hexdigest()[:16]}.npy"
    if not path.exists():
        np.save(path, list(_accuracies(BASELINES[baseline](sample, split), sample, split, batches)))
    return np.load(path)


def _accuracies(probabilities_from, sample, split, batches):
    labels, labelled = sample.dataset.targets[0].values, split.initial_rows
    for count in [*batches, 0]:
        probabilities = probabilities_from(labelled, labels[labelled])
        predicted = np.unique(labels[labelled])[probabilities[split.test_rows].argmax(axis=1)]
        yield np.mean(predicted == labels[split.test_rows])
        pool = np.setdiff1d(split.train_rows, labelled)
        pool = np.random.default_rng(len(labelled)).permutation(pool)
        second, first = np.sort(probabilities[pool], axis=1)[:, -2:].T
        labelled = np.append(labelled, pool[np.argsort(first - second, kind="stable")[:count]])


def _refitting(estimator, matrix):
    return lambda rows, labels: estimator.fit(matrix[rows], labels).predict_proba(matrix)


def _columns(sample, split):
    return prepare(sample.dataset, split.train_rows, "auto", View.LINEAR).matrix


def _tf_idf(sample, split):
    """Fitted within the span of the labelled rows, which has the same optimum and is far faster."""
    words = TfidfVectorizer(sublinear_tf=True).fit([sample.texts[row] for row in split.train_rows])
    matrix = words.transform(sample.texts)
    products = (matrix @ matrix.T).toarray()

    def probabilities_from(rows, labels):
        among = products[np.ix_(rows, rows)] + 1e-8 * np.eye(len(rows))
        spanned = linalg.solve_triangular(np.linalg.cholesky(among), products[rows], lower=True).T
        return _refitting(LogisticRegression(C=100, max_iter=1000), spanned)(rows, labels)

    return probabilities_from


BASELINES = {
    "tf-idf": _tf_idf,
    "vectors": lambda sample, _: _refitting(
        LogisticRegression(C=10, max_iter=1000), sample.dataset.encoding.views["mean"].astype(float)
    ),
    "logistic": lambda *given: _refitting(LogisticRegression(max_iter=1000), _columns(*given)),
    "forest": lambda *given: _refitting(RandomForestClassifier(random_state=0), _columns(*given)),
}
