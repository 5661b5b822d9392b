import os
import threading
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from tests.conftest import started_or_skipped
from tests.support.processes import find_program
from tests.support.services import Deployment

PATIENCE_MS = 90_000
"""Only a guard against hangs: a first trial has to wait for its kernels to compile."""
_NO_TRAFFIC_OF_ITS_OWN = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_UNWANTED_FEATURES = [
    # Hidden pages of the browser's own, which cost each window over a second of CPU.
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    # This list replaces Playwright's, so it repeats those that reach out or upset its control.
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsUpgrades",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
]

expect.set_options(timeout=PATIENCE_MS)


class Chromium:
    def __init__(self):
        program = find_program("chromium")
        self._driver = sync_playwright().start()
        self.browser = self._driver.chromium.launch(
            executable_path=program,
            args=[*_NO_TRAFFIC_OF_ITS_OWN, f"--disable-features={','.join(_UNWANTED_FEATURES)}"],
            ignore_default_args=["--disable-back-forward-cache"],
        )

    def close(self):
        self.browser.close()
        self._driver.stop()


@pytest.fixture(scope="package")
def chromium():
    with started_or_skipped(Chromium) as started:
        yield started


@pytest.fixture(scope="package")
def served(chromium, tmp_path_factory):
    """The API of a real `askwell serve`, with the plug-in beside this file installed."""
    with closing(Deployment(home=tmp_path_factory.mktemp("pages"))) as deployment:
        paths = [str(Path(__file__).with_name("plugin")), os.environ.get("PYTHONPATH")]
        deployment.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        deployment.serve("--workers", 1)
        yield deployment.api


@pytest.fixture
def url(api):
    """The address of `api`. Ask for it before `open_page`, so that it outlives the pages."""
    server = make_server("127.0.0.1", 0, api.app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def open_page(chromium):
    """Opens a page on a service. The test fails on a console error or a request to elsewhere.

    The browser logs each refused request, so a test names the statuses that it provokes.
    """
    contexts, faults = [], []

    def open_on(url, refusals=(), **options):
        def note_message(message):
            is_expected = any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not is_expected:
                faults.append(message.text)

        def note_request(request):
            if not request.url.startswith((f"{url}/", "data:", "blob:")):
                faults.append(f"a request to {request.url}")

        contexts.append(chromium.browser.new_context(base_url=url, **options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        page.on("console", note_message)
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(error.stack))
        return page

    yield open_on
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(open_page, served):
    return open_page(served.url)
