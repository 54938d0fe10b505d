"""Sends JSON requests to an API server.

The other end may be an untrusted API server, so every call has a deadline and a size cap.
"""

import math
import re
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from copy import copy
from typing import Self
from urllib.parse import urlencode

from pydantic_core import from_json, to_json

from planeyard_core.models.base import Document, clip
from planeyard_worker.kube.connection import Connection, Request
from planeyard_worker.kube.errors import OversizedError, RefusedError, TimedOutError, UnreachableError
from planeyard_worker.kube.kinds import Kind, path_of
from planeyard_worker.kube.transport import Transport

_CALL_SECONDS = 5
_WATCH_SECONDS = 240
_METADATA_ONLY = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "planeyard"}
_TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"


class KubeClient:
    def __init__(
        self, transport: Transport, server: str, max_answer_bytes: int, budget_seconds: float = math.inf
    ) -> None:
        """No call starts once the client is `budget_seconds` old."""
        self._spent_at = time.monotonic() + budget_seconds
        self._transport, self._server = transport, server
        self._max_answer_bytes = max_answer_bytes
        self._renew: Callable[[], None] = lambda: None

    def with_lease(self, renew: Callable[[], None]) -> Self:
        """Returns a client with the same connections, which renews that lease before each of its requests."""
        bound = copy(self)
        bound._renew = renew
        return bound

    def at(self, server: str) -> Self:
        """Returns a client for another replica of the same API server, with the same login, lease and budget."""
        other = copy(self)
        other._server = server
        return other

    def get(self, path: str) -> Document | None:
        return self._call_unless_absent("GET", path)

    def is_cached(self, path: str) -> bool:
        """Says whether the object is in the server's watch cache, which lags behind its datastore."""
        return self._call_unless_absent("GET", path, query={"resourceVersion": "0"}) is not None

    def metadata(self, path: str, *, cached: bool = False) -> Document | None:
        query = {"resourceVersion": "0"} if cached else {}
        found = self._call_unless_absent("GET", path, query=query, headers={"Accept": _METADATA_ONLY.format("")})
        return found and found["metadata"]

    def create(self, path: str, manifest: Document, query: Mapping[str, str]) -> Document:
        """Returns only the new object's metadata, so that the server need not send the rest back."""
        made = self.call("POST", path, manifest, query=query, headers={"Accept": _METADATA_ONLY.format("")})
        metadata: Document = made["metadata"]
        return metadata

    def create_all(self, manifests: Sequence[Document], query: Mapping[str, str]) -> list[bool]:
        """Sends small new objects together, and says of each whether it is known to have been created.

        A server may close the connection after any answer, which leaves the rest unknown.
        """
        self._begin_call()
        headers, created = _HEADERS | {"Accept": _METADATA_ONLY.format("")}, []
        requests = [
            Request("POST", f"{path_of(manifest).rpartition('/')[0]}?{urlencode(query)}", headers, to_json(manifest))
            for manifest in manifests
        ]
        with suppress(UnreachableError), self._transport.send(self._server, requests, _CALL_SECONDS) as connection:
            for _ in requests:
                self._renew()
                created.append(connection.read_status(deadline := _in(_CALL_SECONDS)) < 300)
                self._read(connection, deadline)
        return created + [False] * (len(requests) - len(created))

    def delete(self, path: str, preconditions: Document | None = None, grace_seconds: int | None = None) -> None:
        options = {
            "propagationPolicy": "Background",
            "preconditions": preconditions,
            "gracePeriodSeconds": grace_seconds,
        }
        self._call_unless_absent("DELETE", path, options)

    def items(self, kind: Kind, namespace: str | None, selector: str) -> list[Document]:
        """Lists the objects that match. The list is empty if the cluster does not serve the kind."""
        found = self._call_unless_absent("GET", kind.path(namespace), query={"labelSelector": selector}) or {
            "items": []
        }
        return [item | {"apiVersion": kind.api_version, "kind": kind.name} for item in found["items"]]

    def cached_metadata(
        self, kinds: Sequence[Kind], selector: str, *, skip_refused: bool = False
    ) -> Iterator[Document]:
        """Lists metadata in all namespaces of a tenant from its watch cache, which costs its datastore nothing."""
        self._begin_call()
        query = urlencode({"labelSelector": selector, "resourceVersion": "0"})
        headers, deadline = _HEADERS | {"Accept": _METADATA_ONLY.format("List")}, _in(_CALL_SECONDS)
        # They are sent together, since each round trip costs a worker a wake-up and its own system calls.
        requests = [Request("GET", f"{kind.path()}?{query}", headers) for kind in kinds]
        with self._transport.send(self._server, requests, _CALL_SECONDS) as connection:
            answers = [(connection.read_status(deadline), self._read(connection, deadline)) for _ in kinds]
        for kind, (status, data) in zip(kinds, answers, strict=True):
            if status >= 300 and skip_refused:
                continue
            if status >= 300:
                raise _refusal(status, data)
            for item in _decode(data)["items"] or ():
                yield {"apiVersion": kind.api_version, "kind": kind.name, "metadata": item["metadata"]}

    def table_page(self, kind: Kind, after: str, limit: int) -> Document:
        """Returns a page of what `kubectl get` would print, which is a hundredth of the objects' size."""
        query = {"limit": str(limit), "continue": after, "includeObject": "None"}
        return self.call("GET", kind.path(), query=query, headers={"Accept": _TABLE})

    def cached_items(self, kind: Kind, fields: str) -> list[Document]:
        """Lists the objects of all namespaces whose fields match, from the server's watch cache."""
        return list(self.call("GET", kind.path(), query={"fieldSelector": fields, "resourceVersion": "0"})["items"])

    def all_metadata(self, kind: Kind, page_size: int = 500) -> Iterator[Document]:
        return (item["metadata"] for item in self.all_items(kind, page_size, _METADATA_ONLY.format("List")))

    def all_items(
        self, kind: Kind, page_size: int = 100, accept: str = _HEADERS["Accept"], fields: str = ""
    ) -> Iterator[Document]:
        query = {"limit": str(page_size), "continue": "", "fieldSelector": fields}
        while True:
            page = self.call("GET", kind.path(), query=query, headers={"Accept": accept})
            yield from page["items"] or ()
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return

    def current_version(self, kind: Kind) -> str:
        """Returns the resource version at which a watch has to start to see everything from now on."""
        page = self.call("GET", kind.path(), query={"limit": "1"}, headers={"Accept": _METADATA_ONLY.format("List")})
        return str(page["metadata"]["resourceVersion"])

    def watch(self, kind: Kind, selector: str, since: str, *, metadata_only: bool) -> Iterator[Document]:
        """Yields the events after the resource version `since`. It ends after a few minutes."""
        query = {
            "watch": "true",
            "labelSelector": selector,
            "resourceVersion": since,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        headers = {"Accept": _METADATA_ONLY.format("")} if metadata_only else None
        seconds = _WATCH_SECONDS + _CALL_SECONDS
        with self._open("GET", kind.path(), None, query, headers, seconds) as connection:
            for line in _lines(connection.read_body(_in(seconds))):
                event = _decode(line)
                if event["type"] == "ERROR":
                    raise RefusedError(event["object"]["code"], event["object"]["message"])
                yield event

    def check(self, path: str) -> None:
        """Raises unless this health check passes."""
        with self._open("GET", path, None, None, None) as connection:
            self._read(connection, _in(_CALL_SECONDS))

    def lines(self, path: str, query: Mapping[str, str]) -> Iterator[bytes]:
        """Yields the lines of a text that a trusted server streams, such as a log."""
        with self._open("GET", path, None, query, {"Accept": "*/*"}) as connection:
            yield from _lines(connection.read_body(_in(_CALL_SECONDS)))

    def metric(self, name: str) -> float | None:
        """Returns one metric's value. It reads only as far as that line, since a busy server has megabytes of them."""
        pattern = rb"\n%b(?:\{[^\n]*\})? ([0-9]{1,20}(?:\.[0-9]{1,20})?(?:e\+[01][0-9])?)\n" % name.encode()
        with closing(self.find_in_metrics(pattern)) as values:
            return next(map(float, values), None)

    def find_in_metrics(self, pattern: bytes) -> Generator[bytes, None, None]:
        """Yields the group of each match, perhaps twice. A server logs errors if its answer is not read to the end."""
        window = b""
        with self._open("GET", "/metrics", None, None, {"Accept": "text/plain"}) as connection:
            for chunk in connection.read_body(_in(_CALL_SECONDS)):
                window = window[-1024:] + chunk
                yield from re.findall(pattern, window)

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Document:
        with self._open(method, path, body, query, headers) as connection:
            return _decode(self._read(connection, _in(_CALL_SECONDS)))

    def _call_unless_absent(
        self, method: str, path: str, body: object = None, **options: Mapping[str, str]
    ) -> Document | None:
        try:
            return self.call(method, path, body, **options)
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    @contextmanager
    def _open(
        self,
        method: str,
        path: str,
        body: object,
        query: Mapping[str, str] | None,
        headers: Mapping[str, str] | None,
        seconds: float = _CALL_SECONDS,
    ) -> Iterator[Connection]:
        """Yields the connection once the server has accepted the request, for the body to be read."""
        self._begin_call()
        target, data = path + (f"?{urlencode(query)}" if query else ""), b"" if body is None else to_json(body)
        request = Request(method, target, _HEADERS | dict(headers or {}), data)
        with self._transport.send(self._server, [request], _CALL_SECONDS) as connection:
            if (status := connection.read_status(_in(seconds))) >= 300:
                raise _refusal(status, self._read(connection, _in(_CALL_SECONDS)))
            yield connection

    def _begin_call(self) -> None:
        self._renew()
        if time.monotonic() > self._spent_at:
            raise TimedOutError("its answers are too slow")

    def _read(self, connection: Connection, deadline: float) -> bytes:
        data = bytearray()
        for chunk in connection.read_body(deadline):
            data += chunk
            if len(data) > self._max_answer_bytes:
                raise OversizedError(f"its answer is over {self._max_answer_bytes} bytes")
        return bytes(data)


def _in(seconds: float) -> float:
    return time.monotonic() + seconds


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


def _decode(data: bytes) -> Document:
    try:
        document = from_json(data)
    except ValueError:
        document = None
    if not isinstance(document, dict):
        raise UnreachableError("its answer is not a JSON object")
    return document


def _refusal(status: int, data: bytes) -> RefusedError:
    try:
        answer = _decode(data)
        message = str(answer["message"])
    except (UnreachableError, KeyError):
        return RefusedError(status, f"HTTP {status}")
    fields = {}
    # A tenant's admin can have any JSON answered in place of a Status.
    with suppress(LookupError, TypeError):
        fields = {
            str(cause["field"]): str(cause["message"]) for cause in answer["details"]["causes"] if "field" in cause
        }
    # A tenant's webhook chooses this text, and it ends up in PostgreSQL.
    printable = "".join(character if character.isprintable() else " " for character in clip(message, 500))
    return RefusedError(status, printable, fields)
