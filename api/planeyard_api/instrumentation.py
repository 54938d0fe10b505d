"""Gives each request an id, and counts and logs it under its route's pattern, which holds no name or secret."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPMethod, HTTPStatus

import structlog
from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from planeyard_core.request_ids import accept_request_id, serving

log = structlog.get_logger(__name__)

REQUEST_ID = "x-request-id"

_REQUESTS = Counter(
    "planeyard_requests", "Requests, with gRPC's as their HTTP status.", ["protocol", "route", "status"]
)
_SECONDS = Histogram(
    "planeyard_request_seconds",
    "Until the end of the answer.",
    ["protocol", "route"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2, 10),
)


@dataclass
class RequestRecord:
    request_id: str
    route: str
    is_read: bool
    status: int = HTTPStatus.INTERNAL_SERVER_ERROR


@contextmanager
def recording(protocol: str, request: RequestRecord) -> Iterator[None]:
    started = time.monotonic()
    with serving(request.request_id):
        try:
            yield
        finally:
            seconds, status = time.monotonic() - started, int(request.status)
            _REQUESTS.labels(protocol, request.route, status).inc()
            _SECONDS.labels(protocol, request.route).observe(seconds)
            level = logging.DEBUG if request.is_read and status < HTTPStatus.INTERNAL_SERVER_ERROR else logging.INFO
            log.log(level, "request", protocol=protocol, route=request.route, status=status, seconds=round(seconds, 4))


def instrumented(app: ASGIApp) -> ASGIApp:
    async def observe(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        method = scope["method"]
        request = RequestRecord(
            accept_request_id(Headers(scope=scope).get(REQUEST_ID)), "other", method in ("GET", "HEAD")
        )

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                request.status = message["status"]
                message["headers"] = [*message["headers"], (REQUEST_ID.encode(), request.request_id.encode())]
                if (route := scope.get("route")) and method in HTTPMethod.__members__:
                    request.route = f"{method} {route.path_format}"
            await send(message)

        with recording("http", request):
            try:
                await app(scope, receive, send_with_id)
            except Exception:
                # Logging it here gives the line the request's id, which uvicorn's own line would lack.
                log.exception("request failed")

    return observe
