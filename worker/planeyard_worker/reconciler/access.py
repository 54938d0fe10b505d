"""The parts of a pass that go inside the tenant, always through its Service."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import TENANT_OBJECTS_READY, Verdict
from planeyard_core.pki.identity import Leaves
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import KubeError, NotOursError, UnreachableError
from planeyard_worker.kube.kinds import NODE
from planeyard_worker.reconciler.bindings import Bindings
from planeyard_worker.reconciler.inherited_tokens import empty_inherited_tokens
from planeyard_worker.reconciler.join_tokens import JoinTokens
from planeyard_worker.reconciler.report import record_grants
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.reconciler.survey import count_nodes
from planeyard_worker.reconciler.tenant_objects import settle_objects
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
    if any(row.revoked_at or not row.bound_at for row in current.grants):
        with enter(current, door, LeafName.SUPER_ADMIN) as client:
            # A fault is met again, and reported, by `ensure_access`.
            if not isinstance(Bindings(current, client).settle_requests(), UnreachableError):
                JoinTokens(current, client).settle(can_join=current.tenant.first_ready_at is not None)
        with current.lease.transaction() as session:
            record_grants(session, current)


def ensure_access(current: Pass, door: Door, objects: Sequence[Document]) -> Verdict:
    """Whether the tenant is usable. Its owner can break what is inside it, so only the first Ready waits for that."""
    found = current.found
    with enter(current, door, LeafName.SUPER_ADMIN) as client:
        try:
            found.nodes = count_nodes(client, current.lease.hold)
        except KubeError as error:
            found.retry = True
            return Verdict(False, "ApiServerUnreachable", f"The API server cannot be used at {door.url}: {error}.")
        if current.tenant.inheritance and (refusal := empty_inherited_tokens(current, client)):
            found.retry = True
            return _blocked(refusal)
        faults = [
            Bindings(current, client).settle_all(),
            settle_write_block(current, client),
            settle_objects(current, client, objects),
        ]
        can_join = bool(found.inside or current.tenant.first_ready_at)
        faults.append(JoinTokens(current, client).settle(can_join=can_join))
        fault = next(filter(None, faults), None) or _try_admin(current, door)

    if fault is None:
        found.verdicts[TENANT_OBJECTS_READY] = Verdict(True, "Applied", "Our objects in the tenant are in place.")
        return _READY
    found.retry = True
    blocked = found.verdicts[TENANT_OBJECTS_READY] = _blocked(fault)
    return _READY if current.tenant.first_ready_at else blocked


def _blocked(fault: KubeError) -> Verdict:
    if isinstance(fault, NotOursError):
        return Verdict(False, "AddonNameTaken", f"The tenant's owner made {fault}. Remove it, or turn the addon off.")
    message = f"The tenant does not take our objects; check its admission webhooks and policies. Cause: {fault}"
    return Verdict(False, "TenantObjectsBlocked", message)


def _try_admin(current: Pass, door: Door) -> KubeError | None:
    with enter(current, door, LeafName.ADMIN) as admin:
        try:
            admin.call("GET", NODE.path(), query={"limit": "1"})
        except KubeError as error:
            return error
    return None


def enter(current: Pass, door: Door, login: LeafName) -> AbstractContextManager[KubeClient]:
    current.lease.hold()
    name = service_name(current.tenant.namespace, current.tenant.resource_name)
    return tenant_client(door.url, name, door.ca_bundle, door.leaves[login].pair)
