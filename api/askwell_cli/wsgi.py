"""For a WSGI server such as gunicorn: `askwell_cli.wsgi:app`. Every request needs a token."""

import gc

from askwell import logs
from askwell.settings import load_settings
from askwell_api.app import create_app
from askwell_cli.server import api_service

settings = load_settings()
logs.configure(settings.log_level)
app = create_app(api_service(settings))
gc.freeze()  # A collection would otherwise stall a request to walk all that is imported.
