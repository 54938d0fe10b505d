"""Makes a tenant's rows say what runs on the cluster, whether Kamaji has made that or a database since lost."""

from dataclasses import replace

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from planeyard_core.adoption.found import Found
from planeyard_core.adoption.repository import give_up
from planeyard_core.adoption.settings import take_effective_settings
from planeyard_core.backups.imports import project_for
from planeyard_core.backups.schemas import Ownership
from planeyard_core.clusters.repository import get_cluster
from planeyard_core.control_planes.creation import CREATIONS, copy_plan_limits
from planeyard_core.control_planes.effective import quota_of, spec_of
from planeyard_core.control_planes.kamaji_pods import settings_digest
from planeyard_core.control_planes.keys import find_keys, open_identity, replace_identity, store_identity, store_leaves
from planeyard_core.control_planes.names import store_with_names
from planeyard_core.control_planes.overrides import place_overrides
from planeyard_core.control_planes.placement import count_leaving, count_tenant
from planeyard_core.control_planes.quota import QuotaLevel, quota_level
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.control_planes.reservations import release, reserve
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.status import enter_phase, set_conditions
from planeyard_core.control_planes.tables import ControlPlaneRow, PodTemplateRow
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.manifests.schemas import PLACES
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, ConditionState
from planeyard_core.models.merge import at_path, merge
from planeyard_core.operations.repository import add_operation, end_operation
from planeyard_core.operations.schemas import OperationKind, OperationState
from planeyard_core.pki.identity import UNENCRYPTED
from planeyard_core.plans.repository import chosen_plan
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.members import forget_member
from planeyard_core.projects.repository import reopen_project
from planeyard_core.spec.images import HAPROXY
from planeyard_core.spec.merging.layers import OWN_BALANCER_PORTS
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.applied import lock_name
from planeyard_core.tenants.creation import default_plan, new_bare_row, providers_project
from planeyard_core.tenants.limits import enforce_limits
from planeyard_core.tenants.ownership import change_project, take_named_owner
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, touch
from planeyard_core.versions.repository import pin_images
from planeyard_core.workflows.repository import end_workflow
from planeyard_core.workflows.tables import InactiveStorageRow, RelocationRow


def adopt_tenant(session: Session, vault: Vault, found: Found) -> TenantRow:
    """It calls for no pass, since the cluster's CRD may still be Kamaji's."""
    advisory_lock(session, CREATIONS, shared=True)
    row = _row_for(session, found)
    plane, is_known = row.control_plane, row.control_plane.admitted_at is not None
    ran_before = plane.running_version
    with session.no_autoflush:
        _take_place(session, plane, found)
    _take_owner(session, row, found, is_known=is_known)
    if found.asked:
        take_named_owner(session, row, found.asked.settings.project, found.asked.settings.plan)
        TenantWriter(session, vault).take_settings(row, found.asked.settings)
    else:
        take_effective_settings(row, vault, found)
    plane.overrides = place_overrides(session, vault, plane, plane.datastore, is_there=True)
    if not is_known or plane.running_version != ran_before:
        pin_images(session, plane)
    if not found.has_proxy:
        plane.images = merge(plane.images, {HAPROXY: None})
    reserve(session, plane)
    _take_keys(session, vault, plane, found)
    row.wanted_replicas = spec_of(plane).control_plane.deployment.replicas
    if found.tenant_id is None:
        enforce_limits(session, row, is_new=True)
        _require_room(plane, found.storage_bytes)
    _begin(session, row, found)
    return row


def _require_room(plane: ControlPlaneRow, used: int) -> None:
    """Kamaji has no storage quota, and ours would refuse a large tenant's writes, or stop it."""
    if quota_level(used, quota := quota_of(plane)) >= QuotaLevel.NEAR:
        cause = f"must be raised, since its objects take {used} bytes, and its quota would be {quota}"
        raise InvalidError.at(PLACES["storageQuota"], cause)


