import pytest

from askwell.jobs.campaigns import preparing


@pytest.fixture(autouse=True)
def workers_do_not_linger(monkeypatch):
    """Here a worker runs in the test's own thread, so no answer can come while it waits."""
    monkeypatch.setattr(preparing, "LINGER_SECONDS", 0)
