import httpx
import pytest

from askwell import Client


@pytest.fixture
def connect():
    return lambda api: Client(transport=httpx.WSGITransport(api.app), progress=False)


@pytest.fixture
def client(api, connect):
    return connect(api)
