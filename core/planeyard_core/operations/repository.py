"""Each generation of a tenant has one operation, which ends when that generation has taken effect."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid4

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.member_messages import member_message
from planeyard_core.operations.schemas import Operation, OperationError, OperationKind, OperationState
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow

_OF_GENERATION = select(OperationRow).filter_by(tenant_id=bindparam("tenant"), generation=bindparam("number"))
_ENDINGS = {
    OperationState.SUCCEEDED: EventType.OPERATION_SUCCEEDED,
    OperationState.FAILED: EventType.OPERATION_FAILED,
    OperationState.SUPERSEDED: EventType.OPERATION_SUPERSEDED,
}


class OperationRecord(NamedTuple):
    """Holds what is shown of an operation, for the reads that build no ORM object."""

    id: UUID
    tenant_id: UUID
    kind: str
    target: str | None
    state: str
    stage: str
    warm: bool
    rollout_id: UUID | None
    error_reason: str | None
    error_message: str | None
    warnings: list[str]
    created_at: datetime
    finished_at: datetime | None
    recovered_at: datetime | None


OPERATION_COLUMNS = [
    OperationRow.__table__.columns[name].label(f"operation_{name}") for name in OperationRecord._fields
]


def add_operation(
    session: Session, tenant: TenantRow, kind: OperationKind, warnings: Sequence[str] = (), target: str | None = None
) -> OperationRow:
    """Opens the tenant's next generation, and ends the unfinished operation before it. A creation is the first."""
    if kind != OperationKind.CREATE:
        supersede_operation(session, tenant)
        tenant.generation += 1
    operation = OperationRow(
        id=uuid4(),
        tenant_id=tenant.id,
        generation=tenant.generation,
        kind=kind,
        target=target,
        state=OperationState.PENDING,
        stage="Queued",
        warm=False,
        warnings=list(warnings),
        created_at=tenant.updated_at,
    )
    session.add(operation)
    record_start(session, tenant, operation)
    return operation


def supersede_operation(session: Session, tenant: TenantRow) -> None:
    if tenant.generation and not (earlier := newest_operation(session, tenant)).state.ended:
        end_operation(session, tenant, earlier, OperationState.SUPERSEDED)


def record_start(session: Session, tenant: TenantRow, operation: OperationRow) -> None:
    record_about(session, tenant, EventType.OPERATION_STARTED, _about(operation), operation.id)


def end_operation(session: Session, tenant: TenantRow, operation: OperationRow, state: OperationState) -> None:
    operation.state, operation.finished_at = state, utc_now()
    data = operation_view(operation, for_member=False).model_dump(include={"error", "warnings"})
    record_about(session, tenant, _ENDINGS[state], _about(operation) | data, operation.id)
    announce_change(session, tenant.id)


def _about(operation: OperationRow) -> Document:
    return {"kind": operation.kind} | ({"target": operation.target} if operation.target else {})


def add_warnings(session: Session, tenant: TenantRow, warnings: Sequence[str]) -> None:
    operation = newest_operation(session, tenant)
    operation.warnings = list(dict.fromkeys([*operation.warnings, *warnings]))


def newest_operation(session: Session, tenant: TenantRow) -> OperationRow:
    return session.scalars(_OF_GENERATION, {"tenant": tenant.id, "number": tenant.generation}).one()


def operation_view(row: OperationRow | OperationRecord, *, for_member: bool) -> Operation:
    error = None
    if row.error_reason:
        reason, message = row.error_reason, row.error_message or ""
        error = OperationError(reason=reason, message=member_message(reason, message) if for_member else message)
    return Operation(
        id=row.id,
        tenant_id=row.tenant_id,
        kind=row.kind,
        target=row.target,
        state=row.state,
        stage=row.stage,
        warm=row.warm,
        rollout_id=row.rollout_id,
        error=error,
        warnings=row.warnings,
        created_at=row.created_at,
        finished_at=row.finished_at,
        recovered_at=row.recovered_at,
    )
