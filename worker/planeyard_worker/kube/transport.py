"""Carries a request to an API server, and follows no redirect. Any failure on the way is an UnreachableError."""

import ssl
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import urllib3
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from urllib3.exceptions import HTTPError, NewConnectionError, SSLError

from planeyard_worker.kube.errors import UnreachableError
from planeyard_worker.kube.pipelining import get_all

_CONNECT_SECONDS = 2

Answer = urllib3.BaseHTTPResponse | HTTPResponse


class Request(NamedTuple):
    server: str
    method: str
    target: str
    body: bytes | None
    headers: Mapping[str, str]
    read_seconds: float


class Transport(ABC):
    """Is safe to share between threads."""

    @abstractmethod
    def send(self, request: Request) -> AbstractContextManager[Answer]: ...


class KubeconfigTransport(Transport):
    """Reaches the management cluster through the `kubernetes` client, with its kubeconfig's proxy and login."""

    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        # The pool manager would parse the URL twice for each request.
        self._connections = RESTClientObject(configuration).pool_manager.connection_from_url(configuration.host)

    @contextmanager
    def send(self, request: Request) -> Iterator[Answer]:
        # The credentials are read on each call, because the in-cluster token rotates.
        logins: Any = self._configuration.auth_settings()
        with _reporting_failures():
            response = self._connections.urlopen(
                request.method,
                urlsplit(request.server).path + request.target,
                body=request.body,
                headers={login["key"]: login["value"] for login in logins.values() if login["value"]}
                | dict(request.headers),
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=request.read_seconds),
                redirect=False,
                assert_same_host=False,
                retries=False,
                preload_content=False,
            )
            try:
                yield response
            finally:
                # An answer read to its end has given its connection back already; any other must not be reused.
                response.close()
                response.release_conn()


class DirectTransport(Transport):
    """Dials a tenant, never through a proxy.

    Patrols are most of a worker's load, and a request costs them less than half as much without urllib3.
    """

    def __init__(self, tls: ssl.SSLContext, server_name: str) -> None:
        self._tls, self._server_name = tls, server_name
        self._idle: dict[str, list[HTTPConnection]] = defaultdict(list)

    @contextmanager
    def send(self, request: Request) -> Iterator[Answer]:
        with _reporting_failures():
            connection, is_reusable = self._reuse(request.server) or self._connect(request.server), False
            try:
                connection.sock.settimeout(request.read_seconds)
                connection.request(request.method, request.target, request.body, request.headers)
                with connection.getresponse() as response:
                    yield response
                    is_reusable = not response.will_close and (response.isclosed() or response.length == 0)
            finally:
                if is_reusable:
                    self._idle[request.server].append(connection)
                else:
                    connection.close()

    def get_all(
        self, server: str, targets: Sequence[str], headers: Mapping[str, str], seconds: float, most_bytes: int
    ) -> list[tuple[int, bytes]]:
        """Sends the GETs together, and returns the status and the body of each answer."""
        with _reporting_failures():
            connection = self._reuse(server) or self._connect(server)
            try:
                answers = get_all(
                    connection.sock, targets, {"Host": urlsplit(server).netloc, **headers}, seconds, most_bytes
                )
            except BaseException:
                connection.close()
                raise
        self._idle[server].append(connection)
        return answers

    def close(self) -> None:
        for connection in (connection for idle in self._idle.values() for connection in idle):
            connection.close()

    def _reuse(self, server: str) -> HTTPConnection | None:
        with suppress(IndexError):
            # An idle connection has something to read only if the server has closed it.
            while urllib3.util.wait_for_read((connection := self._idle[server].pop()).sock, timeout=0):
                connection.close()
            return connection
        return None

    def _connect(self, server: str) -> HTTPConnection:
        connection = HTTPConnection(urlsplit(server).netloc, timeout=_CONNECT_SECONDS)
        try:
            connection.connect()
        except TimeoutError:
            raise
        except OSError as error:
            raise ConnectionRefusedError from error
        connection.sock = self._tls.wrap_socket(connection.sock, server_hostname=self._server_name)
        return connection


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
    except (HTTPError, HTTPException, OSError) as error:
        raise UnreachableError(_cause(error)) from error


def _cause(error: Exception) -> str:
    """Describes the failure. The library's text has memory addresses, which would change a condition every pass."""
    if isinstance(error, SSLError | ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, NewConnectionError | ConnectionRefusedError):
        return "the connection was refused"
    if isinstance(error, urllib3.exceptions.TimeoutError | TimeoutError):
        return "it did not answer in time"
    return "the connection broke"
