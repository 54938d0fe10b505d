"""Carries out `planeyard sandbox add-node` and `remove-node`, and boots the nodes again after a restart."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

import httpx

from planeyard_core.models.merge import at_path
from planeyard_core.network import family_of
from planeyard_sandbox.api import api_client, body_of, create_grant
from planeyard_sandbox.errors import SandboxError
from planeyard_sandbox.layout import Sandbox, Worker
from planeyard_sandbox.programs.cache import Programs, Progress
from planeyard_sandbox.shell import locked
from planeyard_sandbox.supervisor.control import Control
from planeyard_sandbox.workers.machine import Machine

_MAX_WORKERS = 100


def add_node(
    sandbox: Sandbox, name_or_id: str, progress: Progress, *, isolated: bool = False, has_own_cni: bool = True
) -> Worker:
    os.umask(0o022)
    with api_client(sandbox) as api:
        tenant = _find_tenant(api, name_or_id)
        with (
            new_machine(sandbox, tenant, progress, isolated=isolated, has_own_cni=has_own_cni) as (worker, machine),
            progress(f"Joining {worker.name} to {tenant['name']}"),
        ):
            token = create_grant(api, tenant["id"], "join-tokens", 600)
            try:
                machine.join(token["command"])
                worker.pod_cidr = machine.wait_until_ready()["spec"]["podCIDR"]
            finally:
                api.delete(f"/tenants/{tenant['id']}/join-tokens/{token['id']}")
    with _workers(sandbox) as workers:
        workers[:] = [worker if other.number == worker.number else other for other in workers]
        _route(sandbox, workers)
    return worker


@contextmanager
def new_machine(
    sandbox: Sandbox, tenant: Any, progress: Progress, *, isolated: bool = False, has_own_cni: bool = True
) -> Iterator[tuple[Worker, Machine]]:
    """Yields a machine that has booted and not yet joined. It is removed again if the block fails."""
    _require_supported(tenant["effectiveSpec"])
    version = tenant["status"]["version"] or tenant["effectiveSpec"]["kubernetes"]["version"]
    with _workers(sandbox) as workers:
        free = set(range(1, _MAX_WORKERS + 1)) - {other.number for other in workers}
        if not free:
            raise SandboxError(f"A sandbox has {_MAX_WORKERS} nodes at most. Remove one with `remove-node`.")
        worker = Worker(
            number=min(free), tenant_id=tenant["id"], version=version[1:], isolated=isolated, has_own_cni=has_own_cni
        )
        worker.dials_service = sandbox.addresses.is_service(urlsplit(tenant["status"]["endpoint"]).hostname)
        machine = Machine(sandbox, Programs.locate(), worker)
        workers.append(worker)
    try:
        machine.boot(progress)
        yield worker, machine
    except BaseException:
        with suppress(SandboxError):
            remove_node(sandbox, worker.name)
        raise


def remove_node(sandbox: Sandbox, name: str) -> None:
    with _workers(sandbox) as workers:
        worker = next((worker for worker in workers if worker.name == name), None)
        if worker is None:
            known = ", ".join(worker.name for worker in workers) or "none"
            raise SandboxError(f"There is no node named '{name}'. There are: {known}.")
        Machine(sandbox, Programs.locate(), worker).remove()
        workers.remove(worker)


def boot_nodes(sandbox: Sandbox, progress: Progress) -> None:
    joined = [worker for worker in sandbox.state.workers if worker.pod_cidr]
    for worker in joined:
        Machine(sandbox, Programs.locate(), worker).boot(progress)
    _route(sandbox, joined)


def _route(sandbox: Sandbox, workers: list[Worker]) -> None:
    for worker in workers:
        peers = [peer for peer in workers if peer.tenant_id == worker.tenant_id and peer.pod_cidr and peer != worker]
        if peers and worker.pod_cidr and worker.has_own_cni and Control(sandbox).runs(worker.name):
            Machine(sandbox, Programs.locate(), worker).route_to(peers)


@contextmanager
def _workers(sandbox: Sandbox) -> Iterator[list[Worker]]:
    with locked(sandbox.folder / "lock"):
        # The state is read again, since another command may have changed it.
        state = sandbox.at(None).state
        yield state.workers
        sandbox.state.workers = state.workers
        sandbox.save(state)


def _find_tenant(api: httpx.Client, name_or_id: str) -> Any:
    with suppress(ValueError):
        return body_of(api.get(f"/tenants/{UUID(name_or_id)}"))
    found = body_of(api.get("/tenants", params={"name": name_or_id}))["items"]
    if len(found) != 1:
        ids = ", ".join(tenant["id"] for tenant in found)
        raise SandboxError(f"Give one of these ids: {ids}." if found else f"There is no tenant named '{name_or_id}'.")
    return found[0]


def _require_supported(spec: Any) -> None:
    proxy = at_path(spec, "addons.kubeProxy")
    if proxy is not None and at_path(proxy, "configuration.conntrack.maxPerCore") != 0:
        raise SandboxError(
            "This tenant's kube-proxy would resize the whole machine's connection table. Set "
            "spec.addons.kubeProxy.configuration.conntrack.maxPerCore to 0, as the sandbox's plan does."
        )
    if family_of(spec["networkProfile"]["podCidr"]) != 4:
        raise SandboxError("The sandbox's nodes have only IPv4, and the tenant's first pod range is IPv6.")
