"""Serves the admission webhook over HTTPS, with a certificate from a CA that is kept in the database."""

import hmac
import json
import socket
import ssl
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import structlog

from planeyard_core.admission.repository import admission_keys
from planeyard_core.admission.tables import AdmissionKeys
from planeyard_core.errors import InvalidError
from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.admission.registration import register_webhook
from planeyard_worker.admission.reviews import review
from planeyard_worker.memory_file import MemoryFile
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.dispatcher.repeat import repeat_in_background

log = structlog.get_logger(__name__)

# An update has the old object and the new one, of 1.5 MiB each at most.
_MOST_BYTES = 4 * 1024 * 1024
# Each review holds a connection to the database, and the worker has two beside those of its passes.
_AT_ONCE = 2
_REGISTER_SECONDS = 10


class AdmissionServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, context: Context, url: str, host: str) -> None:
        self.context, self.turns = context, threading.Semaphore(_AT_ONCE)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._url = url
        # The keys are read later, since a worker may start before its database is there.
        self.keys: tuple[AdmissionKeys, ssl.SSLContext] | None = None
        try:
            super().__init__((host, urlsplit(url).port or 443), _Handler)
        except OSError as error:
            raise InvalidError.at("PLANEYARD_ADMISSION_URL", f"cannot be listened on: {error.strerror}") from None

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, name="admission", daemon=True).start()
        repeat_in_background("register the admission webhook", self.register, _REGISTER_SECONDS)

    def register(self) -> None:
        with self.context.database.transaction() as session:
            keys = admission_keys(session, self.context.vault)
        if self.keys is None or self.keys[0] != keys:
            subject = Subject("planeyard", server_names=(str(urlsplit(self._url).hostname),), client=False)
            pair, tls = issue(keys.ca, subject, utc_now(), keys.ca.lifetime), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            file = MemoryFile(pair.certificate + pair.private_key)
            tls.load_cert_chain(file.path)
            self.keys = keys, tls
        register_webhook(self.context, self._url, keys)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Shakes hands in the connection's own thread, so that a silent client holds up no other."""
        if self.keys is None:
            return
        request.settimeout(_Handler.timeout)
        with suppress(OSError), self.keys[1].wrap_socket(request, server_side=True) as connection:
            _Handler(connection, client_address, self)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("a review failed")


class _Handler(BaseHTTPRequestHandler):
    server: AdmissionServer
    timeout = 10

    def do_POST(self) -> None:
        assert self.server.keys
        size = self.headers.get("Content-Length", "")
        if not hmac.compare_digest(self.path.partition("?")[0].encode(), f"/{self.server.keys[0].token}".encode()):
            self.send_error(HTTPStatus.NOT_FOUND)
        elif not (size.isdecimal() and int(size) <= _MOST_BYTES):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._answer(json.loads(self.rfile.read(int(size)))["request"])

    def _answer(self, request: Document) -> None:
        # By then the cluster has gone on without an answer.
        if not self.server.turns.acquire(timeout=self.timeout):
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        try:
            response = review(self.server.context, request)
        finally:
            self.server.turns.release()
        body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002
        """Logs nothing, since the path of a request is the webhook's token."""
