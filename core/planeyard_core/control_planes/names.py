"""Makes and stores names that must be unique. The database's indexes decide between racing requests."""

import secrets
from typing import Any
from uuid import UUID

import psycopg
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.control_planes.effective import is_applied_with_kubectl
from planeyard_core.control_planes.tables import RESOURCE_INDEX, STORAGE_NAME_INDEX, STORAGE_USER_INDEX, ControlPlaneRow
from planeyard_core.errors import AlreadyExistsError, FieldError
from planeyard_core.tenants.tables import TENANT_NAME_INDEX
from planeyard_core.workflows.tables import InactiveStorageRow, RelocationRow


def own_namespace(name: str, plane_id: UUID) -> str:
    return f"tenant-{name[:40].rstrip('-')}-{plane_id.hex[:12]}"


def unused_names(storage: str, login: str) -> tuple[str, str]:
    """Returns fresh names for new storage and its login, so that no remains of the old ones are mistaken for them."""
    mark = secrets.token_hex(4)
    return f"{storage[:23]}_{mark}".replace(".", "_"), f"{login[:23]}_{mark}"


def shares_namespace(plane: ControlPlaneRow) -> bool:
    """Says whether its namespace is someone else's, as it is for every tenant that began as a resource."""
    return is_applied_with_kubectl(plane) or plane.resource_uid is not None


def own_storage_name(plane_id: UUID) -> str:
    """Returns a name of 32 characters that starts with a letter, which every kind of datastore accepts as a login."""
    return f"t{plane_id.hex[:31]}"


def store_with_names(session: Session, plane: ControlPlaneRow) -> None:
    clashes = _clashes(plane)
    if not plane.owns_storage:
        _refuse_former_names(session, plane, clashes)
    session.add(plane)
    try:
        session.flush()
    except IntegrityError as error:
        index = error.orig.diag.constraint_name if isinstance(error.orig, psycopg.Error) else None
        if index in clashes:
            raise clashes[index] from None
        raise


def _refuse_former_names(
    session: Session, plane: ControlPlaneRow, clashes: dict[str | None, AlreadyExistsError]
) -> None:
    names: list[tuple[str, InstrumentedAttribute[Any], str]] = [
        (STORAGE_NAME_INDEX, InactiveStorageRow.name, plane.storage_name),
        (STORAGE_USER_INDEX, InactiveStorageRow.login, plane.storage_user),
        (STORAGE_USER_INDEX, RelocationRow.other_login, plane.storage_user),
    ]
    with session.no_autoflush:
        for index, column, name in names:
            if session.scalar(select(column).where(func.lower(column) == name.lower()).limit(1)):
                raise clashes[index]


def _clashes(plane: ControlPlaneRow) -> dict[str | None, AlreadyExistsError]:
    """Returns the error for each index that can refuse the rows."""

    def held(field: str, name: str) -> AlreadyExistsError:
        fault = FieldError(f"spec.{field}", f"another tenant has or had '{name}'; these names are never reused")
        return AlreadyExistsError("StorageNameTaken", f"{fault.field}: {fault.message}", [fault])

    clashes: dict[str | None, AlreadyExistsError] = {
        STORAGE_NAME_INDEX: held("dataStoreSchema", plane.storage_name),
        STORAGE_USER_INDEX: held("dataStoreUsername", plane.storage_user),
        RESOURCE_INDEX: AlreadyExistsError(
            "NameTaken", f"Another tenant has the resource {plane.resource_name} in the namespace {plane.namespace}."
        ),
    }
    if tenant := plane.tenant:
        message = f"Project '{tenant.project.name}' already has a tenant named '{tenant.name}'."
        clashes[TENANT_NAME_INDEX] = AlreadyExistsError("NameTaken", message, [FieldError("name", "is taken")])
    return clashes
