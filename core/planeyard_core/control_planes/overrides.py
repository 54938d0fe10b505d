"""Checks a spec's `dataStoreOverrides`, and turns them into what a control plane's row records.

The row says where the objects are, and the spec where they should be. Only a transfer brings the two together.
"""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.placement import why_unschedulable
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.paths import why_unreachable
from planeyard_core.datastores.repository import available_datastores, public_spec
from planeyard_core.datastores.rules import override_faults
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.errors import FieldError, InvalidError, not_available
from planeyard_core.models.base import Document
from planeyard_core.pki.certificates import certificates_in
from planeyard_core.platform.vault import Vault
from planeyard_core.spec import TenantControlPlaneSpec


def wanted_overrides(spec: TenantControlPlaneSpec, own_store: str) -> dict[str, str]:
    """Maps each resource to the name of its datastore. One that names the tenant's own store overrides nothing."""
    return {one.resource: one.data_store for one in spec.data_store_overrides if one.data_store != own_store}


def stores_by_resource(overrides: Iterable[Document]) -> dict[str, str]:
    return {one["resource"]: one["dataStore"] for one in overrides}


def has_its_overrides(plane: ControlPlaneRow) -> bool:
    return wanted_overrides(spec_of(plane), plane.datastore.name) == stores_by_resource(plane.overrides)


def place_overrides(
    session: Session, vault: Vault, plane: ControlPlaneRow, own: DataStoreRow, *, is_there: bool = False
) -> list[Document]:
    """Returns the overrides of storage on `own`, and locks their datastores so that none is deleted meanwhile.

    With `is_there`, the objects are known to be in those datastores already.
    """
    spec, placed = spec_of(plane), []
    if not spec.data_store_overrides:
        return []
    faults, stores = list(override_faults(spec, public_spec(own).driver)), available_datastores(session)
    for index, override in enumerate(() if faults else spec.data_store_overrides):
        field = f"spec.dataStoreOverrides[{index}].dataStore"
        if (store := stores.get(override.data_store)) is None:
            faults.append(not_available(field, override.data_store, stores))
        elif store.id != own.id:
            session.refresh(store, with_for_update={"key_share": True})
            if not is_there and (cause := _why_unfit(session, vault, plane, own, store)):
                faults.append(FieldError(field, f"'{store.name}' {cause}"))
            placed.append({"resource": override.resource, "dataStore": store.name, "id": str(store.id)})
    if faults:
        raise InvalidError.of(faults)
    return sorted(placed, key=lambda one: one["resource"])


def _why_unfit(
    session: Session, vault: Vault, plane: ControlPlaneRow, own: DataStoreRow, store: DataStoreRow
) -> str | None:
    if not (driver := public_spec(store).driver).capabilities.takes_overrides:
        return f"is on {driver}; only etcd can take a resource of its own"
    accesses = [vault.open(DATASTORE_ACCESS, one.id, one.sealed_access) for one in (own, store) if one.sealed_access]
    authorities = [set(certificates_in(access.ca_bundle)) for access in accesses]
    if authorities and not set.intersection(*authorities):
        return f"has another CA than '{own.name}', and the API server has one certificate for all its datastores"
    is_there = store.name in stores_by_resource(plane.overrides or ()).values()
    return why_unreachable(session, plane.cluster, store) or (None if is_there else why_unschedulable(store))
