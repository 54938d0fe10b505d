"""Takes a control plane out of a warm pool for a new tenant, in the transaction that creates the tenant."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.clusters.isolation import may_start_tenants
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import has_room, reach_faults
from planeyard_core.control_planes.creation import copy_plan_limits
from planeyard_core.control_planes.effective import files_of, planned_files, pod_security_of
from planeyard_core.control_planes.placement import why_unschedulable
from planeyard_core.control_planes.repository import IS_WARM, lock_control_plane
from planeyard_core.control_planes.reservations import hold_reservations
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.rules import storage_faults
from planeyard_core.platform import work
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.members import IS_HEALTHY, ready_members
from planeyard_core.pools.repository import lock_pool
from planeyard_core.spec.files import file_faults, files_used
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.spec.restarts import needs_restart
from planeyard_core.tenants.tables import TenantRow

# A new API server takes whole cores to start, so the refill lets the tenant's first requests go by.
_REFILL_AFTER = timedelta(seconds=1)


def claim(session: Session, vault: Vault, asked: TenantRow, clusters: Sequence[ClusterRow]) -> ControlPlaneRow | None:
    """Returns a member of the plan's pool that can be the tenant's without a restart, if one is ready.

    `asked` is the tenant as it would start cold, which has been checked and not stored. `clusters` are those
    that it may go to, the best first.
    """
    plan = asked.plan
    if not plan.warm_pool:
        return None
    pool = lock_pool(session, plan.id)
    ready = [member for member in ready_members(session, plan) if member.cluster in clusters]
    for member in sorted(ready, key=lambda member: clusters.index(member.cluster)):
        if _suits(member, asked, vault) and _take(session, member):
            member.pool_id = member.healthy_until = None
            copy_plan_limits(member, plan)
            pool.hits += 1
            work.nudge(session, WorkKind.POOL, after=_REFILL_AFTER)
            return member
    if _keeps_pods(asked.control_plane, asked, vault):
        pool.empty_misses += 1
    else:
        pool.different_misses += 1
    return None


def _keeps_pods(plane: ControlPlaneRow, asked: TenantRow, vault: Vault) -> bool:
    """Says whether the pods that `plane` runs for the plan alone are also those that the tenant asks for."""
    planned, wanted = (effective_spec(plane.defaults, plane.plan_spec, own, plane.id) for own in ({}, asked.spec))
    # A running API server takes an issuer only once that answers, while a new one starts with any.
    if needs_restart(planned, wanted) or planned.oidc != wanted.oidc or not wanted.control_plane.deployment.replicas:
        return False
    before, after = planned_files(plane, vault).contents(), files_of(asked.control_plane, vault).contents()
    mounted = (("secrets" if use.kind == "Secret" else "configMaps", use.name) for use in files_used(wanted))
    has_same_files = all(before[group].get(name) == after[group].get(name) for group, name in mounted)
    return has_same_files and pod_security_of(asked.control_plane) == plane.plan_pod_security


def _suits(member: ControlPlaneRow, asked: TenantRow, vault: Vault) -> bool:
    if not (may_start_tenants(member.cluster) and _keeps_pods(member, asked, vault)):
        return False
    spec = effective_spec(member.defaults, member.plan_spec, asked.spec, member.id)
    return not (
        any(storage_faults(spec, public_spec(member.datastore).driver))
        or any(reach_faults(member.cluster, spec))
        or any(file_faults(files_of(asked.control_plane, vault), member.resource_name))
    )


def _take(session: Session, member: ControlPlaneRow) -> bool:
    """Locks the member and counts it as a tenant. Returns False if something has changed since it was read."""
    lock_control_plane(session, member.id)
    still_ready = select(ControlPlaneRow).filter_by(id=member.id).where(IS_WARM, IS_HEALTHY)
    if session.scalar(still_ready, execution_options={"populate_existing": True}) is None:
        return False
    if not has_room(session, member.cluster):
        return False
    session.refresh(store := member.datastore, with_for_update={"key_share": True})
    if why_unschedulable(store) or not hold_reservations(session, member):
        return False
    store.tenants += 1
    return True
