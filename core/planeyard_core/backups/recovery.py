"""Brings an erased tenant back from one of its backups, with its own id, keys and spec.

The API cannot read a backup's file, so the rows come back without keys, and the workflow takes those from the
file. The data goes into new storage. Storage that a lost database knew of is never touched.
"""

from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.backups.repository import find_backup, lock_backup, usable_backup
from planeyard_core.backups.schemas import Original, Recover, RecoverySettings
from planeyard_core.backups.tables import BackupRow
from planeyard_core.clusters.defaults import cluster_defaults
from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.cluster_choice import (
    allowed_clusters,
    expose_on,
    has_room,
    ranked_clusters,
    reach_faults,
    regions_of,
    take_place,
    why_closed,
)
from planeyard_core.control_planes.creation import CREATIONS, copy_plan, copy_plan_limits
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.names import own_namespace, own_storage_name, store_with_names, unused_names
from planeyard_core.control_planes.overrides import place_overrides
from planeyard_core.control_planes.placement import place_storage, why_unschedulable
from planeyard_core.control_planes.reservations import NEW_ENDPOINT, fixed_endpoint, reserve_again
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import InvalidError, WrongStateError, not_available
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.operations.repository import add_warnings
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.plans.repository import chosen_plan, no_such_plan
from planeyard_core.plans.tables import PLAN_FILES
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import chosen_project, no_such_project, reopen_project
from planeyard_core.spec.files import Files
from planeyard_core.tenants.creation import default_plan
from planeyard_core.tenants.limits import require_quota
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import FILES, TenantRow
from planeyard_core.tenants.writer import queue, touch
from planeyard_core.versions.repository import pin_images
from planeyard_core.workflows.schemas import TransferOptions
from planeyard_core.workflows.transfers import add_inactive_storage, start_transfer

_NO_STORE = {"dataStore": None}


def recover_tenant(session: Session, vault: Vault, backup_id: UUID, request: Recover) -> TenantRow:
    advisory_lock(session, CREATIONS, shared=True)
    lock_backup(session, backup_id)
    row = find_backup(session, backup_id).tenant
    backup, original = usable_backup(session, vault, backup_id, row.project.name, "id")
    _require_erased(row)
    plane = row.control_plane
    # A forced erasure has left this storage behind, and the control plane's row is about to stop naming it.
    leftover = (
        (plane.datastore_id, plane.storage_name, plane.storage_user, plane.overrides)
        if plane.storage_left_behind
        else None
    )
    _choose_owner(session, row, original, request)
    _take_settings(session, vault, row, original, backup)
    warnings = _choose_cluster(session, row, original, request)
    _choose_storage(session, row, original, request)
    warnings += _choose_overrides(session, vault, row)
    row.name, row.deleted_at = request.name or row.name, None
    plane.deleted_at, plane.erased_at, plane.purging = None, None, False
    touch(row)
    store_with_names(session, plane)
    warnings += reserve_again(session, plane)
    session.merge(
        WorkRow(subject_id=row.id, kind=WorkKind.CONTROL_PLANE, project_id=row.project.id, cluster_id=plane.cluster.id)
    )
    record_about(session, row, EventType.TENANT_RECOVERED, {"plan": row.plan.name, "backupId": backup.id})
    queue(session, row, OperationKind.RECOVER)
    add_warnings(session, row, warnings)
    require_quota(session, row, is_new=True, grows=row.wanted_replicas > 0)
    # There is nothing to go back to, so the copy goes ahead even if the revision has to fall, and says so.
    options = TransferOptions(accept_client_restart=True)
    transfer = start_transfer(
        session, vault, row, plane.datastore, options, field="dataStore", chosen_before=None, backup_id=backup.id
    )
    if leftover:
        session.flush()
        add_inactive_storage(session, transfer.id, *leftover)
    return row


def recovery_settings(row: TenantRow) -> RecoverySettings:
    return RecoverySettings(**{name: getattr(_holder_of(name, row), name) for name in RecoverySettings.model_fields})


def _holder_of(setting: str, row: TenantRow) -> TenantRow | ControlPlaneRow:
    return row if hasattr(TenantRow, setting) else row.control_plane


def _require_erased(row: TenantRow) -> None:
    if row.control_plane.erased_at is None:
        advice = "Undelete it, or purge it and wait for that." if row.deleted_at else "Restore the backup into it."
        raise WrongStateError("TenantExists", f"The backup's tenant {row.id} still has its data. {advice}")


def _choose_owner(session: Session, row: TenantRow, original: Original, request: Recover) -> None:
    owner = original.ownership
    if request.project is None and owner and owner.project != row.project.name and not row.generation:
        cause = f"is required, since the project '{owner.project}' here may not be the one that the backup names"
        raise InvalidError.at("project", cause)
    if request.project in (None, row.project.name):
        reopen_project(session, row.project)
    elif row.generation:
        raise InvalidError.at("project", f"must be '{row.project.name}', which has the tenant's usage and events")
    elif project := chosen_project(session, str(request.project)):
        row.project = project
    else:
        raise InvalidError.of([no_such_project(str(request.project))])
    plan = chosen_plan(session, request.plan or original.plan)
    if request.plan and plan is None:
        raise InvalidError.of([no_such_plan(session, request.plan)])
    row.plan = plan or default_plan(session)


