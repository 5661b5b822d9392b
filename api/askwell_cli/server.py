"""The API on waitress, with local workers unless there is a broker."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from askwell import logs
from askwell.errors import AskwellError
from askwell.execution.local_pool import LocalPool
from askwell.execution.process import usable_cores
from askwell.settings import Settings
from askwell.store import schema
from askwell.store.database import Database
from askwell.usecases.service import Service
from askwell.usecases.uploads import upload_too_large
from askwell_api.access import is_loopback
from askwell_api.app import create_app
from askwell_api.problems import MEDIA_TYPE, Problem
from askwell_api.routes.datasets import FORM_BYTES

THREADS = 8


def api_service(settings: Settings) -> Service:
    service = Service(settings, Database(settings, connections=THREADS))
    if settings.broker_url:
        from askwell_workers.broker import CeleryBroker

        service.broker = CeleryBroker(settings)
    return service


def serve_until_stopped(settings: Settings, host: str, port: int, workers: int | None) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with running(settings, host, port, workers) as url:
        gc.freeze()  # A collection would otherwise stall a request to walk all that is imported.
        print(f"askwell is serving at {url}", file=sys.stderr, flush=True)
        if not is_loopback(host):
            print("Requests need a token: `askwell token create NAME`", file=sys.stderr)
        stopping.wait()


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
        server = create_server(
            create_app(service, open_on_loopback=is_loopback(listener.getsockname()[0])),
            sockets=[listener],
            threads=THREADS,
            connection_limit=500,
            asyncore_use_poll=True,
            max_request_body_size=max(settings.max_upload_bytes, settings.max_body_bytes)
            + FORM_BYTES,
            ident="askwell",
        )
        server.channel_class = _channel_with_problems(settings)
        threading.Thread(target=server.run, name="http", daemon=True).start()
        # Requests under way get to finish.
        stack.callback(server.task_dispatcher.shutdown, cancel_pending=False, timeout=3)
        stack.callback(setattr, server, "accepting", False)
        shown_host = f"[{host}]" if ":" in host else host
        yield f"http://{shown_host}:{listener.getsockname()[1]}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise AskwellError(f"cannot listen on {host}:{port}: {error.strerror}") from None


def _channel_with_problems(settings: Settings) -> type[HTTPChannel]:
    """waitress refuses some requests before Flask sees them; those get problem documents too."""

    class ProblemTask(ErrorTask):  # type: ignore[misc]
        def execute(self) -> None:
            error = self.request.error
            detail = str(upload_too_large(settings)) if error.code == 413 else error.body
            body = Problem.of(error.code, detail).model_dump_json(exclude_none=True).encode()
            self.status = f"{error.code} {error.reason}"
            self.response_headers.append(("Content-Type", MEDIA_TYPE))
            self.set_close_on_finish()
            self.content_length = len(body)
            self.write(body)

    class Channel(HTTPChannel):  # type: ignore[misc]
        error_task_class = ProblemTask

    return Channel
