"""The parts of a pass that go to the tenant's datastore."""

from datetime import timedelta

from planeyard_core.control_planes.effective import quota_level_of, quota_of
from planeyard_core.control_planes.names import own_storage_name
from planeyard_core.control_planes.quota import HELD_BACK, quota_condition
from planeyard_core.models.conditions import DATASTORE_READY, READY, WITHIN_QUOTA, WRITES_ALLOWED, ConditionState
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.errors import STORAGE_MISSING, DataStoreError, require_up
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.reconciler.blueprints import blueprint_of, storage_of
from planeyard_worker.reconciler.state import Pass

# Its server may have been shut down for good.
_PATIENCE_WITH_DELETED_STORE = timedelta(days=1)


def open_datastore(current: Pass) -> OpenDataStore:
    row = current.tenant.control_plane.datastore
    if store := current.datastores.open(row, current.lease.hold):
        return store
    cause = next(condition["message"] for condition in row.conditions if condition["type"] == READY)
    raise DataStoreError("DataStoreNotReady", f"The datastore '{row.name}' has never been ready. {cause}")


def claim_names(current: Pass, store: OpenDataStore, storage: TenantStorage) -> None:
    """Comes before any certificate is made for a login that the caller named."""
    if current.tenant.control_plane.owns_storage:
        return
    require_up(current.tenant.control_plane.datastore)
    if found := store.admin.occupied(storage):
        current.found.refused = True
        raise DataStoreError(
            "StorageNameTaken",
            f"The datastore has {' and '.join(found)} that Planeyard did not make, and that it leaves alone. "
            "Delete the tenant, and make it again with another dataStoreSchema or dataStoreUsername.",
        )
    current.note(owns_storage=True)


def provision_storage(current: Pass, store: OpenDataStore, storage: TenantStorage) -> ConditionState:
    """No pod starts before its login is proven. After that, a store that is down does not stop repairs."""
    tenant, found = current.tenant, current.found
    quota = quota_of(tenant.control_plane)
    found.verdicts[WITHIN_QUOTA] = quota_condition(quota_level_of(tenant.control_plane), quota) if quota else None
    found.verdicts[WRITES_ALLOWED] = HELD_BACK if tenant.control_plane.held_until else None
    verdict = ConditionState(True, "Provisioned", "The tenant's storage is in place.")
    try:
        require_up(tenant.control_plane.datastore)
        store.admin.provision(storage)
    except DataStoreError as error:
        # New pods would start on nothing, and take the place of those that may still have the right server.
        if not storage.provisioned or error.reason == STORAGE_MISSING:
            raise
        found.retry, verdict = True, ConditionState(False, error.reason, str(error))
    if not storage.provisioned:
        store.admin.verify(storage)
        current.note(storage_ready_at=current.now)
    found.verdicts[DATASTORE_READY] = verdict
    return verdict


def erase_storage(current: Pass) -> None:
    tenant = current.tenant
    store = (
        current.datastores.open(tenant.control_plane.datastore, current.lease.hold)
        if tenant.control_plane.owns_storage
        else None
    )
    # Once it has been erased, a name that the caller chose may be someone else's by the time of the last sweep.
    is_chosen = {tenant.control_plane.storage_name, tenant.control_plane.storage_user} != {own_storage_name(tenant.id)}
    if store is None or (is_chosen and tenant.control_plane.erased_at and not tenant.control_plane.storage_left_behind):
        return
    try:
        require_up(tenant.control_plane.datastore, writing=False)
        store.admin.erase(storage_of(tenant, blueprint_of(tenant, store.access)))
    except DataStoreError as error:
        is_overdue = current.now - current.operation.created_at > _PATIENCE_WITH_DELETED_STORE
        if not (tenant.control_plane.force_deletion or (tenant.control_plane.datastore.deleted_at and is_overdue)):
            raise
        plane = tenant.control_plane
        current.found.left_behind = (
            f"The storage {plane.storage_name} and the login {plane.storage_user} were left in the datastore "
            f"'{plane.datastore.name}' ({error.reason})."
        )
        return
    if tenant.control_plane.storage_ready_at or tenant.control_plane.storage_left_behind:
        current.note(storage_ready_at=None, storage_left_behind=False)