def _take_settings(session: Session, vault: Vault, row: TenantRow, original: Original, backup: BackupRow) -> None:
    """Sets both rows so that the effective spec is the backup's, whatever the plan and the defaults are today."""
    plane = row.control_plane
    copy_plan(plane, row.plan, vault)
    copy_plan_limits(plane, row.plan)
    row.spec, row.pod_security, row.storage_quota = original.spec, original.pod_security, original.storage_quota
    row.sealed_files = vault.seal(FILES, row.id, files) if (files := Files.parse(original.files)) else None
    plane.running_version, plane.first_ready_at = backup.version, plane.first_ready_at or backup.taken_at
    if original.particulars:
        for name in RecoverySettings.model_fields:
            setattr(_holder_of(name, row), name, getattr(original.particulars, name))
        files = Files.parse(original.plan_files)
        plane.sealed_plan_files = vault.seal(PLAN_FILES, row.id, files) if files else None
    else:
        plane.plan_spec, plane.defaults = _without(original.effective_spec, original.spec), cluster_defaults(session)
        pin_images(session, plane)
    if plane.plan_spec != row.plan.spec:
        plane.plan_edition = 0
    # A resource's namespace and what it held are gone for all we know, so the tenant gets one of its own.
    row.managed_by, plane.resource_uid, plane.namespace = (
        ManagedBy.API,
        None,
        own_namespace(plane.resource_name, plane.id),
    )
    plane.inheritance, plane.admitted_at = Inheritance.AWAITED, utc_now()
    row.wanted_replicas = spec_of(plane).control_plane.deployment.replicas
    row.asleep = plane.force_deletion = plane.storage_left_behind = False
    plane.endpoint = plane.storage_ready_at = plane.storage_bytes = plane.held_until = None


def _without(effective: Document, own: Document) -> Document:
    """Returns the part of the effective spec that the plan and the defaults must have given."""
    return {
        key: _without(value, own[key]) if key in own else value
        for key, value in effective.items()
        if key not in own or isinstance(value, dict)
    }


def _choose_cluster(session: Session, row: TenantRow, original: Original, request: Recover) -> list[str]:
    """It stays on its last cluster while that can take it, since its endpoint may depend on that. Returns warnings."""
    plane, clusters = row.control_plane, living_clusters(session)
    of_backup = next((one for one in clusters if (one.name if one.is_registered else None) == original.cluster), None)
    # The row of an imported tenant knows less than its backup.
    former, region = (plane.cluster, plane.cluster.region) if row.generation else (of_backup, original.region)
    is_alone = len(clusters) == 1
    if former and not (request.cluster or why_closed(former, 0, may_wait=is_alone)) and has_room(session, former):
        cluster = former
    else:
        if region and not request.cluster and region not in regions_of(row.plan, clusters):
            raise InvalidError.at("cluster", f"is required, since the plan has none in the tenant's region '{region}'")
        allowed = allowed_clusters(clusters, row.plan, request.cluster, None if request.cluster else region)
        # The backup's datastore may be gone with its cluster, and must not rule the others out.
        plane.plan_spec, plane.defaults = merge(plane.plan_spec, _NO_STORE), merge(plane.defaults, _NO_STORE)
        ranked = ranked_clusters(session, plane, row.plan, allowed, may_wait=is_alone or bool(request.cluster))
        cluster = take_place(session, ranked)
    if cluster is of_backup:
        plane.cluster = cluster
        return []
    before = fixed_endpoint(plane)
    expose_on(plane, cluster, has_clients=True)
    if faults := list(reach_faults(cluster, spec_of(plane))):
        raise InvalidError.of(faults)
    return [] if before and before == fixed_endpoint(plane) else [NEW_ENDPOINT]


def _choose_storage(session: Session, row: TenantRow, original: Original, request: Recover) -> None:
    plane = row.control_plane
    stores, is_named = available_datastores(session), request.data_store or "dataStore" in row.spec
    if request.data_store and request.data_store not in stores:
        raise InvalidError.of([not_available("dataStore", request.data_store, stores)])
    row.spec, plane.plan_spec, plane.defaults = (
        merge(one, _NO_STORE) for one in (row.spec, plane.plan_spec, plane.defaults)
    )
    # The names that a caller once chose may still be in use on the server.
    spec = spec_of(plane).model_copy(update={"data_store_schema": None, "data_store_username": None})
    plane.storage_name, plane.storage_user = unused_names(own_storage_name(row.id), own_storage_name(row.id))
    former, chosen = stores.get(str(original.effective.data_store)), request.data_store
    if chosen is None and former and plane.cluster.reaches(former.name) and not why_unschedulable(former):
        chosen = former.name
    place_storage(session, plane, row.plan, spec.model_copy(update={"data_store": chosen}))
    if is_named:
        row.spec = merge(row.spec, {"dataStore": plane.datastore.name})


def _choose_overrides(session: Session, vault: Vault, row: TenantRow) -> list[str]:
    """A datastore that has been lost must not keep the tenant from coming back. Returns warnings."""
    plane = row.control_plane
    plane.overrides = []
    try:
        plane.overrides = place_overrides(session, vault, plane, plane.datastore)
    except InvalidError as error:
        row.spec, plane.plan_spec = (merge(one, {"dataStoreOverrides": None}) for one in (row.spec, plane.plan_spec))
        return [f"All its objects go into '{plane.datastore.name}'. {error.message}."]
    return []
