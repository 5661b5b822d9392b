"""waitress, set up so that no client holds a thread.

One thread does all reading and writing of sockets. A request is buffered before the app sees it,
and a reply is buffered as fast as the app makes it, in temporary files beyond a megabyte.
"""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from flask import Flask
from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask, ThreadedTaskDispatcher
from waitress.utilities import Error

from askwell.settings import Settings
from askwell.usecases.uploads import upload_too_large
from askwell.usecases.waiting import WaitingRoom
from askwell_api.problems import MEDIA_TYPE, Problem, disk_fault
from askwell_api.uploaded_file import FORM_BYTES

THREADS = 8
MOST_WAITING = 100
"""Requests that wait for a model. Each sleeps outside the pool, which gets another thread."""
IDLE_SECONDS = 300
"""A connection that is silent for so long is closed, which frees its buffers."""


@contextmanager
def serving(
    app: Flask, listener: socket.socket, settings: Settings, grace_seconds: float
) -> Iterator[None]:
    """Serve in the background. At the end, requests under way get `grace_seconds` to finish."""
    server = create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        channel_timeout=IDLE_SECONDS,
        asyncore_use_poll=True,
        max_request_body_size=max(settings.max_upload_bytes, settings.max_body_bytes) + FORM_BYTES,
        outbuf_high_watermark=sys.maxsize,  # Above it, the app's thread would wait for the client.
        clear_untrusted_proxy_headers=False,  # An open service looks for them.
        ident="askwell",
    )
    server.channel_class = _channel_with_problems(settings)
    app.extensions["askwell"].waiting_room = WaitingRoom(
        MOST_WAITING, lambda waiting: server.task_dispatcher.set_thread_count(THREADS + waiting)
    )
    # Liveness has a thread of its own, so that a busy process is not taken for a dead one.
    liveness = ThreadedTaskDispatcher()
    liveness.set_thread_count(1)

    def dispatch(channel: HTTPChannel) -> None:
        is_probe = getattr(channel.requests[0], "path", None) == "/healthz"
        (liveness if is_probe else server.task_dispatcher).add_task(channel)

    server.add_task = dispatch
    threading.Thread(target=server.run, name="http", daemon=True).start()
    try:
        yield
    finally:
        server.accepting = False
        deadline = time.monotonic() + grace_seconds
        while time.monotonic() < deadline and _is_busy(server):
            time.sleep(0.05)
        for dispatcher in (liveness, server.task_dispatcher):
            dispatcher.set_thread_count(0)


def _is_busy(server: Any) -> bool:
    channels = list(server.active_channels.values())
    return any(one.request or one.requests or one.total_outbufs_len for one in channels)


class _Unbuffered(Error):  # type: ignore[misc]
    code, reason = 503, "Service Unavailable"


class _Parser(HTTPRequestParser):  # type: ignore[misc]
    def received(self, data: bytes) -> int:
        try:
            return int(super().received(data))
        except OSError as error:
            if not (fault := disk_fault(error)):
                raise
            self.error, self.completed = _Unbuffered(str(fault)), True
            return len(data)

    def close(self) -> None:
        with suppress(OSError):  # Closing a buffer flushes it.
            super().close()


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
        parser_class = _Parser

    return Channel
