import os
from pathlib import Path

import pytest

from tests.support.steering import Steering

PLUGIN = Path(__file__).parents[1] / "support" / "plugin"
LEASE = 5
"""Seconds. A shorter one would run out when a busy machine stalls a healthy worker."""


@pytest.fixture(autouse=True)
def faults_plugin(monkeypatch):
    """The processes that these tests start see the fault plug-in's strategies."""
    monkeypatch.setenv("PYTHONPATH", str(PLUGIN), prepend=os.pathsep)


@pytest.fixture
def steering(tmp_path_factory):
    return Steering(tmp_path_factory.mktemp("steering"))
