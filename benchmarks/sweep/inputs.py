"""Generated data in two sizes. Another seed gives data that nothing was tuned to."""

from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.datasets import make_classification

from askwell.core.dataset import Dataset, Encoding
from askwell.datasets.sources.topics import Topics
from askwell.testing.trials import dataset_of

KINDS = ("dense", "sparse")
CLASSES = 4
COLUMNS = 24
_BAG_ROWS = 5
_VECTOR_WIDTH = 384


def table(rows: int, seed: int, columns: int = COLUMNS) -> tuple[np.ndarray, np.ndarray]:
    """No value is negative, so naive Bayes takes it too."""
    shape = {"n_informative": columns // 2, "n_classes": CLASSES, "class_sep": 1.5}
    features, labels = make_classification(rows, columns, **shape, random_state=seed)
    return features - features.min(axis=0), labels


def texts(rows: int, seed: int) -> Dataset:
    return Topics(rows=rows, classes=CLASSES, dimensions=20_000, length=100, seed=seed).load()


def with_vectors(corpus: Dataset, seed: int) -> Dataset:
    """With made-up vectors of the default encoder's sizes."""
    generator, (target,) = np.random.default_rng(seed), corpus.targets
    names = generator.normal(size=(len(target.classes), _VECTOR_WIDTH))
    noises = generator.standard_normal((3, corpus.rows, _VECTOR_WIDTH), np.float32)
    views = ((0.1 * names[target.values] + noises) / _VECTOR_WIDTH**0.5).astype(np.float16)
    by_name = dict(zip(("mean", "first", "max"), views, strict=True))
    return replace(corpus, encoding=Encoding(by_name, (names / _VECTOR_WIDTH**0.5,)))


@cache
def dataset(kind: str, task: str, rows: int, seed: int) -> Dataset:
    """`kind` is one of `KINDS`, or `encoded`.

    `task` is `classes`, `two`, `line`, `real`, `several` or `bags`.
    """
    if kind == "encoded":
        return with_vectors(dataset("sparse", task, rows, seed), seed)
    if task == "classes":
        return dataset_of(*table(rows, seed)) if kind == "dense" else texts(rows, seed)
    base, generator = dataset(kind, "classes", rows, seed), np.random.default_rng(seed)
    matrix, classes = base.blocks[0].matrix, base.targets[0].values
    signal = classes
    if kind == "dense":
        # A hyperplane through the origin separates the halves, as version-space methods assume.
        matrix = matrix - matrix.mean(axis=0)
        signal, base = matrix @ generator.normal(size=COLUMNS), dataset_of(matrix, classes)
        if task == "line":
            return dataset_of(matrix[:, :1], matrix[:, 0] > 0.3)
    is_upper = signal > signal.mean()
    groups = np.arange(rows) // _BAG_ROWS
    labels = {
        "real": signal + classes + generator.normal(size=rows),
        "several": np.column_stack([classes, is_upper]),
        "bags": is_upper & (groups % 2 == 0),
    }.get(task, is_upper)
    targets = dataset_of(matrix, labels).targets
    return replace(base, targets=targets, groups=groups if task == "bags" else None)
