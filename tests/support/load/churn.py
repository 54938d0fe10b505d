"""An etcd with little room, and two ways to fill it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from planeyard_sandbox.programs.cache import Progress
from planeyard_sandbox.shell import attempt
from planeyard_sandbox.stores.etcd import Etcd
from tests.support.load.config_maps import CONFIG_MAPS, create

MIB = 2**20
QUOTA = 64 * MIB
OBJECT_BYTES = 1_000_000


class SmallEtcd(Etcd):
    name = "small"
    port = 7000

    @property
    def daemon(self) -> str:
        return self.name

    def raise_alarm(self, keys: Iterator[str]) -> None:
        """As its root, whom nothing holds back."""
        while "space exceeded" not in attempt(*self.etcdctl(), "put", next(keys), stdin="x" * 1_400_000).stderr:
            pass

    def _command(self, progress: Progress) -> list[str]:
        return [*super()._command(progress), f"--quota-backend-bytes={QUOTA}"]


@contextmanager
def rewriting(client: httpx.Client) -> Iterator[list[int]]:
    """Yields a list with the status of each rewrite of a large object, which are made as fast as they are answered."""
    statuses: list[int] = []
    done = threading.Event()
    create(client, "large")

    def rewrite() -> None:
        # Random, since PostgreSQL would compress anything else to next to nothing.
        texts = [secrets.token_hex(OBJECT_BYTES // 2) for _ in range(2)]
        while not done.is_set():
            body = {"metadata": {"name": "large"}, "data": {"text": texts[statuses.count(200) % 2]}}
            try:
                statuses.append(client.put(f"{CONFIG_MAPS}/large", json=body).status_code)
            except httpx.TransportError:
                statuses.append(0)

    (thread := threading.Thread(target=rewrite)).start()
    try:
        yield statuses
    finally:
        done.set()
        thread.join()
