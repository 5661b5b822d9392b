import pytest

from askwell.datasets.sources.topics import Topics


@pytest.fixture(scope="session")
def topics():
    return Topics(rows=150, dimensions=120, classes=3, length=25, topical=0.3).load()
