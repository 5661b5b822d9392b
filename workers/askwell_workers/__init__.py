"""Two ways to run the same jobs: Celery workers, and a pool of local processes."""
