"""The small data sets that come with scikit-learn.

They are read from its files, since importing it takes longer than an experiment on one of them.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.core.source import DataSource
from askwell.numerics.arrays import Floats


def _read(file_name: str, delimiter: str | None = None, skiprows: int = 0) -> Floats:
    package = find_spec("sklearn")
    assert package and package.origin
    path = Path(package.origin).parent / "datasets" / "data" / file_name
    return np.loadtxt(path, delimiter=delimiter, skiprows=skiprows)


class Bundled(DataSource):
    """Base class of the classification sets: CSV files whose last column numbers the class."""

    file_name: ClassVar[str]
    header_lines: ClassVar[int] = 1
    columns: ClassVar[tuple[str, ...]]
    classes: ClassVar[tuple[str, ...]]
    """In the order in which the file numbers them."""

    def load(self) -> Dataset:
        table = _read(self.file_name, ",", self.header_lines)
        block = Block(BlockKind.NUMBERS, np.ascontiguousarray(table[:, :-1]), self.columns)
        spelled = np.array(self.classes)[table[:, -1].astype(int)]
        classes, codes = np.unique(spelled, return_inverse=True)
        return Dataset((block,), (Target("target", codes, tuple(classes.tolist())),))


class Digits(Bundled):
    """1,797 handwritten digits of 8 by 8 pixels (Alpaydin and Kaynak, 1998)."""

    name: Literal["digits"] = "digits"
    file_name: ClassVar = "digits.csv.gz"
    header_lines: ClassVar = 0
    columns: ClassVar = tuple(f"pixel_{row}_{column}" for row in range(8) for column in range(8))
    classes: ClassVar = tuple("0123456789")


class BreastCancer(Bundled):
    """569 benign or malignant tumours, 30 measurements each (Wolberg, Street and Mangasarian)."""

    name: Literal["breast_cancer"] = "breast_cancer"
    file_name: ClassVar = "breast_cancer.csv"
    columns: ClassVar = tuple(
        statistic.format(measure)
        for statistic in ("mean {}", "{} error", "worst {}")
        for measure in (
            *("radius", "texture", "perimeter", "area", "smoothness", "compactness", "concavity"),
            *("concave points", "symmetry", "fractal dimension"),
        )
    )
    classes: ClassVar = ("malignant", "benign")


class Wine(Bundled):
    """178 wines of three cultivars, 13 chemical measurements each (Forina and others)."""

    name: Literal["wine"] = "wine"
    file_name: ClassVar = "wine_data.csv"
    columns: ClassVar = (
        *("alcohol", "malic_acid", "ash", "alcalinity_of_ash", "magnesium", "total_phenols"),
        *("flavanoids", "nonflavanoid_phenols", "proanthocyanins", "color_intensity", "hue"),
        *("od280/od315_of_diluted_wines", "proline"),
    )
    classes: ClassVar = ("class_0", "class_1", "class_2")


class Iris(Bundled):
    """150 flowers of three species (Fisher, 1936)."""

    name: Literal["iris"] = "iris"
    file_name: ClassVar = "iris.csv"
    columns: ClassVar = tuple(
        f"{part} {side} (cm)" for part in ("sepal", "petal") for side in ("length", "width")
    )
    classes: ClassVar = ("setosa", "versicolor", "virginica")


class Diabetes(DataSource):
    """Disease progression in 442 patients, for regression (Efron and others, 2004)."""

    name: Literal["diabetes"] = "diabetes"

    def load(self) -> Dataset:
        raw = _read("diabetes_data_raw.csv.gz")
        scaled = (raw - raw.mean(axis=0)) / raw.std(axis=0) / len(raw) ** 0.5
        columns = ("age", "sex", "bmi", "bp", *(f"s{number}" for number in range(1, 7)))
        target = Target("target", _read("diabetes_target.csv.gz"))
        return Dataset((Block(BlockKind.NUMBERS, scaled, columns),), (target,))
