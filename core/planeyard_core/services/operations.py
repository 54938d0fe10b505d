"""Operations: each generation of a tenant has one, which ends when that generation has taken effect."""

import asyncio
from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import select, tuple_, update
from sqlalchemy.orm import Session

from planeyard_core.errors import NotFoundError
from planeyard_core.models.operation import (
    Operation,
    OperationError,
    OperationKind,
    OperationState,
    WaitQuery,
)
from planeyard_core.store import work
from planeyard_core.store.changes import ChangeFeed, announce_change
from planeyard_core.store.database import Database
from planeyard_core.store.tables import OperationRow, TenantRow


class OperationService:
    def __init__(self, database: Database, changes: ChangeFeed) -> None:
        self._database = database
        self._changes = changes

    async def get(self, operation_id: UUID, query: WaitQuery) -> Operation:
        operation = await asyncio.to_thread(self._read, operation_id)
        if operation.state.ended or not query.wait:
            return operation
        return await self._changes.wait(
            operation.tenant_id, query.wait, lambda: self._read(operation_id), lambda found: found.state.ended
        )

    def _read(self, operation_id: UUID) -> Operation:
        with self._database.transaction() as session:
            row = session.get(OperationRow, operation_id)
        if row is None:
            raise NotFoundError("OperationNotFound", f"There is no operation with id {operation_id}.")
        return operation_view(row)


def start_operation(session: Session, tenant: TenantRow, kind: OperationKind) -> None:
    """Opens the tenant's next generation, ends the unfinished operation before it, and calls for a pass."""
    tenant.generation += 1
    session.execute(
        update(OperationRow)
        .where(OperationRow.tenant_id == tenant.id, OperationRow.finished_at.is_(None))
        .where(OperationRow.generation.is_not(None))
        .values(state=OperationState.SUPERSEDED, finished_at=tenant.updated_at)
    )
    session.add(
        OperationRow(
            id=uuid4(),
            tenant_id=tenant.id,
            generation=tenant.generation,
            kind=kind,
            state=OperationState.PENDING,
            stage="Queued",
            created_at=tenant.updated_at,
        )
    )
    work.mark_due(session, [tenant.id])
    announce_change(session, tenant.id)


def newest_operation(session: Session, tenant: TenantRow) -> OperationRow:
    return session.scalars(select(OperationRow).filter_by(tenant_id=tenant.id, generation=tenant.generation)).one()


def newest_operations(session: Session, tenants: Sequence[TenantRow]) -> dict[UUID, OperationRow]:
    generations = [(tenant.id, tenant.generation) for tenant in tenants]
    newest = select(OperationRow).where(tuple_(OperationRow.tenant_id, OperationRow.generation).in_(generations))
    return {row.tenant_id: row for row in session.scalars(newest)}


def operation_view(row: OperationRow) -> Operation:
    error = None
    if row.error_reason:
        error = OperationError(reason=row.error_reason, message=row.error_message or "")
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
