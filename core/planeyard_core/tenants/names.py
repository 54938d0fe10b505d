"""The names that only one tenant can have. The database's indexes decide between racing requests."""

import psycopg
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from planeyard_core.errors import AlreadyExistsError, FieldError
from planeyard_core.tenants.tables import STORAGE_NAME_INDEX, STORAGE_USER_INDEX, TENANT_NAME_INDEX, TenantRow
from planeyard_core.workflows.tables import SpareStorageRow


def store_with_names(session: Session, row: TenantRow) -> None:
    clashes = _clashes(row)
    if not row.owns_storage:
        _refuse_former_names(session, row, clashes)
    session.add(row)
    try:
        session.flush()
    except IntegrityError as error:
        index = error.orig.diag.constraint_name if isinstance(error.orig, psycopg.Error) else None
        if index in clashes:
            raise clashes[index] from None
        raise


def _refuse_former_names(session: Session, row: TenantRow, clashes: dict[str | None, AlreadyExistsError]) -> None:
    names = {
        STORAGE_NAME_INDEX: (SpareStorageRow.name, row.storage_name),
        STORAGE_USER_INDEX: (SpareStorageRow.login, row.storage_user),
    }
    with session.no_autoflush:
        for index, (column, name) in names.items():
            if session.scalar(select(SpareStorageRow.id).where(func.lower(column) == name.lower()).limit(1)):
                raise clashes[index]


def _clashes(row: TenantRow) -> dict[str | None, AlreadyExistsError]:
    """By the index that finds each."""

    def held(field: str, name: str) -> AlreadyExistsError:
        fault = FieldError(f"spec.{field}", f"another tenant has or had '{name}'; these names are never reused")
        return AlreadyExistsError("StorageNameTaken", f"{fault.field}: {fault.message}", [fault])

    message = f"Project '{row.project.name}' already has a tenant named '{row.name}'."
    return {
        TENANT_NAME_INDEX: AlreadyExistsError("NameTaken", message, [FieldError("name", "is taken")]),
        STORAGE_NAME_INDEX: held("dataStoreSchema", row.storage_name),
        STORAGE_USER_INDEX: held("dataStoreUsername", row.storage_user),
    }