def _row_for(session: Session, found: Found) -> TenantRow:
    """Returns the tenant's row, or that which the resource has been given while it waited, or a new one."""
    namespace, name = (found.resource["metadata"][key] for key in ("namespace", "name"))
    if found.tenant_id:
        forget_member(session, found.tenant_id)
    if (holder_id := lock_name(session, namespace, name)) and holder_id != found.tenant_id:
        lock_control_plane(session, holder_id)
        if (holder := get_control_plane(session, holder_id)).admitted_at:
            raise WrongStateError(
                "NameTaken", f"The tenant {holder_id} has its name. Let the workers run, and try again."
            )
        if found.tenant_id is None:
            return holder.owner
        give_up(session, holder.owner)
        session.flush()
    if found.tenant_id:
        lock_control_plane(session, found.tenant_id)
        if known := session.get(TenantRow, found.tenant_id):
            _end_what_is_under_way(session, known, found)
            return known
    managed_by = ManagedBy.KUBERNETES if found.asked else ManagedBy.API
    row = new_bare_row(session, name, providers_project(session), default_plan(session), managed_by, found.tenant_id)
    # It gets no operation for its creation.
    row.generation = 0
    return row


def _end_what_is_under_way(session: Session, row: TenantRow, found: Found) -> None:
    plane = row.control_plane
    if plane.workflow_id:
        end_workflow(session, row, None)
    if not plane.deleted_at:
        count_leaving(session, plane)
    # What a move or a relocation was still to fill, or to give up, may be what the tenant runs on now.
    session.execute(delete(InactiveStorageRow).filter_by(name=found.storage_name, erased_at=None))
    if found.storage_user:
        session.execute(update(RelocationRow).filter_by(other_login=found.storage_user).values(other_login=None))
    if plane.cluster.id != found.cluster_id:
        release(session, plane.id, plane.cluster.id)


def _take_place(session: Session, plane: ControlPlaneRow, found: Found) -> None:
    metadata, cluster = found.resource["metadata"], get_cluster(session, found.cluster_id)
    store = available_datastores(session)[found.datastore]
    if not cluster.reaches(store.name):
        raise InvalidError.at("spec.dataStore", f"'{store.name}' is not among the dataStores of the cluster")
    plane.cluster, plane.namespace, plane.resource_name = cluster, metadata["namespace"], metadata["name"]
    plane.resource_uid = metadata["uid"] if found.shares_namespace else None
    plane.datastore, plane.storage_name, plane.owns_storage = store, found.storage_name, True
    plane.storage_user = found.storage_user or plane.storage_user
    plane.defaults = merge(plane.defaults, {"dataStore": store.name})
    if found.kamaji_pods:
        # Its load balancer works as it is, whichever ports those of new tenants would be given.
        plane.defaults = merge(plane.defaults, {OWN_BALANCER_PORTS: None})
    plane.node_ports, plane.service_address = found.node_ports, at_path(found.service, "spec.clusterIP")
    now = utc_now()
    plane.admitted_at, plane.storage_ready_at = plane.admitted_at or now, now
    plane.first_ready_at = plane.first_ready_at or (now if found.has_objects else None)
    running = at_path(found.resource, "status.kubernetesResources.version.version") or found.spec.kubernetes.version
    plane.running_version = "v" + running.removeprefix("v")
    # With an endpoint it counts as running, and so waits neither for a load balancer nor for a check of the cluster.
    endpoint = at_path(found.resource, "status.controlPlaneEndpoint")
    plane.endpoint = plane.endpoint or (f"https://{endpoint}" if endpoint else None)
    plane.deleted_at = plane.retained_until = plane.erased_at = plane.refreshed_at = None
    plane.inheritance = plane.measure_at = plane.storage_bytes = plane.resource_replicas = None
    plane.purging = plane.force_deletion = plane.storage_left_behind = plane.is_behind_cluster = False
    # The next pass looks for both, since they may have been written after the database's backup.
    plane.writes_blocked = plane.has_manifest_record = found.tenant_id is not None


