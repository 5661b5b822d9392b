"""For a WSGI server such as gunicorn: `askwell_cli.wsgi:app`. Every request needs a token."""

import gc
import socket
import struct

from flask import Flask, request, request_started

from askwell import logs
from askwell.execution.rehearsals import FOR_THE_API, rehearse
from askwell.settings import load_settings
from askwell_api.app import create_app
from askwell_cli.server import api_service

_SILENT_SECONDS = 10

settings = load_settings()
logs.configure(settings.log_level)
app = create_app(api_service(settings))


@request_started.connect_via(app)
def _drop_silent_clients(_app: Flask) -> None:
    """gunicorn's threads read and write the socket themselves, with no time limit."""
    if client := request.environ.get("gunicorn.socket"):
        for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            client.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", _SILENT_SECONDS, 0))


# Not in a thread, which the server might fork. A new process takes no request before this ends.
for name in FOR_THE_API if settings.warm_up else ():
    rehearse(name)
gc.freeze()  # A collection would otherwise stall a request to walk all that is imported.
