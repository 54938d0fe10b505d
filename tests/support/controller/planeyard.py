"""Planeyard in the test's own process. No pass runs unless the test is waiting for something."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

import httpx

from planeyard_core.models.merge import merge
from planeyard_core.platform import hints
from planeyard_core.settings import WorkerSettings
from planeyard_core.webhooks.deliveries import wake_webhooks
from planeyard_sandbox.stores.base import Store as DataStore
from planeyard_worker.adoption.command import Adoption
from planeyard_worker.adoption.report import Line
from planeyard_worker.controllers.registry import CONTROLLERS
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.queue import JOB_QUEUES
from planeyard_worker.runtime.runner import Runner
from tests.support import waiting
from tests.support.clients.kubectl import Kubectl
from tests.support.clients.rest import Json, Rest, condition, expect
from tests.support.controller.cluster import Cluster
from tests.support.controller.control_plane import ControlPlane
from tests.support.controller.pods import Pods
from tests.support.sandbox.handles import Handles
from tests.support.servers.api_thread import LOOPBACK
from tests.support.servers.clock import Clock
from tests.support.servers.database import Store
from tests.support.servers.postgres import Rows

T = TypeVar("T")

_SLOTS = 16
# The clock stands still, so a retry, or a look that a pass has asked for within 2 s, would otherwise never come.
_HURRY = """
    UPDATE work SET due_at = now()
    WHERE due_at > now() AND due_at <= now() + interval '1s' * CASE attempts WHEN 0 THEN 2 ELSE 64 END
"""
_HURRY_SECONDS = 0.5


@cache
def _runner(**settings: Any) -> Runner:
    """Kept from test to test, as a worker is, since a new one has to compile each SQL statement again."""
    return Runner(Context(WorkerSettings(redis_url="unused", webhook_allowed_cidrs=LOOPBACK, **settings)), CONTROLLERS)


class WorkingRest(Rest):
    """Where the API would wait for a worker, this client makes the passes."""

    installation: "InProcess"

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if not re.search("/nodes$" if request.method == "GET" else "/(credentials|join-tokens)", request.url.path):
            return super().send(request, **options)
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(super().send, request, **options)
            while wait([answer], timeout=0.05).not_done:
                self.installation.work()
        return answer.result()

    def outcome(self, tenant: Json, seconds: float = 90) -> Json:
        read = super().outcome
        if seconds:
            self.installation.until(
                lambda: read(tenant, 0)["state"] not in ("pending", "running"), "the operation ends"
            )
        return read(tenant, 0)

    def datastore(self, name: str) -> Json:
        def checked() -> Json | None:
            self.installation.work()
            store = expect(self.get(f"/datastores/{name}"), 200)
            return (
                store
                if store["status"]["checkedAt"] and store["status"]["observedGeneration"] == store["generation"]
                else None
            )

        return waiting.until(checked, f"the datastore {name} is checked", period=0.02, sparing=False)


class InProcess(Handles):
    def __init__(
        self, cluster: Cluster, store: Store, api: WorkingRest, clock: Clock, control_planes: dict[str, ControlPlane]
    ) -> None:
        super().__init__(cluster.sandbox, cluster.scratch, api, store.url)
        api.installation = self
        self.control_planes = control_planes
        self.pods = Pods(cluster, control_planes)
        self.clock = clock
        self.vault, self.database = store.vault, store.database
        self._cluster, self._store = cluster, store
        self._registered = {"etcd"}
        self._hurried_at = 0.0
        self.restart_worker()

    def restart_worker(self, *, anew: bool = False, **settings: Any) -> None:
        """Unless `anew`, it is the worker that last had these settings, with all that it remembers."""
        places = {"database_url": self._store.url, "kubeconfig": self._cluster.planeyards_kubeconfig}
        self._runner = (_runner.__wrapped__ if anew else _runner)(
            master_keys=self._store.master_key, **places | settings
        )

    def work(self) -> None:
        """Does what is due by the clock, in the order in which the dispatcher would hand it out."""
        if time.monotonic() - self._hurried_at > _HURRY_SECONDS:
            self._hurried_at = time.monotonic()
            self.sql(_HURRY)
        wake_webhooks(self._store.database)
        with self._store.database.transaction() as session:
            taken = hints.take_hints(session, _SLOTS, dict.fromkeys(JOB_QUEUES, _SLOTS))
            # A test may cut a pass short, and what was to follow it must then still be due.
            session.rollback()
        for subject_id in (*taken.passes, *(subject for subject, _ in taken.jobs)):
            self._runner.reconcile(subject_id)

    def until(self, read: Callable[[], T | None], what: str) -> T:
        """Makes the passes that come due, and keeps the pods going, until `read` gives a value that is true."""

        def step() -> T | None:
            self.pods.sync()
            self._cluster.finish_namespaces()
            self.work()
            return read()

        try:
            return waiting.until(step, what, period=0.1, sparing=False)
        except TimeoutError as error:
            error.add_note(f"Tenants: {self.sql('SELECT resource_name, phase, conditions -> 0 FROM control_planes')}")
            raise

    def reaches(self, tenant: Json, reason: str, kind: str = "Ready") -> Json:
        """The tenant, once its condition has that reason."""
        self.until(lambda: condition(self.api.read(tenant), kind).get("reason") == reason, f"{kind} is {reason}")
        return self.api.read(tenant)

    def make_passes(self, subject: Json, count: int) -> None:
        for _ in range(count):
            self.sql("UPDATE work SET due_at = now() WHERE subject_id = %s", subject["id"])
            self._runner.reconcile(UUID(subject["id"]))

    def meanwhile(self, call: Callable[[], T]) -> T:
        """Makes passes for as long as a call that waits for the workers takes."""
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(call)
            self.until(job.done, "the call returns")
        return job.result()

    def adopt(self, *, dry_run: bool = False) -> dict[str, Line]:
        adoption = Adoption(self.sandbox.kubeconfig, self.database, self.vault, dry_run=dry_run)
        return {line.subject: line for line in self.meanwhile(lambda: list(adoption.run()))}

    def check_datastore(self, name: str) -> Json:
        """Its first pass adds its paths, and the one after theirs has the verdict."""
        self.make_passes(store := self.api.get(f"/datastores/{name}").json(), 1)
        for (path,) in self.sql("SELECT id::text FROM datastore_paths WHERE datastore_id = %s", store["id"]):
            self.make_passes({"id": path}, 1)
        self.make_passes(store, 1)
        return store

    def sql(self, statement: str, *parameters: object) -> Rows:
        return self._store.run_sql(statement, *parameters)

    def inside_by_service(self, tenant: Json, server_name: str = "kubernetes") -> Kubectl:
        """For a tenant whose endpoint leads nowhere here. Its certificate is checked against `server_name`."""
        ((url,),) = self.sql("SELECT service_url FROM control_planes WHERE id = %s", tenant["id"])
        flags = (f"--server={url}", f"--tls-server-name={server_name}")
        return Kubectl(self.inside(tenant).kubeconfig, self.scratch / "cache", *flags)

    def store(self, name: str) -> DataStore:
        """Registered on first use. Only a tenant that names it goes there."""
        server = self._cluster.store(name)
        if name not in self._registered:
            self.register(name, server)
        return server

    def register(self, name: str, server: DataStore, **changes: Any) -> str:
        self._registered.add(name)
        self.api.add_datastore(name, merge(server.spec(), changes))
        self.until(lambda: self.api.datastore(name)["status"]["ready"], f"the datastore {name} is ready")
        return name
