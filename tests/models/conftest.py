import httpx
import pytest

from askwell import Client
from askwell.execution import prepare_queries


@pytest.fixture(autouse=True)
def workers_do_not_linger(monkeypatch):
    """Here a worker runs in the test's own thread, so no answer can come while it waits."""
    monkeypatch.setattr(prepare_queries, "LINGER_SECONDS", 0)


@pytest.fixture
def connect():
    return lambda api: Client(transport=httpx.WSGITransport(api.app), progress=False)


@pytest.fixture
def client(api, connect):
    return connect(api)
