"""A worker in the test's own process, for work that needs only the database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from planeyard_core.pki.certificates import new_ca
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.platform.database import utc_now
from planeyard_core.settings import WorkerSettings
from planeyard_worker.controllers.registry import CONTROLLERS
from planeyard_worker.memory_file import MemoryFile
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.runner import Runner
from tests.support.servers.database import Store


@contextmanager
def worker_without_cluster(store: Store, **settings: Any) -> Iterator[Runner]:
    ca = new_ca("cluster", utc_now())
    login = MemoryFile(
        kubeconfig(cluster="a", server="https://127.0.0.1:1", ca_bundle=ca.certificate, user="a", pair=ca)
    )
    places = {"database_url": store.url, "redis_url": "redis://127.0.0.1:1", "kubeconfig": login.path}
    context = Context(WorkerSettings(**places | {"master_keys": store.master_key} | settings))
    with closing(context.database):
        yield Runner(context, CONTROLLERS)
