"""No client, however slow, keeps the API from answering the others."""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from askwell import Client
from askwell.store import campaign_models
from askwell.usecases import access
from askwell.usecases.service import Broker
from askwell_api.context import file_response
from askwell_cli.http_server import THREADS, serving
from tests.support.labelling import started
from tests.support.processes import Process, free_port, wait_until
from tests.support.services import Api
from tests.support.tables import customers

EXPORT_MEGABYTES = 32
STALLED_UPLOAD = (
    "POST /api/v1/datasets HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1000000\r\n{}"
    "Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\n"
)


@pytest.fixture
def send():
    """Sends text on a new connection, which then stays open and reads nothing."""
    with ExitStack() as connections:

        def send_to(port, text):
            client = connections.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            client.sendall(text.encode())
            return client

        yield send_to


@pytest.fixture
def served(api):
    """The app on `askwell serve`'s HTTP server, with a large download and a slow route added."""
    started, release = [], threading.Event()

    @api.app.get("/large")
    def large():
        started.append(1)
        return file_response((bytes(2**20) for _ in range(EXPORT_MEGABYTES)), "text/csv", "large")

    @api.app.get("/slow")
    def slow():
        started.append(1)
        return {"released": release.wait(100)}

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    with (
        serving(api.app, listener, api.service.settings, 0),
        Api(f"http://127.0.0.1:{port}") as own,
    ):
        own.port, own.started = port, started
        yield own
        release.set()


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n"


def test_exports_that_wait_for_a_model_leave_the_threads_free(api, served, monkeypatch):
    monkeypatch.setattr("askwell.usecases.campaigns.models._BRIEF_WAIT_SECONDS", 0)
    campaign = started(api, Client(served.url), customers(), learner="logistic")
    api.service.broker = Broker()  # No worker comes until the test sends one.
    path, count = f"/campaigns/{campaign.id}/export?table=predictions", 2 * THREADS

    def requested():
        with api.service.database.read() as connection:
            model = campaign_models.get(connection, campaign.id, False)
        return model and model.requested

    with ThreadPoolExecutor(count) as callers:
        replies = [callers.submit(served.get, path) for _ in range(count)]
        wait_until(lambda: requested() == count)
        assert campaign.model_status()["status"] == "fitting"
        api.work()
    assert {reply.result().text.count("\n") for reply in replies} == {len(customers()) + 1}


def test_paused_downloads_and_stalled_uploads_hold_no_thread(served, send):
    paused = [send(served.port, get("/large")) for _ in range(THREADS)]
    for _ in range(THREADS):
        send(served.port, STALLED_UPLOAD.format(""))
    wait_until(lambda: len(served.started) == THREADS)
    assert served.get("/experiments", timeout=60).status_code == 200
    assert paused[0].makefile("rb").read().count(0) == EXPORT_MEGABYTES * 2**20


def test_liveness_is_answered_while_every_thread_is_busy(served, send):
    for _ in range(THREADS):
        send(served.port, get("/slow"))
    wait_until(lambda: len(served.started) == THREADS)
    assert served.get(f"{served.url}/healthz", timeout=30).status_code == 200


def test_the_server_shows_an_open_service_that_a_proxy_is_in_front(served, send):
    assert served.get("/experiments", headers={"X-Forwarded-For": "127.0.0.1"}).status_code == 403
    as_nginx = send(served.port, get("/api/v1/experiments").replace("HTTP/1.1", "HTTP/1.0"))
    assert b" 403 " in as_nginx.makefile("rb").readline()


def test_gunicorn_drops_stalled_uploads(api, send):
    port, token = free_port(), access.create(api.service.database, "ci")
    options = [f"--bind=127.0.0.1:{port}", "--threads=2", "--timeout=120", "askwell_cli.wsgi:app"]
    home = {"ASKWELL_HOME": str(api.service.settings.home)}
    server = Process([sys.executable, "-m", "gunicorn", *options], home)
    try:
        server.wait_for_port(port)
        upload = STALLED_UPLOAD.format(f"Authorization: Bearer {token}\r\n")
        stalled = [send(port, upload) for _ in range(2)]
        assert all(b" 400 " in client.makefile("rb").readline() for client in stalled)
        health = httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=60, trust_env=False)
        assert health.status_code == 200
    finally:
        server.kill()
