"""Small data sets and single trials, with no service."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.state import State
from askwell.numerics.arrays import Matrix
from askwell.settings import Settings
from askwell.spec import ExperimentSpec
from askwell.trials.check import check
from askwell.trials.repeat import Repeat
from askwell.trials.simulation import Simulation
from askwell.validation import parse


def dataset_of(features: Matrix, labels: ArrayLike, kind: BlockKind = BlockKind.NUMBERS) -> Dataset:
    """A data set from `features`, shaped `(rows, columns)`, dense or sparse.

    `labels` is shaped `(rows,)` or `(rows, tasks)`. Floats are regression targets.
    """
    if sparse.issparse(features):
        matrix = sparse.csr_array(features, dtype=np.float64)
    else:
        matrix = np.ascontiguousarray(features, dtype=np.float64)
    targets = []
    for task, column in enumerate(np.asarray(labels).reshape(matrix.shape[0], -1).T):
        if column.dtype.kind == "f":
            targets.append(Target(f"y{task}", column.astype(np.float64)))
        else:
            classes, codes = np.unique(column, return_inverse=True)
            targets.append(Target(f"y{task}", codes, tuple(map(str, classes))))
    names = tuple(f"w{at}" for at in range(matrix.shape[1])) if kind is BlockKind.WORDS else ()
    return Dataset((Block(kind, matrix, names),), tuple(targets))


def simulation(dataset: Dataset, strategy: Any, *, repeat: int = 0, **spec: Any) -> Simulation:
    """A checked trial that has not started. Keywords are those of a specification."""
    given = parse(ExperimentSpec, {"datasets": ["given"], "strategies": [strategy], **spec})
    checked = check(given, [dataset], Settings(), must_query=False).spec
    return Simulation(Repeat(checked, dataset, repeat), checked.strategies[0])


def state_of(
    features: Matrix, labels: ArrayLike, labelled: list[int], strategy: Any = "random", **spec: Any
) -> State:
    """The `State` of a run on unscaled `features`, in which the rows `labelled` are known.

    `features` and `labels` are as for `dataset_of`. Keywords are those of a specification.
    """
    count = np.shape(features)[0]
    # A trial needs a test row, so a copy of the first is added after the others.
    rows = np.append(np.arange(count), 0)
    matrix = features[rows] if sparse.issparse(features) else np.asarray(features)[rows]
    split = {"test_rows": [count], "initial_rows": [int(row) for row in labelled]}
    dataset = dataset_of(matrix, np.asarray(labels)[rows])
    return simulation(dataset, strategy, split=split, preprocess="none", **spec).run.state
