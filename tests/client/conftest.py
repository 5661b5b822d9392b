import httpx
import pytest

import askwell
from tests.support.services import embedded


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with embedded(tmp_path_factory.mktemp("service")) as deployment:
        yield deployment


@pytest.fixture
def client(service):
    with askwell.Client(service.api.url, progress=False) as client:
        yield client


@pytest.fixture
def client_of():
    """Makes a client of an API in this process, where nothing runs unless the test says so."""
    return lambda api, **more: askwell.Client(transport=httpx.WSGITransport(api.app), **more)
