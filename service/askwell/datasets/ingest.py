"""From a user's file to a data set."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv, json
from scipy import sparse

from askwell.core.dataset import Block, BlockKind, Dataset, Target
from askwell.datasets.description import Description, describe
from askwell.datasets.hints import Hints
from askwell.errors import InvalidInput
from askwell.settings import Settings


class Ingested(NamedTuple):
    dataset: Dataset
    description: Description
    table: pa.Table | None
    """The file's own columns, one row for each row of the data set."""


def ingest(path: Path, file_name: str, hints: Hints, settings: Settings) -> Ingested:
    """Read a file, or raise `InvalidInput` or `TooLarge` with the place and the cause."""
    from sklearn.datasets import load_svmlight_file
    from sklearn.feature_extraction.text import CountVectorizer

    table = None
    try:
        if file_name.endswith(".svm"):
            matrix, labels = load_svmlight_file(str(path))
            block = Block(BlockKind.NUMBERS, sparse.csr_array(matrix))
        else:
            table = (json.read_json if ".json" in file_name else csv.read_csv)(path)
            label = hints.label[0] if hints.label else table.column_names[-1]
            labels, rest = table[label].to_numpy(), table.drop_columns(label)
            if pa.types.is_string(rest[0].type):
                counts = CountVectorizer(dtype=np.float64).fit_transform(rest[0].to_pylist())
                block = Block(BlockKind.WORDS, sparse.csr_array(counts))
            else:
                matrix = np.column_stack(rest.columns).astype(np.float64)
                block = Block(BlockKind.NUMBERS, matrix, rest.column_names)
    except (ValueError, KeyError) as error:
        raise InvalidInput.at("file", str(error)) from None
    classes, codes = np.unique(labels, return_inverse=True)
    dataset = Dataset((block,), (Target("label", codes, tuple(map(str, classes))),))
    return Ingested(dataset, describe(dataset), table)
