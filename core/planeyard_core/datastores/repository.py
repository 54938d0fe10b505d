"""Finds a datastore's row, changes it, and shows it to a caller. Nothing here commits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from uuid import UUID, uuid4

from pydantic_core import from_json, to_json
from sqlalchemy import CompoundSelect, Select, exists, select, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.repository import IS_KEPT, warm_by_datastore
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.connection import inline_values, value_faults
from planeyard_core.datastores.overriding import names_store, overrides_in, uses_store
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStoreStatus, LeftBehind
from planeyard_core.datastores.spec import DataStoreSpec, datastore_faults
from planeyard_core.datastores.tables import DATASTORE_SPEC, DataStoreRow, PathRow, StorageSizesRow
from planeyard_core.errors import FieldError, InvalidError, NotFoundError, WrongStateError
from planeyard_core.events.repository import changed_fields, record
from planeyard_core.events.schemas import EventType
from planeyard_core.manifests.schemas import Action
from planeyard_core.models.base import clip
from planeyard_core.models.conditions import READY, Condition, ConditionState, update_conditions
from planeyard_core.models.late_advice import with_late_advice
from planeyard_core.models.requests import etag_of
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.workflows.tables import InactiveStorageRow, WorkflowRow

_STORAGES = select(ControlPlaneRow.id, ControlPlaneRow.storage_name, ControlPlaneRow.storage_user)
_UNCHECKED = ConditionState(False, "Queued", "No worker has connected yet.")
_EDITED = ConditionState(
    False, "Queued", "No worker has checked its new settings yet. Tenants get them only once one has."
)


@cache
def living_datastores() -> Select[DataStoreRow]:
    return select(DataStoreRow).where(DataStoreRow.deleted_at.is_(None))


def available_datastores(session: Session) -> dict[str, DataStoreRow]:
    return {store.name: store for store in session.scalars(living_datastores()) if store.spec}


def lock_datastore(session: Session, store_id: UUID) -> None:
    """Locks the datastore's row. Take this lock before that of its work row."""
    session.execute(select(DataStoreRow.id).filter_by(id=store_id).with_for_update(key_share=True))


def get_datastore(session: Session, store_id: UUID) -> DataStoreRow:
    """Returns the datastore, even if it has been deleted."""
    return session.get_one(DataStoreRow, store_id)


def update_datastore(session: Session, store_id: UUID, **columns: object) -> None:
    """Writes only these columns, without loading the row."""
    session.execute(update(DataStoreRow).filter_by(id=store_id).values(**columns))


def find_storage_sizes(session: Session, store_id: UUID) -> StorageSizesRow | None:
    return session.get(StorageSizesRow, store_id)


def find_datastore(session: Session, id_or_name: str, *, lock: bool = False) -> DataStoreRow:
    rows = living_datastores().with_for_update(key_share=True) if lock else living_datastores()
    row = None
    with suppress(ValueError):
        row = session.scalar(rows.filter_by(id=UUID(id_or_name)))
    row = row or (session.scalar(rows.filter_by(name=id_or_name)) if id_or_name.isprintable() else None)
    if row is None:
        raise NotFoundError("DataStoreNotFound", f"There is no datastore with the id or name {clip(id_or_name)!a}.")
    return row


def named_datastore(session: Session, name: str) -> DataStoreRow | None:
    """Locks the name, so that nobody else can create it meanwhile, and returns its locked row if there is one."""
    advisory_lock(session, f"datastore/{name}")
    return session.scalar(living_datastores().filter_by(name=name).with_for_update(key_share=True))


def add_datastore(session: Session, name: str, managed_by: ManagedBy) -> DataStoreRow:
    now = utc_now()
    conditions = [condition.document() for condition in update_conditions([], {READY: _UNCHECKED}, now)]
    row = DataStoreRow(
        id=uuid4(),
        name=name,
        managed_by=managed_by,
        created_at=now,
        updated_at=now,
        generation=0,
        spec={},
        conditions=conditions,
    )
    session.add_all([row, WorkRow(subject_id=row.id, kind=WorkKind.DATASTORE)])
    work.mark_due(session, [row.id])
    return row


def register_datastore(session: Session, name: str) -> None:
    """Gives a resource a row, unless its name has one. A worker then reads its spec."""
    row = named_datastore(session, name) or add_datastore(session, name, ManagedBy.KUBERNETES)
    work.mark_due(session, [row.id])


def apply_datastore(session: Session, vault: Vault, request: DataStoreCreate) -> tuple[DataStoreRow, Action]:
    existing = named_datastore(session, request.name)
    row = existing or add_datastore(session, request.name, ManagedBy.API)
    require_ours(row)
    changed = set_spec(session, vault, row, request.spec)
    return row, "created" if existing is None else "updated" if changed else "unchanged"


def require_ours(row: DataStoreRow) -> None:
    if row.managed_by == ManagedBy.KUBERNETES:
        message = f"The datastore '{row.name}' is a DataStore resource. Change or delete it with kubectl."
        raise WrongStateError("ManagedByKubernetes", message)


def public_spec(row: DataStoreRow) -> DataStoreSpec:
    """Placement asks for this many times, so equal specs share one parsed model."""
    return _parsed(to_json(row.spec))


@lru_cache(maxsize=256)
def _parsed(spec: bytes) -> DataStoreSpec:
    return DataStoreSpec.parse(from_json(spec))


def full_spec(row: DataStoreRow, vault: Vault) -> DataStoreSpec | None:
    return DataStoreSpec.parse(vault.open(DATASTORE_SPEC, row.id, row.sealed_spec)) if row.sealed_spec else None