def _take_owner(session: Session, row: TenantRow, found: Found, *, is_known: bool) -> None:
    plane, recorded = row.control_plane, found.recorded
    managed_by, was_deleted = ManagedBy.KUBERNETES if found.asked else ManagedBy.API, row.deleted_at is not None
    project, name = row.project, recorded.name if recorded else row.name
    row.deleted_at = None
    if found.asked:
        plane.plan_pod_security = PodSecurity.PRIVILEGED
    if recorded:
        # The row is stored only below, where a name that is taken gets its own error.
        with session.no_autoflush:
            owner = Ownership(
                project_id=recorded.project_id,
                project=recorded.project,
                project_external_id=recorded.project_external_id,
            )
            project = project_for(session, owner)
            row.external_id, row.deletion_protection = recorded.external_id, recorded.deletion_protection
            row.storage_quota = recorded.storage_quota
            if (plan := chosen_plan(session, recorded.plan)) and plan is not row.plan:
                row.plan = plan
                copy_plan_limits(plane, plan)
    if not (is_known and project.id != row.project.id):
        row.project, row.name, row.managed_by = project, name, managed_by
    store_with_names(session, plane)
    reopen_project(session, project)
    if project.id != row.project.id:
        change_project(session, row, project, name, managed_by)
    session.refresh(plane.datastore, with_for_update={"key_share": True})
    count_tenant(session, plane.datastore)
    if was_deleted and is_known:
        record_about(session, row, EventType.TENANT_UNDELETED, {})


def _take_keys(session: Session, vault: Vault, plane: ControlPlaneRow, found: Found) -> None:
    identity, leaves = found.keys
    if old := find_keys(session, plane.id):
        known = open_identity(old, vault)
        # The Secrets lack the second key of a rotation, which the rows may still have.
        if [known.ca_bundle, known.public_signing_keys] == [identity.ca_bundle, identity.public_signing_keys]:
            identity = replace(known, encryption_keys=identity.encryption_keys)
        replace_identity(old, vault, identity)
    else:
        store_identity(session, vault, plane.id, identity)
    session.flush()
    store_leaves(
        session, vault, plane.id, {name: replace(leaf, rotation=plane.rotation) for name, leaf in leaves.items()}
    )
    session.execute(delete(PodTemplateRow).filter_by(control_plane_id=plane.id))
    plane.unencrypted_after = "" if UNENCRYPTED in identity.encryption_keys else None
    plane.kamaji_pods = pods.stored(settings=settings_digest(plane, identity)) if (pods := found.kamaji_pods) else None


def _begin(session: Session, row: TenantRow, found: Found) -> None:
    plane = row.control_plane
    ready: Document = next(
        (one for one in at_path(found.resource, "status.conditions") or () if one["type"] == READY), {}
    )
    if found.tenant_id:
        row.asleep = ready.get("reason") == "Sleeping" and row.wanted_replicas > 0
        row.suspension = (row.suspension or "") if ready.get("reason") == "Suspended" else None
    if not row.generation:
        record_about(session, row, EventType.TENANT_CREATED, {"plan": row.plan.name})
    touch(row)
    operation = add_operation(session, row, OperationKind.ADOPT)
    if found.recorded:
        row.generation = operation.generation = max(row.generation, found.recorded.generation + 1)
        row.revision = max(row.revision, found.recorded.revision + 1)
    if found.tenant_id and not found.kamaji_pods:
        # A pass takes the Deployment's template over only from a tenant that has no change under way.
        operation.stage = "Done"
        end_operation(session, row, operation, OperationState.SUCCEEDED)
    state = ConditionState(False, "Queued", "It has been adopted, and no worker has looked at it since.")
    set_conditions(session, plane, {READY: state}, row.updated_at)
    enter_phase(session, plane, Phase.UPDATING if plane.first_ready_at else Phase.PROVISIONING, state)
    session.merge(
        WorkRow(subject_id=row.id, kind=WorkKind.CONTROL_PLANE, project_id=row.project.id, cluster_id=plane.cluster.id)
    )
