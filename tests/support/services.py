"""Running services, and a small client for them."""

import os
import subprocess
from contextlib import closing, contextmanager
from unittest.mock import patch

import httpx

from askwell.execution import recovery
from askwell.execution.worker import Worker
from askwell.settings import Settings
from askwell.store import tasks
from askwell.store.database import Database
from askwell.store.schema import migrate
from askwell.usecases import estimates
from askwell.usecases.service import Broker
from askwell_api.app import create_app
from tests.support.processes import Process, askwell_command, free_port, wait_until

ENDED = ("succeeded", "failed", "cancelled")


class Api(httpx.Client):
    """Paths are relative to /api/v1."""

    def __init__(self, url, **options):
        super().__init__(base_url=f"{url}/api/v1", timeout=120, trust_env=False, **options)
        self.url = url

    def fetch(self, path, **params):
        return self.get(path, params=params).raise_for_status().json()

    def submit(self, **spec):
        reply = self.post("/experiments", json=spec)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def upload(self, file_name, content, **hints):
        return self.post("/datasets", files={"file": (file_name, content)}, data=hints)

    def experiment(self, experiment_id):
        return self.fetch(f"/experiments/{experiment_id}")

    def wait(self, experiment_id, seconds=180):
        wait_until(lambda: self.experiment(experiment_id)["status"] in ENDED, seconds)
        return self.experiment(experiment_id)

    def finish(self, **spec):
        """Run an experiment that must succeed, and return its id."""
        experiment = self.wait(self.submit(**spec))
        assert experiment["status"] == "succeeded", self.summaries(experiment["id"])
        return experiment["id"]

    def summaries(self, experiment_id):
        return self.fetch(f"/experiments/{experiment_id}/trials", limit=10_000)["items"]

    def running_trials(self, experiment_id):
        return self.fetch(f"/experiments/{experiment_id}/trials", status="running")["items"]

    def trials(self, experiment_id):
        return [self.fetch(f"/trials/{trial['id']}") for trial in self.summaries(experiment_id)]

    def results(self, experiment_id):
        """Everything that must not depend on where or how the trials ran."""
        fields = ("strategy", "repeat", "status", "stop_reason", "initial_rows", "test_rows")
        return [
            {field: trial[field] for field in (*fields, "queries", "curve")}
            for trial in self.trials(experiment_id)
        ]


def work_until_idle(worker, most_tasks=10_000):
    """Stand in for the broker: give the worker the waiting tasks, in order."""
    recovery.resend(worker.service)
    for _ in range(most_tasks):
        with worker.service.database.read() as connection:
            waiting = tasks.waiting(connection, 1)
        if not waiting or worker.state.should_stop():
            return
        worker.run(waiting[0].id)


class _ServingRequests(Broker):
    """Works at once when a request is about to wait for a worker."""

    def __init__(self, api):
        self.api, self.is_working = api, False

    def send(self, messages):
        awaited = (tasks.JobKind.FIT_MODEL, tasks.JobKind.PREDICT_ROWS)
        if not self.is_working and any(message.kind in awaited for message in messages):
            self.is_working = True
            try:
                self.api.work()
                self.api.work()  # Recovery sends a fit again that had to wait for an encoding.
            finally:
                self.is_working = False


class InProcessApi(Api):
    """The real app and use cases in this process. Work is done only when asked for."""

    def __init__(self, service, open_on_loopback=True):
        self.service = service
        if type(service.broker) is Broker:
            service.broker = _ServingRequests(self)
        self.app = create_app(service, open_on_loopback)
        super().__init__("http://127.0.0.1", transport=httpx.WSGITransport(self.app))

    def work(self, should_stop=lambda: False):
        worker = Worker(self.service, should_stop)
        try:
            work_until_idle(worker)
        finally:
            worker.close()

    def estimate(self, **spec):
        """The reply once a worker has timed it."""
        worker = Worker(self.service)
        try:
            with patch.object(estimates, "_ANSWER_SECONDS", 0):
                self.post("/estimates", json=spec).raise_for_status()
                work_until_idle(worker)
                return self.post("/estimates", json=spec).json()
        finally:
            worker.close()

    def wait(self, experiment_id, seconds=0):
        self.work()
        return super().wait(experiment_id, seconds)


class Deployment:
    """askwell's commands as separate processes, with one environment."""

    def __init__(self, **settings):
        # Fault tests and benchmarks run one specification several times, and mean to.
        # Nor do they want compiling to go on beside what they measure.
        settings = {"reuse_trials": "false", "warm_up": "false"} | settings
        self.environment = {f"ASKWELL_{key.upper()}": str(at) for key, at in settings.items()}
        self.port = free_port()
        self.api = Api(f"http://127.0.0.1:{self.port}")
        self.processes = []

    def start(self, *arguments):
        self.processes.append(Process(askwell_command(*arguments), self.environment))
        return self.processes[-1]

    def run(self, *arguments, check=True):
        """Run a command to its end."""
        environment = os.environ | self.environment | {"ASKWELL_URL": self.api.url}
        command = askwell_command(*arguments)
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert not check or ended.returncode == 0, ended.stderr
        return ended

    def serve(self, *options):
        server = self.start("serve", "--port", self.port, *options)
        server.wait_for_port(self.port)
        return server

    def wait_for_slots(self, count):
        wait_until(lambda: len(self.api.fetch("/workers")["items"]) >= count)

    def close(self):
        self.api.close()
        for process in self.processes:
            process.kill()


def migrate_to_head(settings):
    database = Database(settings)
    migrate(database)
    database.engine.dispose()


@contextmanager
def embedded(home, workers=1, **settings):
    """`askwell serve` on SQLite, once its workers are up."""
    with closing(Deployment(home=home, **settings)) as deployment:
        deployment.server = deployment.serve("--workers", workers)
        deployment.wait_for_slots(workers)
        yield deployment


@contextmanager
def cluster(home, database_url, broker_url, workers=2, concurrency=1, **settings):
    """The API, a scheduler and Celery workers, once they are all up."""
    urls = {"database_url": database_url, "broker_url": broker_url}
    with closing(Deployment(home=home, **urls, **settings)) as deployment:
        migrate_to_head(Settings(home=home, database_url=database_url))
        deployment.workers = [
            deployment.start("worker", "--concurrency", concurrency) for _ in range(workers)
        ]
        deployment.scheduler = deployment.start("scheduler")
        deployment.server = deployment.serve()
        deployment.wait_for_slots(workers * concurrency)
        yield deployment


def paced(seconds, blocks=1, **changes):
    """An experiment on the fault plug-in. Its results do not depend on `seconds`."""
    strategy = {"name": "paced", "seconds": seconds, "blocks": blocks}
    spec = {"datasets": ["wine"], "strategies": [strategy], "learner": "parzen", "repeats": 1}
    return spec | changes
