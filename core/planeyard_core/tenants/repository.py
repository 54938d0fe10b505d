"""Finding a tenant's row, and what follows from it."""

from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, literal_column, select
from sqlalchemy.orm import Session, aliased

from planeyard_core.backups.schemas import BackupSchedule
from planeyard_core.control_planes.quota import QuotaLevel, quota_level
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import NotFoundError, WrongStateError
from planeyard_core.models.conditions import Condition
from planeyard_core.models.requests import WriteOptions
from planeyard_core.plans.tables import PLAN_FILES
from planeyard_core.platform import work
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.vault import Vault
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.files import Files
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import FILES, TenantRow

IS_KEPT = TenantRow.deleted_at.is_not(None) & TenantRow.erased_at.is_(None)
_SUCCESSOR = aliased(TenantRow)
_HAS_SUCCESSOR = exists().where(
    _SUCCESSOR.cluster_id == TenantRow.cluster_id,
    _SUCCESSOR.namespace == TenantRow.namespace,
    _SUCCESSOR.resource_name == TenantRow.resource_name,
    _SUCCESSOR.deleted_at.is_(None),
)
_IS_APPLIED = TenantRow.managed_by == literal_column(f"'{ManagedBy.KUBERNETES}'")
# A deleted resource leaves nothing on the cluster, so the API shows its tenant until another has its name.
IS_LISTED = TenantRow.deleted_at.is_(None) | (IS_KEPT & _IS_APPLIED & ~_HAS_SUCCESSOR)


def visible_tenants(session: Session) -> Select[TenantRow]:
    """Every query on a caller's behalf starts here."""
    return select(TenantRow).where(TenantRow.deleted_at.is_(None), in_scope(session, TenantRow.project_id))


def lock_tenant(session: Session, tenant_id: UUID) -> None:
    """Take this before the tenant's work row, everywhere, so that two writers cannot deadlock."""
    session.execute(select(TenantRow.id).where(TenantRow.id == tenant_id).with_for_update(key_share=True))


def find_tenant(session: Session, tenant_id: UUID, *, lock: bool = False) -> TenantRow:
    rows = visible_tenants(session).where(TenantRow.id == tenant_id)
    if lock:
        session.execute(rows.with_only_columns(TenantRow.id).with_for_update(key_share=True))
    row = session.scalar(rows)
    if row is None:
        raise no_such_tenant(tenant_id)
    return row


def lock_listed(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    return _lock_if(session, tenant_id, IS_LISTED, options)


def lock_deleted(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    """A tenant whose deletion has been accepted, and whose data is not yet gone."""
    row = _lock_if(session, tenant_id, TenantRow.erased_at.is_(None), options)
    if row.phase != Phase.DELETING:
        raise WrongStateError("TenantNotDeleted", f"The tenant '{row.name}' has not been deleted.")
    return row


def _lock_if(session: Session, tenant_id: UUID, state: ColumnElement[bool], options: WriteOptions) -> TenantRow:
    rows = select(TenantRow).filter_by(id=tenant_id).where(state, in_scope(session, TenantRow.project_id))
    session.execute(rows.with_only_columns(TenantRow.id).with_for_update(key_share=True))
    if (row := session.scalar(rows)) is None:
        raise no_such_tenant(tenant_id)
    options.require_etag(etag_of(row), "tenant")
    return row


def no_such_tenant(tenant_id: UUID) -> NotFoundError:
    return NotFoundError("TenantNotFound", f"There is no tenant with id {tenant_id}.")


def lock_for_change(session: Session, tenant_id: UUID, options: WriteOptions) -> TenantRow:
    return _lock_if(session, tenant_id, TenantRow.deleted_at.is_(None), options)


def require_living(row: TenantRow) -> None:
    if row.phase == Phase.DELETING:
        raise WrongStateError("TenantDeleting", f"The tenant '{row.name}' is being deleted and cannot be changed.")


def spec_of(row: TenantRow) -> TenantControlPlaneSpec:
    return effective_spec(row.defaults, row.plan_spec, row.spec, row.id)


def pod_security_of(row: TenantRow) -> PodSecurity:
    return row.pod_security or row.plan_pod_security


def quota_of(row: TenantRow) -> str | None:
    return row.storage_quota or row.plan_storage_quota


def schedule_of(row: TenantRow) -> BackupSchedule | None:
    given = row.plan_backup_schedule if row.backup_schedule is None else row.backup_schedule
    return None if given is None else BackupSchedule.parse(BackupSchedule.parse(given).model_dump())


def is_stopped_by_provider(row: TenantRow) -> bool:
    return row.suspension is not None or quota_level_of(row) == QuotaLevel.STOPPED


def quota_level_of(row: TenantRow) -> QuotaLevel:
    return quota_level(row.storage_bytes, quota_of(row))


def own_files(row: TenantRow, vault: Vault) -> Files:
    return vault.open(FILES, row.id, row.sealed_files) if row.sealed_files else Files()


def planned_files(row: TenantRow, vault: Vault) -> Files:
    return vault.open(PLAN_FILES, row.id, row.sealed_plan_files) if row.sealed_plan_files else Files()


def files_of(row: TenantRow, vault: Vault) -> Files:
    """The tenant's own, over its plan's."""
    return own_files(row, vault).over(planned_files(row, vault))


def etag_of(row: TenantRow) -> str:
    return f"{row.id.hex[:8]}-{row.revision}"


def conditions_of(row: TenantRow) -> list[Condition]:
    return [Condition.model_validate(condition) for condition in row.conditions]


def mark_tenants_due(session: Session, *which: ColumnElement[bool]) -> None:
    work.mark_selected_due(session, select(TenantRow.id).where(*which))


def mark_all_due(session: Session) -> None:
    mark_tenants_due(session, TenantRow.deleted_at.is_(None))
