"""Generated data in two sizes. Another seed gives data that nothing was tuned to."""

from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.datasets import make_classification

from askwell.core.dataset import Dataset
from askwell.datasets.sources.topics import Topics
from askwell.testing.trials import dataset_of

SIZES = (1_000, 10_000)
KINDS = ("dense", "sparse")
CLASSES = 4
COLUMNS = 24
_BAG_ROWS = 5


def table(rows: int, seed: int, columns: int = COLUMNS) -> tuple[np.ndarray, np.ndarray]:
    shape = {"n_informative": columns // 2, "n_classes": CLASSES, "class_sep": 1.5}
    return make_classification(rows, columns, **shape, random_state=seed)


def texts(rows: int, seed: int) -> Dataset:
    return Topics(rows=rows, classes=CLASSES, dimensions=20_000, length=100, seed=seed).load()


@cache
def dataset(kind: str, task: str, rows: int, seed: int) -> Dataset:
    """`task` is `classes`, `two`, `line`, `real`, `several` or `bags`."""
    if task == "classes":
        return dataset_of(*table(rows, seed)) if kind == "dense" else texts(rows, seed)
    base, generator = dataset(kind, "classes", rows, seed), np.random.default_rng(seed)
    matrix, classes = base.blocks[0].matrix, base.targets[0].values
    if task == "line" and kind == "dense":
        return dataset_of(matrix[:, :1], matrix[:, 0] > 0.3)
    signal = matrix @ generator.normal(size=matrix.shape[1]) if kind == "dense" else classes
    # On the table a hyperplane separates the halves, as the version-space methods assume.
    is_upper = signal > np.median(signal)
    groups = np.arange(rows) // _BAG_ROWS
    labels = {
        "real": signal + classes + generator.normal(size=rows),
        "several": np.column_stack([classes, is_upper]),
        "bags": is_upper & (groups % 2 == 0),
    }.get(task, is_upper)
    targets = dataset_of(matrix, labels).targets
    return replace(base, targets=targets, groups=groups if task == "bags" else None)
