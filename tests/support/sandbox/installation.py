"""A throwaway sandbox with all its parts."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import redis

from planeyard_sandbox import lifecycle, versions
from planeyard_sandbox.daemons import daemons
from planeyard_sandbox.layout import Sandbox
from planeyard_sandbox.shell import run
from planeyard_sandbox.stores import ADDABLE
from planeyard_sandbox.stores.adding import register
from planeyard_sandbox.stores.base import Store
from planeyard_sandbox.stores.etcd import Etcd
from planeyard_sandbox.workers.adding import remove_node
from planeyard_sandbox.workers.addon_images import server_image
from tests.support.clients.kubectl import Kubectl
from tests.support.clients.metrics import samples
from tests.support.clients.rest import Json, Rest, expect
from tests.support.sandbox.handles import Handles
from tests.support.servers.mariadb import Mariadb
from tests.support.tools import MINOR
from tests.support.waiting import until


def command_lines() -> Iterator[str]:
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            yield file.read_bytes().decode(errors="replace")


class Installation(Handles):
    """A whole sandbox."""

    def __init__(self, sandbox: Sandbox, scratch: Path) -> None:
        super().__init__(sandbox, scratch, Rest(sandbox.url, sandbox.state.token), sandbox.database_url())

    def pid_of(self, name: str) -> int:
        """Of one of Planeyard's processes, as the host sees it."""
        command, mark = f"serve\0{name}\0".encode(), f"PLANEYARD_DATABASE_URL={self.sandbox.database_url()}\0".encode()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cmdline").read_bytes().endswith(command) and mark in (process / "environ").read_bytes():
                    return int(process.name)
        raise LookupError(f"the {name} does not run")

    def restart(self, name: str, **settings: str) -> None:
        program = daemons(self.sandbox, self.programs)[name]
        self.control.stop(name)
        self.control.start(replace(program, env=program.env | settings))

    def stock_keys(self, count: int) -> None:
        """Returns once the API has that many spare keys, as it has in production some minutes after its start."""

        def is_full() -> bool:
            with suppress(httpx.TransportError):
                return samples(self.api.get("/metrics").text)["planeyard_spare_keys",] == count
            return False

        self.restart("api", PLANEYARD_SPARE_KEYS=str(count))
        until(is_full, "the stock of keys is full", seconds=600, period=1)

    def erase(self, tenants: Iterable[Json]) -> None:
        """Returns while the cluster is still taking its seconds over the empty namespaces."""

        def is_emptied(deleting: Json) -> bool:
            return self.api.outcome(deleting, 0)["stage"] in ("RemovingNamespace", "Done")

        paths = [f"/tenants/{tenant['id']}" for tenant in tenants]
        for path in paths:
            self.api.delete(path)
        for response in [self.api.post(f"{path}/purge") for path in paths]:
            if response.status_code != httpx.codes.NOT_FOUND:
                until(partial(is_emptied, response.raise_for_status().json()), "its pods and its data are gone")

    def keep_warm(self, size: int, plan: str = "standard") -> None:
        """Returns once that many are ready."""
        expect(self.api.patch(f"/plans/{plan}", json={"warmPool": size}), 200)
        until(lambda: self.api.plan(plan)["warmReady"] == size, f"{size} control plane(s) are warm", seconds=180)

    def keep_placement_on_etcd(self) -> None:
        self.sql("UPDATE plans SET data_stores = %s", json.dumps([Etcd.name]))

    def store(self, name: str) -> Store:
        """Started and registered on first use. Only a tenant that names it goes there."""
        if name == Mariadb.name:
            self.store("mysql")
            mariadb = Mariadb(self.sandbox, self.programs)
            mariadb.start(nullcontext)
            register(mariadb)
            return mariadb
        if name != Etcd.name and name not in self.sandbox.state.datastores:
            self.keep_placement_on_etcd()
            lifecycle.add_datastore(self.sandbox, name, nullcontext)
        return ADDABLE.get(name, Etcd)(self.sandbox, self.programs)

    def sandbox_command(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "planeyard_cli", "sandbox", *arguments, f"--name={self.sandbox.name}"]
        return run(*command, seconds=3000)

    def set_cluster(self, **settings: object) -> Json:
        return expect(self.api.patch("/clusters/local", json=settings), 200)

    def add_cluster(self, name: str, *flags: str) -> Kubectl:
        """Returns kubectl for the new management cluster."""
        self.sandbox_command("add-cluster", name, *flags)
        return self.kubectl_of(name)

    def kubectl_of(self, cluster: str) -> Kubectl:
        return Kubectl(self.place_of(cluster).kubeconfig, self.scratch / "cache")

    def place_of(self, cluster: str) -> Sandbox:
        return next(place for place in self.sandbox.each_cluster() if place.cluster and place.cluster.name == cluster)

    def by_hostname(self, tenant: Json) -> Kubectl:
        """Runs kubectl where it asks the sandbox's DNS, as a user would ask the world's."""
        kubectl, resolver = self.inside(tenant), self.scratch / "resolv.conf"
        resolver.write_text(f"nameserver {self.sandbox.addresses.node}\n")
        mount = f'{shutil.which("mount")} --bind "$0" /etc/resolv.conf && exec "$@"'
        kubectl.command[:0] = [str(shutil.which("unshare")), "--mount", "/bin/sh", "-c", mount, str(resolver)]
        return kubectl

    def add_version(self, version: str) -> None:
        """With images of that release's real programs."""
        versions.add_version(self.sandbox, version, nullcontext)

    def compile_konnectivity(self, minor: int = MINOR) -> Path:
        """Ahead of the sandbox, which would do it while the tenant's operation waits."""
        return server_image(self.programs, minor, nullcontext)

    def remove_nodes(self) -> None:
        for worker in Sandbox(self.sandbox.name, self.sandbox.folder).state.workers:
            remove_node(self.sandbox, worker.name)

    def flush_broker(self) -> None:
        with redis.Redis.from_url(self.sandbox.redis_url) as client:
            client.flushall()


@contextmanager
def throwaway_sandbox(purpose: str) -> Iterator[Sandbox]:
    """Not yet started."""
    sandbox = Sandbox.named(f"{purpose}-{os.getpid()}")
    try:
        yield sandbox
    finally:
        if os.environ.get("KEEP_SANDBOX"):
            print(f"Kept. Erase it with: planeyard down --wipe --name {sandbox.name}")
        else:
            lifecycle.down(sandbox, wipe=True)


@contextmanager
def throwaway_installation(purpose: str, warm_pool: int = 0) -> Iterator[Installation]:
    with throwaway_sandbox(purpose) as sandbox, tempfile.TemporaryDirectory() as scratch:
        lifecycle.up(sandbox, nullcontext, warm_pool)
        yield Installation(sandbox, Path(scratch))
