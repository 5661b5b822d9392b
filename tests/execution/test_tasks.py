"""Named tasks: their leases, lost messages, and work left unfinished by an upgrade."""

import pytest
from alembic import command
from sqlalchemy import MetaData, select, update

from askwell.execution import recovery, worker
from askwell.execution.handlers import HANDLERS, Handler
from askwell.execution.worker import Worker
from askwell.settings import Settings
from askwell.store import tables, tasks, workers
from askwell.store.database import Database, now
from askwell.store.schema import alembic_config, migrate
from askwell.store.tasks import INTERACTIVE_QUEUE, Job, JobKind
from askwell.usecases import uploads
from askwell.usecases.service import Broker, Service
from tests.support.campaigns import Annotator, blobs, csv_of, start
from tests.support.services import InProcessApi

SPEC = {"datasets": ["wine"], "strategies": ["margin"], "learner": "parzen", "budget": 5}
JOB = Job(JobKind.READ_DATASET, "anything", payload={"size": 3})


class Recording(Broker):
    def __init__(self):
        self.sent = []

    def send(self, messages):
        self.sent += messages


@pytest.fixture
def service(any_api):
    any_api.service.broker = Recording()
    return any_api.service


def handle(monkeypatch, run, **hooks):
    monkeypatch.setitem(HANDLERS, JOB.kind, Handler(run, "thing", **hooks))
    monkeypatch.setattr(worker, "_RETRY_SECONDS", 0)


def test_a_job_enqueued_while_it_runs_runs_once_more(any_api, service, monkeypatch):
    runs = []

    def run(task):
        runs.append(task.payload)
        for _ in range(3 if len(runs) == 1 else 0):
            service.enqueue(JOB)

    handle(monkeypatch, run)
    service.enqueue(JOB)
    service.enqueue(JOB)
    any_api.work()
    late = Worker(service)
    for message in service.broker.sent:
        late.run(message.id)
    late.close()
    assert runs == [{"size": 3}] * 2 and len(service.broker.sent) == 2


def test_a_cancelled_task_writes_nothing(any_api, service, monkeypatch):
    def run(task):
        with service.database.write() as connection:
            tasks.cancel(connection, JOB.subject)
        with task.write() as connection:
            workers.heartbeat(connection, "written", 60, engine="")

    handle(monkeypatch, run)
    service.enqueue(JOB)
    any_api.work()
    assert any_api.fetch("/workers")["items"] == []
    with service.database.read() as connection:
        assert connection.execute(select(tables.tasks)).all() == []


def test_a_job_that_keeps_crashing_is_given_up(any_api, service, monkeypatch):
    errors = []
    handle(monkeypatch, lambda task: 1 / 0, give_up=lambda _, *said: errors.append(said))
    service.enqueue(JOB)
    any_api.work()
    ((subject, error),) = errors
    assert subject == JOB.subject and "3 lost leases" in error and "ZeroDivisionError" in error
    assert len(service.broker.sent) == 3


def test_an_experiment_has_one_message_for_each_worker_of_its_queue(any_api, service):
    with service.database.write() as connection:
        for name, queue in enumerate(["gpu", "gpu", "gpu", "askwell"]):
            workers.heartbeat(connection, str(name), 60, engine="", queues=[queue])
    any_api.submit(**SPEC, repeats=500, queue="gpu", priority="low")
    any_api.submit(**SPEC, repeats=2, queue="gpu")
    recovery.resend(service)
    routes = [(message.queue, message.priority) for message in service.broker.sent]
    assert routes == [("gpu", tasks.Priority.LOW)] * 3 + [("gpu", tasks.Priority.NORMAL)] * 2


def test_a_message_is_sent_again_only_once_a_later_one_has_passed_it(any_api, service):
    first = any_api.submit(**SPEC)
    with service.database.write() as connection:
        connection.execute(update(tables.tasks).values(sent_at=now() - 600))

    def resent_after_starting(priority):
        any_api.submit(**SPEC, priority=priority)
        with service.database.write() as connection:
            tasks.claim(connection, service.broker.sent[-1].id, priority)
        service.broker.sent.clear()
        recovery.resend(service)
        return [message.subject for message in service.broker.sent]

    assert resent_after_starting("high") == []
    assert resent_after_starting("normal") == [first]


def test_work_that_no_live_worker_serves_says_so(api, monkeypatch):
    content = csv_of(*blobs(), range(6))
    paths = [f"/campaigns/{start(api, content)}", f"/experiments/{api.submit(**SPEC, queue='gpu')}"]
    monkeypatch.setattr(uploads, "READ_AT_ONCE_BYTES", 0)
    paths.insert(0, f"/datasets/{api.upload('large.csv', content).json()['id']}")

    def stalled_with(*queues):
        with api.service.database.write() as connection:
            workers.heartbeat(connection, "one", 60, engine="", queues=queues)
        return [api.fetch(path)["stalled"] for path in paths]

    dataset, campaign, experiment = stalled_with("askwell")
    assert INTERACTIVE_QUEUE in dataset and INTERACTIVE_QUEUE in campaign and "'gpu'" in experiment
    assert stalled_with(INTERACTIVE_QUEUE, "gpu") == [None] * 3


def test_work_left_unfinished_by_the_first_release_goes_on(api, database_url, tmp_path):
    points, labels = blobs()
    experiment_id = api.submit(**SPEC, repeats=3)
    campaign_id = start(api, csv_of(points, labels, range(6)))
    settings = Settings(home=tmp_path / "upgraded", database_url=database_url)
    database, old = Database(settings), MetaData()
    held = {"lease": "of a stopped worker"}
    changes = {"trials": held | {"status": "running", "engine": "0.1.0+old"}, "campaigns": held}
    api.service.cache.dataset("wine")  # That release stored built-in data at submission.
    with database.write() as target, api.service.database.read() as source:
        command.upgrade(alembic_config(target), "0003")
        old.reflect(target, only=lambda name, _: name in tables.metadata.tables)
        for table in old.sorted_tables:
            for row in source.execute(select(tables.metadata.tables[table.name])).mappings():
                values = {name: value for name, value in row.items() if name in table.c}
                for key in ("queue", "priority"):
                    values.get("spec", {}).pop(key, None)
                target.execute(table.insert(), values | changes.get(table.name, {}))

    migrate(database)
    upgraded = InProcessApi(Service(settings, database))
    assert (
        upgraded.wait(experiment_id)["status"] == api.wait(experiment_id)["status"] == "succeeded"
    )
    assert upgraded.results(experiment_id) == api.results(experiment_id)
    assert Annotator(upgraded, campaign_id).ask() == Annotator(api, campaign_id).ask() != []
    database.engine.dispose()
