"""The API on waitress, with local workers unless there is a broker."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from flask import Flask

from askwell import logs
from askwell.errors import AskwellError
from askwell.execution.local_pool import LocalPool
from askwell.execution.process import usable_cores
from askwell.execution.rehearsals import FOR_THE_API
from askwell.execution.warm_up import WarmUp
from askwell.settings import Settings
from askwell.store import schema
from askwell.store.database import Database
from askwell.temporary import remove_abandoned
from askwell.usecases.service import Service
from askwell_api.access import is_loopback
from askwell_api.app import create_app
from askwell_cli.http_server import THREADS, serving


def api_service(settings: Settings) -> Service:
    """The `Service` of an API process, which sends tasks to Celery if there is a broker."""
    service = Service(settings, Database(settings, connections=THREADS))
    if settings.broker_url:
        from askwell_workers.broker import CeleryBroker

        service.broker = CeleryBroker(settings)
    return service


def serve_until_stopped(settings: Settings, host: str, port: int, workers: int | None) -> None:
    """Serve the API until SIGINT or SIGTERM."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with running(settings, host, port, workers) as url:
        remove_abandoned()
        Database(settings).keep_reserve()
        gc.freeze()  # A collection would otherwise stall a request to walk all that is imported.
        print(f"askwell is serving at {url}", file=sys.stderr, flush=True)
        if not is_loopback(host):
            print("Requests need a token: `askwell token create NAME`", file=sys.stderr)
        while not stopping.wait(600):
            remove_abandoned()


@contextmanager
def running(settings: Settings, host: str, port: int, workers: int | None) -> Iterator[str]:
    """Run a service in the background, and yield its URL."""
    if settings.broker_url and workers:
        raise AskwellError("with ASKWELL_BROKER_URL set, workers are started by `askwell worker`")
    logs.configure(settings.log_level)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        service = api_service(settings)
        if not settings.broker_url:
            schema.migrate(service.database)
            stack.enter_context(LocalPool(service, usable_cores() if workers is None else workers))
        app = create_app(service, open_on_loopback=is_loopback(listener.getsockname()[0]))
        stack.enter_context(_warming_up(app, settings))
        # A cluster replaces processes under load; on a laptop, a person is waiting.
        grace_seconds = 20 if settings.broker_url else 3
        stack.enter_context(serving(app, listener, settings, grace_seconds))
        shown_host = f"[{host}]" if ":" in host else host
        yield f"http://{shown_host}:{listener.getsockname()[1]}"


@contextmanager
def _warming_up(app: Flask, settings: Settings) -> Iterator[None]:
    """Get ready for the usual requests, whenever none is being answered."""
    answering: set[int] = set()
    app.before_request(lambda: answering.add(threading.get_ident()))
    app.teardown_request(lambda _: answering.discard(threading.get_ident()))
    closed = threading.Event()
    WarmUp(FOR_THE_API, settings, closed, is_busy=lambda: bool(answering))
    try:
        yield
    finally:
        closed.set()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise AskwellError(f"cannot listen on {host}:{port}: {error.strerror}") from None
