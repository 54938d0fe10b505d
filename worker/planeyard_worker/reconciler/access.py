"""The parts of a pass that go inside the tenant, always through its Service."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from planeyard_core.models.conditions import TENANT_OBJECTS_READY, Verdict
from planeyard_core.pki.identity import Leaves
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import NAMESPACE, NODE
from planeyard_worker.reconciler.bindings import Bindings
from planeyard_worker.reconciler.report import record_credentials
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.reconciler.write_block import settle_write_block
from planeyard_worker.render.blueprint import service_name
from planeyard_worker.render.certificates import LeafName

_READY = Verdict(True, "Ready", "The control plane answers through its Service.")


@dataclass(frozen=True)
class Door:
    """How to get into a tenant."""

    url: str
    ca_bundle: str
    leaves: Leaves


def serve_waiting_callers(current: Pass, door: Door) -> None:
    """Grants and revokes ahead of all else, so that neither waits for the management cluster or fails with it."""
    if any(row.revoked_at or not row.bound_at for row in current.credentials):
        with _enter(current, door, LeafName.SUPER_ADMIN) as client:
            # A fault is met again, and reported, by `ensure_access`.
            Bindings(current, client).settle_requests()
        with current.lease.transaction() as session:
            record_credentials(session, current)


def ensure_access(current: Pass, door: Door) -> Verdict:
    """Whether the tenant is usable. Its owner can break what is inside it, so only the first Ready waits for that."""
    found = current.found
    with _enter(current, door, LeafName.SUPER_ADMIN) as client:
        try:
            client.call("GET", NAMESPACE.path(), query={"limit": "1"})
        except KubeError as error:
            found.retry = True
            return Verdict(False, "ApiServerUnreachable", f"The API server cannot be used at {door.url}: {error}.")
        faults = (Bindings(current, client).settle_all(), settle_write_block(current, client))
        fault = faults[0] or faults[1] or _try_admin(current, door)

    if fault is None:
        found.verdicts[TENANT_OBJECTS_READY] = Verdict(True, "Applied", "The tenant's bindings are in place.")
        return _READY
    found.retry = True
    message = f"The tenant does not take its bindings; check its admission webhooks and policies. Cause: {fault}"
    blocked = found.verdicts[TENANT_OBJECTS_READY] = Verdict(False, "TenantObjectsBlocked", message)
    return _READY if current.tenant.first_ready_at else blocked


def _try_admin(current: Pass, door: Door) -> KubeError | None:
    with _enter(current, door, LeafName.ADMIN) as admin:
        try:
            admin.call("GET", NODE.path(), query={"limit": "1"})
        except KubeError as error:
            return error
    return None


def _enter(current: Pass, door: Door, login: LeafName) -> AbstractContextManager[KubeClient]:
    current.lease.hold()
    name = service_name(current.tenant.namespace, current.tenant.resource_name)
    return tenant_client(door.url, name, door.ca_bundle, door.leaves[login].pair)
