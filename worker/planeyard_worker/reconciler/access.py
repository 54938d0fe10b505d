"""The parts of a pass that go inside the tenant, always through its Service."""

from collections.abc import Sequence
from contextlib import suppress

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import TENANT_OBJECTS_READY, ConditionState
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, NotOursError, UnreachableError
from planeyard_worker.kube.kinds import NODE
from planeyard_worker.reconciler.bindings import Bindings
from planeyard_worker.reconciler.door import Door, enter, known_door
from planeyard_worker.reconciler.evidence import observe
from planeyard_worker.reconciler.inherited_tokens import empty_inherited_tokens
from planeyard_worker.reconciler.join_tokens import JoinTokens
from planeyard_worker.reconciler.leaders import free_dead_leaders
from planeyard_worker.reconciler.report import record_grants
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.reconciler.survey import count_nodes
from planeyard_worker.reconciler.tenant_objects import settle_objects
from planeyard_worker.reconciler.write_block import settle_write_block
from planeyard_worker.render.certificates import LeafName

_READY = ConditionState(True, "Ready", "The control plane answers through its Service.")


def serve_waiting_callers(current: Pass) -> None:
    """Grants and revokes ahead of all else, so that neither waits for the management cluster or fails with it."""
    is_awaited = any(row.revoked_at or not row.bound_at for row in current.grants)
    if not is_awaited or current.tenant.control_plane.inheritance or not (door := known_door(current)):
        return
    # A fault is met again, and reported, by `ensure_access`.
    with suppress(KubeError), enter(current, door) as client:
        if not isinstance(Bindings(current, client).settle_requests(), UnreachableError):
            JoinTokens(current, client).settle(can_join=current.tenant.control_plane.first_ready_at is not None)
    with current.lease.transaction() as session:
        record_grants(session, current)


def ensure_access(current: Pass, door: Door, objects: Sequence[Document], pods: list[Document]) -> ConditionState:
    """Whether the tenant is usable. Its owner can break what is inside it, so only the first Ready waits for that."""
    found = current.found
    try:
        with enter(current, door) as client:
            if error := observe(current, door, client):
                found.retry = True
                return ConditionState(
                    False, "ApiServerUnreachable", f"The API server cannot be used at {door.url}: {error}."
                )
            if current.tenant.control_plane.inheritance and (refusal := empty_inherited_tokens(current, client)):
                found.retry = True
                return _blocked(refusal)
            fault = _settle_inside(current, client, objects, pods) or _try_admin(current, door)
    except KubeError as error:
        fault = error
    if fault is None:
        found.verdicts[TENANT_OBJECTS_READY] = ConditionState(
            True, "Applied", "Our objects in the tenant are in place."
        )
        return _READY
    found.retry = True
    blocked = found.verdicts[TENANT_OBJECTS_READY] = _blocked(fault)
    return _READY if current.tenant.control_plane.first_ready_at else blocked


def _settle_inside(
    current: Pass, client: KubeClient, objects: Sequence[Document], pods: list[Document]
) -> KubeError | None:
    """The write block comes first, since the tenant's admin can make each of the other steps use up the visit."""
    found = current.found
    faults = [
        settle_write_block(current, client),
        Bindings(current, client).settle_all(),
        settle_objects(current, client, objects),
    ]
    faults.append(
        JoinTokens(current, client).settle(can_join=bool(found.inside or current.tenant.control_plane.first_ready_at))
    )
    with suppress(KubeError):
        free_dead_leaders(current, client, pods)
        found.nodes = count_nodes(client)
    return next(filter(None, faults), None)


def _blocked(fault: KubeError) -> ConditionState:
    if isinstance(fault, NotOursError):
        return ConditionState(
            False, "AddonNameTaken", f"The tenant's owner made {fault}. Remove it, or turn the addon off."
        )
    message = f"The tenant does not take our objects; check its admission webhooks and policies. Cause: {fault}"
    return ConditionState(False, "TenantObjectsBlocked", message)


def _try_admin(current: Pass, door: Door) -> KubeError | None:
    with enter(current, door, LeafName.ADMIN) as admin:
        try:
            admin.call("GET", NODE.path(), query={"limit": "1"})
        except KubeError as error:
            return error
    return None
