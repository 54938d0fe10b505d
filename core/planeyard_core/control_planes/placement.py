"""Gives a control plane a place in a datastore, and takes it back.

A warm control plane takes only a place that is free. A tenant can also take a warm one's, which its pool then retires.
"""

from collections.abc import Iterator
from uuid import UUID

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session, object_session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.effective import own_spec, spec_of
from planeyard_core.control_planes.repository import IS_KEPT, warm_by_datastore
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.drivers import TenantLogin
from planeyard_core.datastores.paths import why_unreachable
from planeyard_core.datastores.repository import available_datastores, get_datastore, public_spec
from planeyard_core.datastores.rules import name_faults, override_faults, storage_faults, why_not_copyable
from planeyard_core.datastores.spec import NEARLY_FULL, DataStoreSpec
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import FieldError, InvalidError, NoDataStoreError, WrongStateError, not_available
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge, nested
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.tables import WorkKind
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.merging.layers import REPLICAS, effective_spec

# When a store is chosen, this much data weighs as much as one more tenant.
_BYTES_OF_A_TENANT = 100 * 1024**2


def place_storage(session: Session, plane: ControlPlaneRow, plan: PlanRow, spec: TenantControlPlaneSpec) -> None:
    stores = available_datastores(session)
    if spec.data_store and spec.data_store not in stores:
        raise InvalidError.of([not_available("spec.dataStore", spec.data_store, stores)])
    if spec.data_store and not plane.cluster.reaches(spec.data_store):
        unlisted = why_unreachable(session, plane.cluster, stores[spec.data_store])
        raise InvalidError.at("spec.dataStore", f"'{spec.data_store}' {unlisted}")
    candidates = (
        _suited(plane, stores_for(plan, spec, plane.cluster, stores))
        if not spec.data_store
        else [stores[spec.data_store]]
    )
    if len(candidates) > 1:
        warm = warm_by_datastore(session)
        # A store that is meant for single resources has little load, and would attract the whole tenant.
        overriding = {override.data_store for override in spec.data_store_overrides}
        candidates.sort(key=lambda store: (store.name in overriding, _rank(store, warm[store.id])))
    causes = []
    for store in candidates:
        # A store that the spec names may be down. A tenant then waits for it.
        cause = None if (spec.data_store and plane.tenant) or store.ready else "is not ready"
        if not (cause := cause or why_unschedulable(store) or why_unreachable(session, plane.cluster, store)):
            # The check is repeated under the lock, since requests race.
            session.refresh(store, with_for_update={"key_share": True})
            if not (cause := why_unschedulable(store) or _why_not_warm(session, plane, store)):
                _settle(plane, store, spec)
                if plane.tenant:
                    count_tenant(session, store)
                return
        causes.append(f"'{store.name}' {cause}")
    what = "the tenant" if plane.tenant else "a warm control plane"
    message = f"No datastore can take {what}: {'; '.join(causes[:20]) or 'its plan allows none that suits it'}."
    if member_of(session):
        message = "No datastore of the plan can take the tenant now. Ask your provider."
    if any(not (store.ready or why_unschedulable(store)) for store in candidates):
        raise NoDataStoreError("NoDataStoreReady", message)
    raise WrongStateError("NoRoom", message, [FieldError("spec.dataStore", message)])


def stores_for(
    plan: PlanRow, spec: TenantControlPlaneSpec, cluster: ClusterRow, stores: dict[str, DataStoreRow]
) -> list[DataStoreRow]:
    """Returns the stores that a control plane on this cluster may be given."""
    reached = {name: store for name, store in stores.items() if cluster.reaches(name)}
    return (
        [store for name, store in reached.items() if name == spec.data_store]
        if spec.data_store
        else allowed_stores(plan, reached)
    )


def other_store(session: Session, plane: ControlPlaneRow, plan: PlanRow) -> DataStoreRow:
    """Chooses where a tenant goes that has to leave its datastore."""
    reached = {name: store for name, store in available_datastores(session).items() if plane.cluster.reaches(name)}
    warm = warm_by_datastore(session)
    for store in sorted(allowed_stores(plan, reached), key=lambda store: _rank(store, warm[store.id])):
        is_open = store.ready and not (why_unschedulable(store) or why_unreachable(session, plane.cluster, store))
        spec, driver = spec_of(plane), public_spec(store).driver
        is_suited = not (why_not_copyable(spec, driver) or any(override_faults(spec, driver)))
        if is_open and is_suited and store is not plane.datastore:
            return store
    raise WrongStateError("NoRoom", "No other datastore of its plan and its cluster can take the tenant now.")


def count_incoming(session: Session, plane: ControlPlaneRow, store: DataStoreRow, field: str) -> None:
    """Counts one more control plane on the target of a transfer, or raises if that store cannot take it."""
    session.refresh(store, with_for_update={"key_share": True})
    if cause := why_unreachable(session, plane.cluster, store):
        raise WrongStateError.about(field, "DataStoreOutOfReach", f"'{store.name}' {cause}")
    if cause := why_unschedulable(store):
        raise WrongStateError.about(field, "NoRoom", f"'{store.name}' {cause}")
    if not store.ready:
        raise NoDataStoreError.about(field, "NoDataStoreReady", f"'{store.name}' is not ready")
    count_tenant(session, store)


