"""Serves each process's metrics and health check. The port needs no key, and tells nothing of any one tenant."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import MetricsHandler, disable_created_metrics

from planeyard_core.errors import InvalidError
from planeyard_core.settings import Settings

disable_created_metrics()  # type: ignore[no-untyped-call]


class Watchdog:
    """Detects a step that has hung. Every call in one has a deadline, so after minutes only a restart helps."""

    def __init__(self, patience_seconds: float = 300) -> None:
        self._patience_seconds = patience_seconds
        self._began: dict[object, float] = {}

    @contextmanager
    def step(self) -> Iterator[None]:
        self._began[mark := object()] = time.monotonic()
        try:
            yield
        finally:
            del self._began[mark]

    def is_healthy(self) -> bool:
        return all(time.monotonic() - began < self._patience_seconds for began in self._began.copy().values())


def serve_monitoring(settings: Settings, is_healthy: Callable[[], bool] = lambda: True) -> None:
    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            if self.path != "/healthz":
                super().do_GET()
                return
            self.send_response(HTTPStatus.OK if is_healthy() else HTTPStatus.SERVICE_UNAVAILABLE)
            self.end_headers()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    if settings.metrics_port is None:
        return
    try:
        server = Server((settings.host, settings.metrics_port), Handler)
    except OSError as error:
        raise InvalidError.at("PLANEYARD_METRICS_PORT", f"cannot be listened on: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
