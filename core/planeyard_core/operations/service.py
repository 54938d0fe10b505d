"""Lists operations, reads one, and waits for its end."""

from functools import partial
from uuid import UUID

from sqlalchemy import ARRAY, Select, Uuid, any_, bindparam, select
from sqlalchemy.orm import Session

from planeyard_core.errors import NotFoundError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.operations.repository import OPERATION_COLUMNS, OperationRecord, operation_view
from planeyard_core.operations.schemas import ListedOperation, Operation, OperationPage, OperationQuery, WaitQuery
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.batches import Batches
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database, HotStatement
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.filters import summary_filters
from planeyard_core.tenants.schemas import FleetFilters
from planeyard_core.tenants.tables import SummaryRow, TenantRow

_BY_IDS = HotStatement(
    select(TenantRow.project_id, *OPERATION_COLUMNS)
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

    async def _fetch(self, ids: list[UUID]) -> dict[UUID, tuple[UUID, OperationRecord]]:
        """Returns each operation with its project's id.

        All long polls share one statement at a time, and use no thread.
        """
        found = await self._database.fetch(_BY_IDS, ids=ids)
        rows = [(project_id, OperationRecord(*columns)) for project_id, *columns in found]
        return {row.id: (project_id, row) for project_id, row in rows}

    def list(self, caller: Caller, query: OperationQuery) -> OperationPage:
        """Returns a page, the newest first."""
        with self._acting(caller, Role.VIEWER) as session:
            rows = _matching(session, query)
            page, token = fetch_page(session, rows, OperationRow.position, query, "operations", newest_first=True)
            owners = select(TenantRow.id, TenantRow.name, ProjectRow.name).join(TenantRow.project)
            found = session.execute(owners.where(TenantRow.id.in_({row.tenant_id for row in page})))
            names = {tenant_id: {"tenant_name": name, "project": project} for tenant_id, name, project in found}
        items = [
            ListedOperation(**dict(operation_view(row, for_member=not caller.is_admin)), **names[row.tenant_id])
            for row in page
        ]
        return OperationPage(items=items, next_page_token=token)

    def count(self, caller: Caller, query: OperationQuery) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, _matching(session, query))


def _matching(session: Session, query: OperationQuery) -> Select[OperationRow]:
    same = {name: value for name in ("tenant_id", "kind", "state", "rollout_id") if (value := getattr(query, name))}
    places = FleetFilters.model_construct(project=query.project, cluster=query.cluster)
    # PostgreSQL leaves out an outer join that no filter needs.
    rows = select(OperationRow).filter_by(**same).outerjoin(SummaryRow, SummaryRow.id == OperationRow.tenant_id)
    return rows.where(in_scope(session, SummaryRow.project_id), *summary_filters(session, places))
