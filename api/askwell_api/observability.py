"""Prometheus metrics, and the log of requests."""

import time
from collections.abc import Iterator

import structlog
from flask import Flask, Response, g, request
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from askwell.store.tables import ACTIVE, Status
from askwell.usecases import monitoring
from askwell.usecases.service import Service

log = structlog.get_logger()

_METHODS = {"GET", "HEAD", "POST", "DELETE"}


class _LoadCollector(Collector):
    """Reads the database, so every API process reports the whole cluster."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        load = monitoring.load(self._service)
        for name, meaning, states, counts in (
            ("experiments", "Stored experiments.", list(Status), load.experiments),
            ("trials", "Trials that have not ended.", ACTIVE, load.trials),
            ("worker_slots", "Live worker processes.", load.slots, load.slots),
        ):
            gauge = GaugeMetricFamily(f"askwell_{name}", meaning, labels=["status"])
            for state in states:
                gauge.add_metric([str(state)], counts.get(state, 0))
            yield gauge


def install(app: Flask, service: Service) -> None:
    """Register the Prometheus collectors, and time and log each request to `app`."""
    registry = app.extensions["prometheus"] = CollectorRegistry()
    registry.register(_LoadCollector(service))
    ProcessCollector(registry=registry)
    durations = Histogram(
        "askwell_http_request_seconds",
        "Time to answer a request.",
        ["method", "route", "status"],
        registry=registry,
    )

    @app.before_request
    def start_clock() -> None:
        g.started = time.perf_counter()

    @app.after_request
    def record(response: Response) -> Response:
        seconds, status = time.perf_counter() - g.started, response.status_code
        route = request.url_rule.rule if request.url_rule else "other"
        method = request.method if request.method in _METHODS else "other"
        durations.labels(method, route, status).observe(seconds)
        # Pages and probes poll, so plain reads would drown everything else.
        emit = log.debug if method == "GET" and status < 400 else log.info
        emit("request", method=method, path=request.path, status=status, seconds=round(seconds, 4))
        return response
