"""Celery's connection to Redis, and sending tasks through it."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

import structlog
from celery import Celery

from askwell.errors import AskwellError
from askwell.settings import Settings
from askwell.spec import DEFAULT_QUEUE
from askwell.store.tasks import Message, Priority
from askwell.usecases.service import Broker

log = structlog.get_logger()

_SOCKET_SECONDS = 2
_PAUSE_SECONDS = 1.0
_VALID_URL = re.compile(
    r"rediss?://([^/?#@\[\]]*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\d*)?(\?[^@]*)?"
)
_CELERY_OVERRIDES = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")


def task_name(kind: str) -> str:
    """The Celery task name of a kind of job."""
    return f"askwell.{kind}"


def celery_app(settings: Settings, **transport_options: Any) -> Celery:
    """A Celery app configured for the broker in `settings`."""
    # Celery prefers these to any configuration, and they are usually another application's.
    for name in _CELERY_OVERRIDES:
        if os.environ.pop(f"CELERY_{name}", None):
            log.warning(f"CELERY_{name} is ignored; the broker is ASKWELL_BROKER_URL")
    app = Celery("askwell", set_as_current=False)
    app.conf.update(
        broker_url=_broker_url(settings),
        broker_transport_options={
            "socket_connect_timeout": _SOCKET_SECONDS,
            "priority_steps": [int(priority) for priority in Priority],
            **transport_options,
        },
        accept_content=["json"],
        task_default_queue=DEFAULT_QUEUE,
        task_ignore_result=True,
    )
    return app


def _broker_url(settings: Settings) -> str:
    if settings.broker_url is None:
        raise AskwellError(
            "set ASKWELL_BROKER_URL, such as redis://127.0.0.1:6379/0; "
            "on one machine, `askwell serve` runs its own workers"
        )
    url = settings.broker_url.get_secret_value()
    if not _VALID_URL.fullmatch(url):
        # The libraries' own messages would quote parts of the password.
        raise AskwellError(
            "ASKWELL_BROKER_URL must be redis://:PASSWORD@HOST:PORT/NUMBER; "
            "percent-encode any of / ? # @ [ ] in the password"
        )
    if not url.startswith("rediss:"):
        return url
    # By default kombu would accept any certificate.
    address, _, query = url.partition("?")
    return f"{address}?{urlencode({'ssl_cert_reqs': 'required'} | dict(parse_qsl(query)))}"


class CeleryBroker(Broker):
    """Never retries and never waits long, because recovery resends what is lost."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings, socket_timeout=_SOCKET_SECONDS, max_retries=0)
        self._paused_until = 0.0

    def send(self, messages: Sequence[Message]) -> None:
        if not messages or time.monotonic() < self._paused_until:
            return
        with self._connection() as connection:
            for task in messages:
                self._app.send_task(
                    task_name(task.kind),
                    (task.subject,),
                    task_id=task.id,
                    queue=task.queue,
                    priority=task.priority,
                    connection=connection,
                    retry=False,
                )

    def terminate(self, task_id: str) -> None:
        with self._connection() as connection:
            self._app.control.terminate(task_id, signal="SIGKILL", connection=connection)

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        started = time.monotonic()
        try:
            with self._app.connection_for_write() as connection:
                yield connection
        except Exception as error:
            # A frozen broker would otherwise cost every request a timeout.
            self._paused_until = 2 * time.monotonic() - started + _PAUSE_SECONDS
            log.warning("the broker cannot be reached; the job waits", cause=str(error))