def count_returning(session: Session, plane: ControlPlaneRow) -> None:
    """Counts an undeleted control plane on its store again. Its data is there, so no cordon or capacity bars it."""
    store = plane.datastore
    if store.deleted_at:
        store = available_datastores(session).get(store.name, store)
    session.refresh(store, with_for_update={"key_share": True})
    before, spec = public_spec(plane.datastore), public_spec(store)
    if store.deleted_at or not (store is plane.datastore or _place_of(spec) == _place_of(before)):
        message = f"The tenant's datastore '{store.name}' was deleted. Add it again, with the same name and place."
        raise WrongStateError("DataStoreDeleted", message)
    if not (plane.cluster.deleted_at or plane.cluster.reaches(store.name)):
        message = (
            f"The cluster '{plane.cluster.name}' no longer has the tenant's datastore '{store.name}' in dataStores."
        )
        raise WrongStateError("DataStoreOutOfReach", message)
    for override in plane.overrides:
        if get_datastore(session, UUID(override["id"])).deleted_at:
            message = f"The datastore '{override['dataStore']}', which has some of the tenant's objects, was deleted."
            raise WrongStateError("DataStoreDeleted", f"{message} Purge the tenant, and recover it from a backup.")
    if spec.takes_one_tenant and store.tenants:
        raise WrongStateError("NoRoom", f"'{store.name}' has another tenant now, and a {spec.driver} store takes one.")
    count_tenant(session, store)
    plane.datastore = store


def count_tenant(session: Session, store: DataStoreRow) -> None:
    store.tenants += 1
    if public_spec(store).max_tenants is not None:
        work.nudge(session, WorkKind.POOL)


def _place_of(spec: DataStoreSpec) -> object:
    return spec.driver, set(spec.endpoints), spec.volume.ephemeral, spec.volume.existing_claim


def count_leaving(session: Session, plane: ControlPlaneRow) -> None:
    if plane.admitted_at and plane.tenant:
        session.execute(update(DataStoreRow).filter_by(id=plane.datastore_id).values(tenants=DataStoreRow.tenants - 1))


def _rank(store: DataStoreRow, warm: int) -> tuple[bool, int, str]:
    """Sorts the stores by their load. One that would have to give up a warm control plane comes last."""
    load = store.tenants + warm + (store.used_bytes or store.size_bytes or 0) // _BYTES_OF_A_TENANT
    return not _has_free_place(store, warm), load, store.name


def _has_free_place(store: DataStoreRow, warm: int) -> bool:
    most = public_spec(store).max_tenants
    return most is None or store.tenants + warm < most


def _why_not_warm(session: Session, plane: ControlPlaneRow, store: DataStoreRow) -> str | None:
    return None if plane.tenant or _has_free_place(store, warm_by_datastore(session)[store.id]) else "is full"


def allowed_stores(plan: PlanRow, stores: dict[str, DataStoreRow]) -> list[DataStoreRow]:
    """Returns the stores for a control plane of this plan whose spec names none."""
    if listed := plan.data_stores:
        return [store for store in stores.values() if store.name in listed]
    specs = {store: public_spec(store) for store in stores.values()}
    lasting = [store for store, spec in specs.items() if not spec.volume.ephemeral]
    # A tenant on the other drivers could never be backed up or moved.
    return [store for store in lasting if specs[store].driver.capabilities.can_copy] or lasting


def _suited(plane: ControlPlaneRow, allowed: list[DataStoreRow]) -> list[DataStoreRow]:
    suited = [store for store in allowed if not any(_faults(plane, store))]
    if allowed and not suited:
        raise InvalidError.of(list(_faults(plane, allowed[0])))
    return suited


def _faults(plane: ControlPlaneRow, store: DataStoreRow) -> Iterator[FieldError]:
    spec = effective_spec(_defaults(plane, store), plane.plan_spec, own_spec(plane), plane.id)
    driver = public_spec(store).driver
    yield from storage_faults(spec, driver)
    yield from override_faults(spec, driver)
    # Storage that is filled from a backup gets new names.
    if not plane.inheritance:
        yield from name_faults(spec, driver)
    if plane.inheritance and (cause := why_not_copyable(spec, driver)):
        yield FieldError("spec.dataStore", f"'{store.name}' {cause}")


def _defaults(plane: ControlPlaneRow, store: DataStoreRow) -> Document:
    alone = public_spec(store).driver.capabilities.is_single_pod
    return merge(plane.defaults, {"dataStore": store.name}, nested(REPLICAS, 1) if alone else {})


def why_unschedulable(store: DataStoreRow) -> str | None:
    spec = public_spec(store)
    if store.leaving or store.deleted_at:
        return "is being deleted"
    if spec.cordoned:
        return "is cordoned"
    if store.limit_bytes and (store.used_bytes or 0) >= store.limit_bytes * NEARLY_FULL:
        return f"has used {NEARLY_FULL:.0%} of its size limit"
    if spec.max_tenants is not None and store.tenants >= spec.max_tenants:
        return "is full" + (f", since a {spec.driver} store takes one tenant" if spec.takes_one_tenant else "")
    if (
        spec.takes_one_tenant
        and (session := object_session(store))
        and session.scalar(select(exists().where(IS_KEPT, ControlPlaneRow.datastore_id == store.id)))
    ):
        return "keeps a deleted tenant's data, which the next one's login would open; purge that tenant first"
    return None


def _settle(plane: ControlPlaneRow, store: DataStoreRow, spec: TenantControlPlaneSpec) -> None:
    if faults := list(_faults(plane, store)):
        raise InvalidError.of(faults)
    plane.datastore, plane.defaults = store, _defaults(plane, store)
    plane.storage_name = spec.data_store_schema or plane.storage_name
    has_login = public_spec(store).driver.capabilities.tenant_login == TenantLogin.OWN
    login = spec.data_store_username if has_login else None
    plane.storage_user = login or plane.storage_user
    # A name made from the control plane's id can be nobody else's.
    plane.owns_storage = not (spec.data_store_schema or login)
