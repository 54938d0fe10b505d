"""Serves a tenant's logs and nodes. Neither is stored: each request waits for a worker to look."""

import asyncio
from collections.abc import Callable
from functools import partial
from uuid import UUID

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import ForbiddenError, InvalidError, UnavailableError, WrongStateError
from planeyard_core.inspections.repository import WAIT, add_inspection, find_inspection, remove_inspection
from planeyard_core.inspections.schemas import (
    AUDIT,
    OWNERS_COMPONENTS,
    Answer,
    Log,
    LogQuery,
    NodePage,
    NodeQuery,
    Question,
)
from planeyard_core.inspections.tables import ANSWER
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.repository import find_tenant, require_running


class InspectionService(Service):
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        super().__init__(database, vault)
        self._changes = changes

    async def log(self, caller: Caller, tenant_id: UUID, query: LogQuery) -> Log:
        def check(plane: ControlPlaneRow) -> None:
            if query.component == AUDIT:
                caller.require(Role.MEMBER, "The audit log")
                if spec_of(plane).audit_in_force is None:
                    message = "The tenant has no audit log: spec.audit is off, or flags of its own replace it."
                    raise WrongStateError("AuditOff", message)
            elif query.component not in OWNERS_COMPONENTS and not caller.is_admin:
                cause = f"must be one of {', '.join(OWNERS_COMPONENTS)}; other logs are the provider's"
                raise ForbiddenError.about("component", "RoleTooLow", cause)

        answer = await self._ask(caller, tenant_id, Question(log=query, for_member=not caller.is_admin), check)
        assert answer.log
        return answer.log

    async def nodes(self, caller: Caller, tenant_id: UUID, query: NodeQuery) -> NodePage:
        answer = await self._ask(caller, tenant_id, Question(nodes=query, for_member=not caller.is_admin))
        assert answer.nodes
        return answer.nodes

    async def _ask(
        self,
        caller: Caller,
        tenant_id: UUID,
        question: Question,
        check: Callable[[ControlPlaneRow], None] = lambda _: None,
    ) -> Answer:
        def add() -> UUID:
            with self._acting(caller, Role.VIEWER) as session:
                tenant = find_tenant(session, tenant_id)
                check(tenant.control_plane)
                require_running(tenant)
                return add_inspection(session, tenant_id, question)

        def read() -> Answer | None:
            with self._database.transaction() as session:
                row = find_inspection(session, inspection_id)
                if row is None or row.sealed_answer is None:
                    return None
                remove_inspection(session, row.id)
                return self._vault.open(ANSWER, row.id, row.sealed_answer)

        inspection_id = await asyncio.to_thread(add)
        answer = await self._changes.wait(inspection_id, WAIT.total_seconds(), partial(asyncio.to_thread, read), bool)
        if answer is None:
            raise UnavailableError("TenantUnavailable", f"No worker has answered in {WAIT.seconds} s. Try again.")
        if answer.invalid:
            raise InvalidError.at(*answer.invalid)
        if answer.failure:
            raise UnavailableError("TenantUnavailable", answer.failure)
        return answer
