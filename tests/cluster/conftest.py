import os
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parents[1] / "support" / "plugin"


@pytest.fixture(autouse=True)
def faults_plugin(monkeypatch):
    """The processes that these tests start see the `paced` and `deadly` strategies."""
    monkeypatch.setenv("PYTHONPATH", str(PLUGIN), prepend=os.pathsep)
