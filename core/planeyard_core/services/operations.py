"""Operations: each generation of a tenant has one, which ends when that generation has taken effect."""

from collections import namedtuple
from collections.abc import Sequence
from functools import partial
from typing import cast
from uuid import UUID, uuid4

from sqlalchemy import ARRAY, Uuid, any_, bindparam, select
from sqlalchemy.orm import Session

from planeyard_core.errors import NotFoundError
from planeyard_core.models.event import EventType
from planeyard_core.models.member_messages import member_message
from planeyard_core.models.operation import (
    Operation,
    OperationError,
    OperationKind,
    OperationState,
    WaitQuery,
)
from planeyard_core.models.requests import Caller
from planeyard_core.services.base import Service
from planeyard_core.services.recording import record_about
from planeyard_core.store import work
from planeyard_core.store.batches import Batches
from planeyard_core.store.changes import ChangeFeed, announce_change
from planeyard_core.store.database import Database, HotStatement, utc_now
from planeyard_core.store.tables import OperationRow, TenantRow
from planeyard_core.store.vault import Vault

_ENDINGS = {
    OperationState.SUCCEEDED: EventType.OPERATION_SUCCEEDED,
    OperationState.FAILED: EventType.OPERATION_FAILED,
    OperationState.SUPERSEDED: EventType.OPERATION_SUPERSEDED,
}


OperationColumns = namedtuple("OperationColumns", OperationRow.__table__.columns.keys())  # type: ignore[misc]
_BY_IDS = HotStatement(
    select(TenantRow.project_id, *OperationRow.__table__.columns)
    .join_from(OperationRow, TenantRow)
    .where(OperationRow.id == any_(bindparam("ids", type_=ARRAY(Uuid))))
)


class OperationService(Service):
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        super().__init__(database, vault)
        self._changes = changes
        self._reads = Batches(self._fetch)

    async def get(self, caller: Caller, operation_id: UUID, query: WaitQuery) -> Operation:
        operation = await (read := partial(self._read, caller, operation_id))()
        if operation.state.ended or not query.wait:
            return operation
        return await self._changes.wait(operation.tenant_id, query.wait, read, lambda found: found.state.ended)

    async def _read(self, caller: Caller, operation_id: UUID) -> Operation:
        project_id, row = (await self._reads.join(operation_id)).get(operation_id, (None, None))
        if row is None or not (caller.is_admin or project_id == caller.project_id):
            raise NotFoundError("OperationNotFound", f"There is no operation with id {operation_id}.")
        return operation_view(row, for_member=not caller.is_admin)

    async def _fetch(self, ids: list[UUID]) -> dict[UUID, tuple[UUID, OperationRow]]:
        """Each with its project. Any number of long polls costs one statement at a time, and no thread."""
        found = await self._database.fetch(_BY_IDS, ids=ids)
        rows = [(project_id, cast(OperationRow, OperationColumns(*columns))) for project_id, *columns in found]
        return {row.id: (project_id, row) for project_id, row in rows}


def start_operation(session: Session, tenant: TenantRow, kind: OperationKind) -> None:
    """Opens the tenant's next generation, ends the unfinished operation before it, and calls for a pass."""
    if tenant.generation and not (earlier := newest_operation(session, tenant)).state.ended:
        end_operation(session, tenant, earlier, OperationState.SUPERSEDED)
    tenant.generation += 1
    operation = OperationRow(
        id=uuid4(),
        tenant_id=tenant.id,
        generation=tenant.generation,
        kind=kind,
        state=OperationState.PENDING,
        stage="Queued",
        created_at=tenant.updated_at,
    )
    session.add(operation)
    record_start(session, tenant, operation)
    work.mark_due(session, [tenant.id])


def record_start(session: Session, tenant: TenantRow, operation: OperationRow) -> None:
    record_about(session, tenant, EventType.OPERATION_STARTED, {"kind": operation.kind}, operation.id)


def end_operation(session: Session, tenant: TenantRow, operation: OperationRow, state: OperationState) -> None:
    operation.state, operation.finished_at = state, utc_now()
    data = operation_view(operation, for_member=False).model_dump(include={"kind", "error", "warnings"})
    record_about(session, tenant, _ENDINGS[state], data, operation.id)
    announce_change(session, tenant.id)


def add_warnings(session: Session, tenant: TenantRow, warnings: Sequence[str]) -> None:
    operation = newest_operation(session, tenant)
    operation.warnings = list(dict.fromkeys([*operation.warnings, *warnings]))


def newest_operation(session: Session, tenant: TenantRow) -> OperationRow:
    return session.scalars(select(OperationRow).filter_by(tenant_id=tenant.id, generation=tenant.generation)).one()


def operation_view(row: OperationRow, *, for_member: bool) -> Operation:
    error = None
    if row.error_reason:
        reason, message = row.error_reason, row.error_message or ""
        error = OperationError(reason=reason, message=member_message(reason, message) if for_member else message)
    return Operation(
        id=row.id,
        tenant_id=row.tenant_id,
        kind=row.kind,
        state=row.state,
        stage=row.stage,
        error=error,
        warnings=row.warnings,
        created_at=row.created_at,
        finished_at=row.finished_at,
    )
