"""Removes what ended long ago. A row stays for as long as another points at it, such as a tenant with a backup."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, and_, delete, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from planeyard_core.access.tables import ApiKeyRow, RequestRateRow
from planeyard_core.backups.tables import BackupRow
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.datastores.overriding import names_store, overrides_in
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.operations.tables import OperationRow
from planeyard_core.plans.tables import ManifestsRow, PlanRow
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import Base, WorkRow
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.schema import all_tables
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.tables import FormerOwnerRow, UsageDayRow, UsageSpanRow
from planeyard_core.workflows.tables import InactiveStorageRow, RelocationRow, TransferRow, WorkflowRow

_BATCH = 1000
_WARM_KEPT_FOR = timedelta(days=1)


def prune_history(session: Session, kept_for: timedelta) -> bool:
    """Removes a batch from each table. Returns whether there may be more to remove."""
    metadata, has_more = all_tables(), False
    for row_type, has_ended in _endings(utc_now() - kept_for).items():
        table = metadata.tables[row_type.__tablename__]
        (key,) = table.primary_key
        pointers = (fk for other in metadata.sorted_tables for fk in other.foreign_keys if fk.column is key)
        is_free = [~exists().where(fk.parent == key) for fk in pointers if fk.ondelete != "CASCADE"]
        batch = select(key).where(has_ended, *is_free).limit(_BATCH).with_for_update(of=table, skip_locked=True)
        removed = session.scalars(delete(table).where(key.in_(batch.correlate(None))).returning(key)).all()
        if removed and key.name == "id":
            session.execute(delete(WorkRow).where(WorkRow.subject_id.in_(removed)))
            session.execute(delete(RequestRateRow).where(RequestRateRow.api_key_id.in_(removed)))
        has_more |= len(removed) == _BATCH
    return has_more


def forget_spent_logins(session: Session) -> None:
    """Erases the logins of deleted datastores that no longer hold anything which Planeyard has yet to erase."""
    store, inactive, plane = DataStoreRow, InactiveStorageRow, ControlPlaneRow
    holds_data = or_(
        exists().where(plane.datastore_id == store.id, plane.admitted_at.is_not(None), plane.erased_at.is_(None)),
        exists().where(overrides_in(store.id), plane.erased_at.is_(None)),
        exists().where(names_store(inactive.overrides, store.id), inactive.erased_at.is_(None)),
        exists().where(RelocationRow.datastore_id == store.id, RelocationRow.login_ended_at.is_(None)),
        exists().where(inactive.datastore_id == store.id, inactive.erased_at.is_(None)),
    )
    spent = update(store).where(store.deleted_at.is_not(None), store.sealed_access.is_not(None), ~holds_data)
    session.execute(spent.values(sealed_access=None))


def _erased_before(moment: datetime) -> ColumnElement[bool]:
    return and_(ControlPlaneRow.erased_at < moment, ~ControlPlaneRow.storage_left_behind)


def _endings(before: datetime) -> dict[type[Base], ColumnElement[bool]]:
    """Returns for each table the filter of the rows that can go. A table comes before those that it points at."""
    grant, operation, workflow, key = GrantRow, OperationRow, WorkflowRow, ApiKeyRow
    is_erased = _erased_before(before)
    has_gone = TenantRow.control_plane.has(is_erased)
    # A pass needs the tenant's newest operation, so that one goes only together with the tenant.
    has_dependants = or_(
        *(exists().where(row.tenant_id == TenantRow.id) for row in (BackupRow, workflow, grant, UsageSpanRow))
    )
    is_needed = exists().where(
        TenantRow.id == operation.tenant_id, TenantRow.generation == operation.generation, ~has_gone | has_dependants
    )
    is_under_way = exists().where(ControlPlaneRow.workflow_id == workflow.id).correlate_except(ControlPlaneRow)
    is_over = and_(workflow.stage_since < before, ~is_under_way)
    # A cascade from the key that made this one has to get through it to what this one has issued.
    made = aliased(key)
    has_issued = exists().where(made.issuer_id == key.id) | exists().where(grant.key_id == key.id)
    return {
        RolloutTenantRow: RolloutTenantRow.rollout_id.in_(select(RolloutRow.id).where(RolloutRow.finished_at < before)),
        RolloutRow: RolloutRow.finished_at < before,
        UsageSpanRow: UsageSpanRow.ended_at < before,
        UsageDayRow: UsageDayRow.start < before - timedelta(days=1),
        FormerOwnerRow: FormerOwnerRow.ended_at < before,
        grant: grant.expires_at < before,
        InactiveStorageRow: InactiveStorageRow.erased_at < before,
        TransferRow: TransferRow.workflow.has(is_over),
        RelocationRow: and_(RelocationRow.login_ended_at < before, RelocationRow.cleared_at < before),
        workflow: is_over,
        BackupRow: BackupRow.deleted_at < before,
        operation: and_(operation.finished_at < before, ~is_needed),
        TenantRow: has_gone,
        # One that never had a tenant has no history, and stays only for the sweeps that follow its erasure.
        ControlPlaneRow: is_erased | (_erased_before(utc_now() - _WARM_KEPT_FOR) & ~ControlPlaneRow.tenant.has()),
        key: and_(func.least(key.revoked_at, key.expires_at) < before, ~key.is_adopted, ~has_issued),
        **{row: row.deleted_at < before for row in (ProjectRow, PlanRow)},
        ManifestsRow: ManifestsRow.created_at < utc_now(),
        DataStoreRow: DataStoreRow.deleted_at < before,
        ClusterRow: and_(ClusterRow.deleted_at < before, ClusterRow.is_registered),
    }
