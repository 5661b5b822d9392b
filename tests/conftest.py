import gc
import os
import shutil
from copy import deepcopy

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from askwell.catalog import load_components
from askwell.core import component
from askwell.datasets.sources.topics import Topics
from askwell.execution import prepare_queries
from askwell.settings import Settings
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases.service import Service
from tests.support.processes import PgBouncer, Postgres, Redis, started_or_skipped
from tests.support.reading import read  # noqa: F401  (a fixture)
from tests.support.services import InProcessApi, migrate_to_head

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

NOT_IN_CI = ("torch", "skorch", "asreview", "cleanlab", "pdflatex", "cannot be mounted")
"""A test may skip for want of these. In CI any other skip would hide a gap, so it fails."""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failing_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failing_if_skipped_in_ci((yield))


def pytest_collection_modifyitems(items):
    """The cluster's tests mostly wait. Begun first, they do so beside tests that use the cores."""
    items.sort(key=lambda item: item.path.parent.name != "cluster")


def pytest_collection_finish():
    gc.freeze()  # Each full collection would spend 0.3 s on what the tests have imported.


def failing_if_skipped_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not any(optional in reason for optional in NOT_IN_CI):
            report.outcome, report.longrepr = "failed", f"CI must run this test. {reason}"
    return report


@pytest.fixture(scope="session", autouse=True)
def isolated_process(tmp_path_factory):
    """No test reads the developer's settings or data, or competes for cores with itself."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be limited)

    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        for name in [name for name in os.environ if name.startswith("ASKWELL_")]:
            patch.delenv(name)
        patch.setenv("ASKWELL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("OMP_NUM_THREADS", "1")
        # Most tests only need some quick learner, and no download. See `auto_by_default`.
        patch.setenv("ASKWELL_DEFAULT_LEARNER", "linear")
        # A test that runs one specification twice means it. See `reusing`.
        patch.setenv("ASKWELL_REUSE_TRIALS", "false")
        patch.setenv("ASKWELL_WARM_UP", "false")  # Most servers live for a few seconds.
        # A worker in the test's own thread would wait for an answer that cannot come.
        patch.setattr(prepare_queries, "LINGER_SECONDS", 0)
        yield


@pytest.fixture
def auto_by_default(monkeypatch):
    """The default learner is `auto`, as it is for users. Ask for this before `api`."""
    monkeypatch.delenv("ASKWELL_DEFAULT_LEARNER")


@pytest.fixture
def reusing(monkeypatch):
    """Trials are reused, as they are for users. Ask for this before `api`."""
    monkeypatch.delenv("ASKWELL_REUSE_TRIALS")


@pytest.fixture
def own_registry(monkeypatch):
    """Components that the test defines are forgotten after it."""
    load_components()
    monkeypatch.setattr(component, "_registry", deepcopy(component._registry))


@pytest.fixture(scope="session")
def postgres():
    with started_or_skipped(lambda: Postgres("-c fsync=off")) as server:
        yield server


@pytest.fixture
def pgbouncer(postgres):
    with started_or_skipped(lambda: PgBouncer(postgres)) as server:
        yield server


@pytest.fixture
def redis():
    with started_or_skipped(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A migrated SQLite file. Copying it is far quicker than migrating again."""
    home = tmp_path_factory.mktemp("migrated")
    migrate_to_head(Settings(home=home))
    return home / "askwell.db"


@pytest.fixture
def make_api(tmp_path, empty_store):
    """Makes the API in this process, on a new database; keywords are settings."""
    databases = []

    def make(open_on_loopback=True, **values):
        chosen = Settings(home=tmp_path / f"home{len(databases)}", **values)
        if not chosen.database_url and not chosen.home.exists():
            chosen.home.mkdir(mode=0o700)
            shutil.copy(empty_store, chosen.home)
        databases.append(Database(chosen, connections=8))
        migrate(databases[-1])
        return InProcessApi(Service(chosen, databases[-1]), open_on_loopback)

    yield make
    for database in databases:
        database.engine.dispose()


@pytest.fixture
def api(make_api):
    return make_api()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    is_postgres = request.param == "postgres"
    return request.getfixturevalue("postgres").new_database() if is_postgres else None


@pytest.fixture
def any_api(make_api, database_url):
    """The test runs once on each kind of database."""
    return make_api(database_url=database_url)


@pytest.fixture(scope="session")
def topics():
    """A small generated text data set."""
    return Topics(rows=150, dimensions=120, classes=3, length=25, topical=0.3).load()
