"""A throwaway service to measure. Run benchmarks as modules: `python -m benchmarks.NAME`."""

from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

from tests.support import services
from tests.support.processes import Postgres, Redis


@contextmanager
def embedded(workers=2, **settings):
    """`askwell serve` on a new SQLite file. Yields a deployment; its `api` is an HTTP client."""
    with TemporaryDirectory() as home, services.embedded(home, workers, **settings) as deployment:
        yield deployment


@contextmanager
def cluster(workers=2, concurrency=1, **settings):
    """The same on new Postgres and Redis servers, with Celery workers."""
    with TemporaryDirectory() as home, closing(Postgres()) as postgres, closing(Redis()) as redis:
        urls = postgres.new_database(), redis.url
        with services.cluster(home, *urls, workers, concurrency, **settings) as deployment:
            deployment.postgres = postgres
            yield deployment