def set_spec(session: Session, vault: Vault, row: DataStoreRow, spec: DataStoreSpec) -> bool:
    """Checks and stores the spec. Returns whether it differs from the one before."""
    old = full_spec(row, vault)
    if old and old.document() == spec.document():
        return False
    faults = [*datastore_faults(spec), *value_faults(spec.driver, inline_values(spec))]
    if faults := faults + list(_change_faults(session, row, old, spec) if old else ()):
        raise InvalidError.of(faults)
    row.spec, row.sealed_spec = spec.redacted(), vault.seal(DATASTORE_SPEC, row.id, spec.document())
    row.generation, row.updated_at = row.generation + 1, utc_now()
    if old:
        _follow_edit(session, row, keeps_connection=old.connects_like(spec))
        fields = changed_fields(old.document(), spec.document())
        record(session, EventType.DATASTORE_UPDATED, row.id, {"name": row.name, "fields": fields})
    else:
        record(session, EventType.DATASTORE_CREATED, row.id, {"name": row.name})
    work.mark_due(session, [row.id])
    work.nudge(session, WorkKind.POOL)
    return True


def _follow_edit(session: Session, row: DataStoreRow, *, keeps_connection: bool) -> None:
    """Keeps or drops the verdicts. `ready` stays either way, since tenants go on with the settings that are proven."""
    if keeps_connection:
        tried = update(PathRow).filter_by(datastore_id=row.id, tried_generation=row.generation - 1)
        session.execute(tried.values(tried_generation=row.generation))
    else:
        row.checked_at = None
        row.conditions = [condition.document() for condition in update_conditions([], {READY: _EDITED}, row.updated_at)]


def _change_faults(session: Session, row: DataStoreRow, old: DataStoreSpec, new: DataStoreSpec) -> Iterator[FieldError]:
    if old.driver != new.driver:
        yield FieldError("spec.driver", f"cannot be changed; it is '{old.driver}'")
    before, after = old.volume, new.volume
    is_other_kind = (before.ephemeral, before.existing_claim) != (after.ephemeral, after.existing_claim)
    if is_other_kind and (row.tenants or _kept(session, row) or warm_by_datastore(session)[row.id]):
        cause = "cannot move to another kind of volume while the store has tenants, warm control planes or kept data"
        yield FieldError("spec.sqlite", cause)


def forget_datastore(session: Session, row: DataStoreRow) -> None:
    """Marks the datastore deleted. Its login stays while it holds data that is yet to be erased; see `retention.py`."""
    kept, left = _kept(session, row), _left_behind(session, row)
    data = {"name": row.name, "kept": kept, "leftBehind": left}
    record(session, EventType.DATASTORE_DELETED, row.id, data)
    row.deleted_at, row.sealed_spec, row.ready = utc_now(), None, False
    row.fault_reason = row.fault_message = None
    is_overridden_to = session.scalar(select(exists().where(overrides_in(row.id), ControlPlaneRow.erased_at.is_(None))))
    if not (kept or left or is_overridden_to or warm_by_datastore(session)[row.id]):
        row.sealed_access = None
    work.nudge(session, WorkKind.POOL)


def datastore_etag(row: DataStoreRow) -> str:
    return etag_of(row.id, row.generation)


def _kept(session: Session, row: DataStoreRow) -> list[LeftBehind]:
    return _listed(session, _STORAGES.where(uses_store(row.id), IS_KEPT))


def _left_behind(session: Session, row: DataStoreRow) -> list[LeftBehind]:
    inactive = (
        select(WorkflowRow.tenant_id, InactiveStorageRow.name, InactiveStorageRow.login)
        .join_from(InactiveStorageRow, WorkflowRow, WorkflowRow.id == InactiveStorageRow.transfer_id)
        .join(ControlPlaneRow, ControlPlaneRow.id == WorkflowRow.tenant_id)
        .where((InactiveStorageRow.datastore_id == row.id) | names_store(InactiveStorageRow.overrides, row.id))
        .where(InactiveStorageRow.erased_at.is_(None))
        .where(ControlPlaneRow.workflow_id.is_distinct_from(WorkflowRow.id))
    )
    forced = _STORAGES.where(uses_store(row.id), ControlPlaneRow.storage_left_behind)
    return _listed(session, forced.union_all(inactive))


def _listed(session: Session, storages: Select[UUID, str, str] | CompoundSelect[UUID, str, str]) -> list[LeftBehind]:
    return [
        LeftBehind(tenant_id=tenant_id, data_store_schema=schema, data_store_username=user)
        for tenant_id, schema, user in session.execute(storages.order_by("storage_name").limit(100))
    ]


def datastore_view(session: Session, row: DataStoreRow) -> DataStore:
    status = DataStoreStatus(
        ready=row.ready,
        observed_generation=row.observed_generation,
        checked_at=row.checked_at,
        tenants=row.tenants,
        warm=warm_by_datastore(session)[row.id],
        size_bytes=row.size_bytes,
        used_bytes=row.used_bytes,
        limit_bytes=row.limit_bytes,
        left_behind=_left_behind(session, row),
        kept=_kept(session, row),
        conditions=list(map(Condition.model_validate, with_late_advice(row.conditions, row.updated_at, utc_now()))),
    )
    return DataStore(
        id=row.id,
        name=row.name,
        managed_by=row.managed_by,
        generation=row.generation,
        etag=datastore_etag(row),
        created_at=row.created_at,
        updated_at=row.updated_at,
        spec=public_spec(row) if row.spec else None,
        status=status,
    )
