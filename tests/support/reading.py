"""The `read` fixture, which ingests a file."""

import numpy as np
import pytest

from askwell.ingest.hints import Hints
from askwell.ingest.pipeline import ingest
from askwell.numerics.arrays import dense
from askwell.settings import Settings
from askwell.validation import parse


class Read:
    """What came of a file, in forms that are easy to compare."""

    def __init__(self, ingested):
        self.dataset, self.description, self.table = ingested
        self.types = {column.name: column.type for column in self.description.columns}
        self.missing = {column.name: column.missing for column in self.description.columns}
        self.warnings = " ".join(self.description.warnings)

    @property
    def features(self):
        """Each named feature's values, with None for a gap."""
        return {
            name: [None if np.isnan(value) else value for value in column]
            for block in self.dataset.blocks
            for name, column in zip(block.names, dense(block.matrix).T.tolist(), strict=False)
        }

    @property
    def labels(self):
        (target,) = self.dataset.targets
        if target.is_real:
            return [None if np.isnan(value) else value for value in target.values.tolist()]
        return [target.classes[code] if code >= 0 else None for code in target.values]

    @property
    def label_names(self):
        return [target.name for target in self.dataset.targets]


@pytest.fixture
def read(tmp_path):
    """Ingest text, bytes or a path. In text, ` / ` separates lines."""

    def read(content, name="data.csv", limits=None, **hints):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / "upload"
            is_text = isinstance(content, str)
            path.write_bytes(content.replace(" / ", "\n").encode() if is_text else content)
        return Read(ingest(path, name, parse(Hints, hints), Settings(**limits or {})))

    return read
