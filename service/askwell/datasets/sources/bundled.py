"""The small data sets that come with scikit-learn."""

from typing import Literal

import numpy as np

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.source import DataSource


class Bundled(DataSource):
    """Base class of the data sets that `sklearn.datasets.load_NAME` loads."""

    def load(self) -> Dataset:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{self.name}")()
        matrix = np.ascontiguousarray(bunch.data, dtype=np.float64)
        block = Block(BlockKind.NUMBERS, matrix, tuple(map(str, bunch.feature_names)))
        if "target_names" not in bunch:
            return Dataset((block,), (Target("target", bunch.target.astype(np.float64)),))
        spelled = np.asarray(bunch.target_names).astype(str)[bunch.target]
        classes, codes = np.unique(spelled, return_inverse=True)
        return Dataset((block,), (Target("target", codes, tuple(classes.tolist())),))


class Digits(Bundled):
    """1,797 handwritten digits of 8 by 8 pixels (Alpaydin and Kaynak, 1998)."""

    name: Literal["digits"] = "digits"


class BreastCancer(Bundled):
    """569 benign or malignant tumours, 30 measurements each (Wolberg, Street and Mangasarian)."""

    name: Literal["breast_cancer"] = "breast_cancer"


class Wine(Bundled):
    """178 wines of three cultivars, 13 chemical measurements each (Forina and others)."""

    name: Literal["wine"] = "wine"


class Iris(Bundled):
    """150 flowers of three species (Fisher, 1936)."""

    name: Literal["iris"] = "iris"


class Diabetes(Bundled):
    """Disease progression in 442 patients, for regression (Efron and others, 2004)."""

    name: Literal["diabetes"] = "diabetes"
