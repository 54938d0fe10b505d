"""Tries a tenant's change on a throwaway clone first.

The clone is a control plane with no tenant, so it has no usage, events or credentials. It has a copy of the tenant's
objects, keys of its own and no way in, and is healthy if its pod gets ready and stays so.
"""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.clusters.isolation import is_marked_unisolated
from planeyard_core.control_planes.creation import Offer, new_control_plane
from planeyard_core.control_planes.effective import files_of, pod_security_of, spec_of
from planeyard_core.control_planes.keys import open_identity, store_identity
from planeyard_core.control_planes.names import own_namespace, store_with_names
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane, schedule_passes
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.repository import public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.datastores.spec import NEARLY_FULL
from planeyard_core.errors import WrongStateError
from planeyard_core.models.conditions import ready_of
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.pki.identity import Identity
from planeyard_core.plans.tables import PLAN_FILES
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.members import retire
from planeyard_core.rollouts.changes import make_change
from planeyard_core.rollouts.repository import finish, lock_rollout
from planeyard_core.rollouts.schemas import RolloutState, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.merging.layers import LOAD_BALANCER_OPTIONS, REPLICAS
from planeyard_core.spec.rules.pod import added_containers
from planeyard_core.tenants.tables import TenantRow

# The clone has no nodes and no users, and may take nothing that only one control plane can have.
_LEFT_OUT = (
    *("dataStoreSchema", "dataStoreUsername", "dataStoreOverrides"),
    *("addons", "writePermissions", "authentication", "audit.webhook"),
    *(f"controlPlane.{name}" for name in ("service", "ingress", "gateway", "deployment.additionalMetadata")),
    *(f"networkProfile.{name}" for name in ("address", "advertiseAddress", "allowAddressAsExternalIP")),
    *LOAD_BALANCER_OPTIONS,
)
_PODS_FROM = ("images", "probes_blocked", "plan_edition")


def start_rehearsal(
    session: Session, vault: Vault, rollout: RolloutRow, member: RolloutTenantRow, row: TenantRow
) -> bool:
    """Adds the clone, with the settings that the tenant would have. Returns False if it needs no change."""
    plane = row.control_plane
    with session.begin_nested() as trial:
        if not make_change(session, vault, rollout, member, row):
            return False
        spec, files, level = spec_of(plane), files_of(plane, vault), pod_security_of(plane)
        same = {column: getattr(plane, column) for column in _PODS_FROM}
        trial.rollback()
    require_rehearsable(plane, spec)
    clone = new_control_plane(Offer([], plane.datastore, None), plane.resource_name, row.plan, plane.cluster)
    clone.namespace = own_namespace(f"rehearsal-{plane.resource_name}", clone.id)
    clone.defaults = merge(
        spec.document(),
        *(nested(path, None) for path in _LEFT_OUT if at_path(spec.document(), path) is not None),
        nested(REPLICAS, 1),
    )
    clone.sealed_plan_files = vault.seal(PLAN_FILES, clone.id, files) if files else None
    clone.plan_pod_security, clone.plan_egress_cidrs, clone.plan_storage_quota = level, [], None
    clone.is_rehearsal = clone.owns_storage = True
    clone.inheritance, clone.admitted_at = Inheritance.AWAITED, utc_now()
    for column, value in same.items():
        setattr(clone, column, value)
    store_with_names(session, clone)
    original = open_identity(session.get_one(KeysRow, plane.id), vault)
    store_identity(session, vault, clone.id, Identity.generate(utc_now()).also_reading(original.encryption_keys))
    schedule_passes(session, clone)
    member.clone_id, member.reason, member.message = (
        clone.id,
        "Rehearsing",
        "Its objects are being copied into a clone.",
    )
    session.merge(WorkRow(subject_id=member.id, kind=WorkKind.REHEARSAL, attempts=0))
    work.mark_due(session, [member.id])
    return True


def require_rehearsable(plane: ControlPlaneRow, spec: TenantControlPlaneSpec) -> None:
    store, deployment = plane.datastore, spec.control_plane.deployment
    if cause := why_not_copyable(spec, public_spec(store).driver):
        raise WrongStateError("CannotRehearse", f"No clone can be made, since the tenant {cause}.")
    # These would act for the owner on what they find in a cluster without nodes, and only a policy can stop them.
    dials_out = added_containers(deployment) or "ImagePolicyWebhook" in spec.kubernetes.admission_controllers
    if dials_out and is_marked_unisolated(plane.cluster):
        message = "Its sidecars or its image policy could dial out of a clone, since its cluster is unisolated."
        raise WrongStateError("CannotRehearse", message)
    if store.limit_bytes and (store.used_bytes or 0) + (plane.storage_bytes or 0) >= store.limit_bytes * NEARLY_FULL:
        raise WrongStateError("NoRoom", f"The datastore '{store.name}' has no room for a clone.")


def lock_rehearsal(session: Session, member_id: UUID) -> None:
    lock_rollout(session, session.scalars(select(RolloutTenantRow.rollout_id).filter_by(id=member_id)).one())


def note_copied(session: Session, clone_id: UUID) -> None:
    lock_control_plane(session, clone_id)
    clone = get_control_plane(session, clone_id)
    clone.inheritance, clone.storage_ready_at = None, utc_now()
    work.mark_due(session, [clone_id])


def fail_rehearsal(session: Session, member: RolloutTenantRow, reason: str, cause: str) -> None:
    _end(session, member)
    finish(member, TenantProgress.FAILED, "RehearsalFailed", f"The tenant is left alone. {reason}: {cause}")
    work.mark_due(session, [member.rollout_id])


def judge_rehearsal(session: Session, rollout: RolloutRow, member: RolloutTenantRow, patience: timedelta) -> None:
    assert member.clone_id
    clone, now, soak = get_control_plane(session, member.clone_id), utc_now(), timedelta(seconds=rollout.soak_seconds)
    # It is not erased while its copy may still write.
    if clone.storage_ready_at is None:
        return
    ready = ready_of(clone.conditions) if clone.conditions else None
    if rollout.state == RolloutState.CANCELLED:
        _end(session, member)
        finish(member, TenantProgress.SKIPPED, "Cancelled", "The rollout was cancelled during its rehearsal.")
    elif ready and ready.status == "True" and now >= ready.last_transition_time + soak:
        _end(session, member)
        member.state, member.is_rehearsed = TenantProgress.WAITING, True
        member.reason, member.message = "Rehearsed", "Its clone was healthy."
    elif ready and now > clone.storage_ready_at + soak + patience:
        cause = "It does not stay ready." if ready.status == "True" else ready.message
        fail_rehearsal(session, member, f"Its clone is not healthy ({ready.reason})", cause)
    else:
        member.message = f"Its clone is {'being watched' if ready and ready.status == 'True' else 'starting'}."


def _end(session: Session, member: RolloutTenantRow) -> None:
    assert member.clone_id
    retire(session, [get_control_plane(session, member.clone_id)])
    member.clone_id = None
