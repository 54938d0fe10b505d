"""Calls the API at PLANEYARD_URL. The key comes from the environment, so that `ps` does not show it."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode
from uuid import uuid4

from planeyard_cli.client.errors import CommandError, Exit, exit_for

if TYPE_CHECKING:
    import urllib3

Json = dict[str, Any]

_RETRY_SECONDS = 30


def call(method: str, path: str, body: Json | bytes | None = None, /, **query: object) -> Json:
    try:
        answer: Json = json.loads(send(method, path, body, query).data)
    except ValueError:
        raise CommandError(Exit.FAILED, "The answer is not JSON. Check PLANEYARD_URL.") from None
    return answer


def text_of(path: str, **query: object) -> str:
    return send("GET", path, None, query).data.decode()


def items_of(path: str, **query: object) -> Iterator[Json]:
    token = ""
    while token is not None:
        page = call("GET", path, pageSize=500, pageToken=token, **query)
        yield from page["items"]
        token = page["nextPageToken"]


def path_to(*parts: str) -> str:
    if {"", ".", ".."} & set(parts):
        raise CommandError(Exit.INVALID, "A name or an id is missing.")
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def send(
    method: str, path: str, body: Json | bytes | None, query: dict[str, object], *, stream: bool = False
) -> "urllib3.BaseHTTPResponse":
    """Retries for a while if the answer has `Retry-After`. Unset and false parameters are left out."""
    import urllib3

    base, key = setting("PLANEYARD_URL").rstrip("/"), setting("PLANEYARD_TOKEN")
    given = urlencode({name: value for name, value in query.items() if value not in (None, False, "")}, doseq=True)
    headers = {"Authorization": f"Bearer {key}", "Accept": "text/event-stream" if stream else "*/*"}
    if method == "POST":
        headers["Idempotency-Key"] = str(uuid4())
    data, deadline = json.dumps(body).encode() if isinstance(body, dict) else body, time.monotonic() + _RETRY_SECONDS
    while True:
        try:
            answer = _pool().request(method, f"{base}{path}?{given}", data, headers=headers, preload_content=not stream)
        except urllib3.exceptions.HTTPError as error:
            cause = str(error.__cause__ or type(error).__name__)
            raise CommandError(Exit.UNAVAILABLE, f"The API at PLANEYARD_URL cannot be reached: {cause}") from None
        if answer.status < 300:
            return answer
        pause = answer.headers.get("Retry-After", "")
        if not pause.isdecimal() or time.monotonic() + int(pause) > deadline:
            raise CommandError(exit_for(answer.status), *_causes(answer))
        answer.drain_conn()
        time.sleep(int(pause))


def _causes(answer: "urllib3.BaseHTTPResponse") -> list[str]:
    with suppress(ValueError, KeyError, TypeError):
        problem = json.loads(answer.data)
        faults = [f"{fault['field']}: {fault['message']}" for fault in problem["errors"]]
        return faults if len(faults) > 1 else [f"{problem['detail']} ({problem['reason']})"]
    return [f"The server answered {answer.status}. Check PLANEYARD_URL."]


def setting(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value and value.isascii() and value.isprintable()):
        advice = 'For a sandbox, run: eval "$(planeyard env)"'
        raise CommandError(Exit.INVALID, f"{name} must be set to one line of plain text. {advice}")
    return value


@cache
def _pool() -> "urllib3.PoolManager":
    import urllib3

    return urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(connect=10, read=90))
