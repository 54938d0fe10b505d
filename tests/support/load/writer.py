"""A client that writes to a tenant without a pause, and remembers what it was told."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import httpx

from tests.support.load.config_maps import CONFIG_MAPS
from tests.support.waiting import until


class Writer:
    def __init__(self, client: httpx.Client, period: float) -> None:
        self.acknowledged: list[str] = []
        self.failures: list[str] = []
        self.longest_gap = 0.0
        self.done = threading.Event()
        self._client = client
        self._period = period

    def run(self) -> None:
        last = time.monotonic()
        for number in count():
            name = f"written-{number}"
            if self._call("POST", CONFIG_MAPS, {"metadata": {"name": name, "labels": {"written": "yes"}}}):
                self.acknowledged.append(name)
                self.longest_gap, last = max(self.longest_gap, time.monotonic() - last), time.monotonic()
                self._call("GET", f"{CONFIG_MAPS}/{name}", None)
            if self.done.wait(self._period):
                return

    def wait_for_a_write(self) -> None:
        before = len(self.acknowledged)
        until(lambda: len(self.acknowledged) > before, "a write is acknowledged")

    def missing(self) -> set[str]:
        wanted = set(self.acknowledged)
        stored = self._client.get(CONFIG_MAPS, params={"labelSelector": "written"}).raise_for_status().json()["items"]
        return wanted - {item["metadata"]["name"] for item in stored}

    def _call(self, method: str, path: str, body: object) -> bool:
        try:
            self._client.request(method, path, json=body).raise_for_status()
        except httpx.HTTPError as error:
            cause = error.response.text if isinstance(error, httpx.HTTPStatusError) else repr(error)
            self.failures.append(f"{method} {path}: {cause}")
            return False
        return True


@contextmanager
def writing(client: httpx.Client, period: float = 0.05) -> Iterator[Writer]:
    writer = Writer(client, period)
    thread = threading.Thread(target=writer.run)
    thread.start()
    try:
        writer.wait_for_a_write()
        yield writer
        writer.wait_for_a_write()
    finally:
        writer.done.set()
        thread.join()
