"""Opens the datastore, and sets up or erases the control plane's storage there."""

from datetime import timedelta

from planeyard_core.control_planes.effective import files_of
from planeyard_core.control_planes.names import own_storage_name
from planeyard_core.models.conditions import READY
from planeyard_worker.blueprints import blueprint_of, storage_of
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.drivers.errors import STORAGE_MISSING, STORAGE_NAME_TAKEN, DataStoreError, require_up
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.render.resource import owner_reference
from planeyard_worker.runtime.result import DONE, FAILED, Result

# A deleted datastore's server may be shut down for good, so erasing gives up after this long.
_PATIENCE_WITH_DELETED_STORE = timedelta(days=1)


def _open_datastore(current: Pass) -> OpenDataStore:
    row = current.plane.datastore
    if store := current.context.datastores.open(row, current.lease.renew, current.plane.overrides):
        return store
    cause = next(condition["message"] for condition in row.conditions if condition["type"] == READY)
    raise DataStoreError("DataStoreNotReady", f"The datastore '{row.name}' has never been ready. {cause}")


def load_blueprint(current: Pass) -> Result:
    if current.sealed_keys is None:
        message = "The tenant's keys are missing from the database. Restore them from a backup."
        raise NotReadyError("IdentityMissing", message, watched=False)
    assert current.observed.resource
    owner = owner_reference(current.observed.resource)
    current.datastore, current.files = _open_datastore(current), files_of(current.plane, current.vault)
    current.observed.blueprint = blueprint_of(current.plane, current.datastore, owner)
    return DONE


def claim_storage_names(current: Pass) -> Result:
    """Checks that the storage's and the login's names are free, before a certificate is issued for that login."""
    if current.plane.owns_storage:
        return DONE
    require_up(current.plane.datastore)
    if taken := current.datastore.admin.occupied(storage_of(current.plane, current.blueprint)):
        raise DataStoreError(
            STORAGE_NAME_TAKEN,
            f"The datastore has {' and '.join(taken)} that Planeyard did not make, and that it leaves alone. "
            "Delete the tenant, and make it again with another dataStoreSchema or dataStoreUsername.",
        )
    current.note(owns_storage=True)
    return DONE


def provision_storage(current: Pass) -> Result:
    """No pod starts before its login is proven. After that, a store that is down does not stop repairs."""
    admin, storage = (
        current.datastore.admin,
        storage_of(current.plane, current.blueprint, current.keys, current.cluster),
    )
    try:
        require_up(current.plane.datastore)
        admin.provision(storage)
    except DataStoreError as error:
        # New pods would start on nothing, and take the place of those that may still have the right server.
        if not storage.provisioned or error.reason == STORAGE_MISSING:
            raise
        current.observed.storage_error = error
        return FAILED
    if not storage.provisioned:
        admin.verify(storage)
    current.observed.storage_provisioned = True
    return DONE


def erase_storage(current: Pass) -> None:
    plane = current.plane
    pool = current.context.datastores
    store = pool.open(plane.datastore, current.lease.renew) if plane.owns_storage else None
    # Once it has been erased, a name that the caller chose may be someone else's by the time of the last sweep.
    is_chosen = {plane.storage_name, plane.storage_user} != {own_storage_name(plane.id)}
    if store is None or (is_chosen and plane.erased_at and not plane.storage_left_behind):
        return
    if plane.cluster.deleted_at and store.access.driver.capabilities.is_single_pod:
        current.observed.removal.left_behind = f"Its volume was left on the deleted cluster '{plane.cluster.name}'."
        return
    try:
        require_up(plane.datastore, writing=False)
        whole = pool.open(plane.datastore, current.lease.renew, plane.overrides) or store
        whole.admin.erase(storage_of(plane, blueprint_of(plane, store), cluster=current.cluster))
    except DataStoreError as error:
        # A warm control plane has no operation, and no data that would be worth waiting for.
        operation = current.operation
        is_overdue = operation is None or current.now - operation.created_at > _PATIENCE_WITH_DELETED_STORE
        if not (plane.force_deletion or (plane.datastore.deleted_at and is_overdue)):
            raise
        current.observed.removal.left_behind = (
            f"The storage {plane.storage_name} and the login {plane.storage_user} were left in the datastore "
            f"'{plane.datastore.name}' ({error.reason})."
        )
        return
    if plane.storage_ready_at or plane.storage_left_behind:
        current.note(storage_ready_at=None, storage_left_behind=False)
