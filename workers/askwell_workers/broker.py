"""Sending messages to Celery workers. A message only wakes a worker, so losing one is harmless."""

import re
import time
from typing import Any

import structlog
from celery import Celery

from askwell.errors import AskwellError
from askwell.settings import Settings
from askwell.usecases.service import Job

log = structlog.get_logger()

QUEUE = "askwell"
_SOCKET_SECONDS = 2
_PAUSE_SECONDS = 3.0
_MESSAGE_SECONDS = 600
_SOUND_URL = re.compile(
    r"rediss?://([^/?#@\[\]]*@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\d*)?(\?[^@]*)?"
)


def task_name(kind: str) -> str:
    return f"askwell.{kind}"


def celery_app(settings: Settings, **transport_options: Any) -> Celery:
    if settings.broker_url is None:
        raise AskwellError(
            "set ASKWELL_BROKER_URL, such as redis://127.0.0.1:6379/0; "
            "on one machine, `askwell serve` runs its own workers"
        )
    url = settings.broker_url.get_secret_value()
    if not _SOUND_URL.fullmatch(url):
        # The libraries' own complaints would quote parts of the password.
        raise AskwellError(
            "ASKWELL_BROKER_URL must be redis://:PASSWORD@HOST:PORT/NUMBER; "
            "percent-encode any of / ? # @ [ ] in the password"
        )
    app = Celery("askwell", set_as_current=False)
    app.conf.update(
        broker_url=url,
        broker_transport_options={"socket_connect_timeout": _SOCKET_SECONDS, **transport_options},
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
    )
    return app


class CeleryMessenger:
    """Never retries and never waits long: recovery resends whatever is still due."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings, socket_timeout=_SOCKET_SECONDS, max_retries=0)
        self._paused_until = 0.0

    def __call__(self, job: Job, count: int) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            with self._app.connection_for_write() as connection:
                for _ in range(count):
                    self._app.send_task(
                        task_name(job.kind),
                        (job.subject,),
                        connection=connection,
                        retry=False,
                        expires=_MESSAGE_SECONDS,
                    )
        except Exception as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            log.warning("the broker cannot be reached; the job waits", cause=type(error).__name__)
