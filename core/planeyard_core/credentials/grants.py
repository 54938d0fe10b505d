"""Issues and revokes grants, which are credentials and join tokens. The caller waits while a worker binds one."""

import asyncio
import json
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Generic, TypeVar
from uuid import UUID, uuid4

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from planeyard_core.access.repository import hold_own_key
from planeyard_core.control_planes.keys import open_identity
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import KeysRow
from planeyard_core.credentials.repository import record_grant, was_served
from planeyard_core.credentials.schemas import Grant, GrantCreate
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.errors import NotFoundError, UnavailableError, WrongStateError
from planeyard_core.events.repository import actor_of
from planeyard_core.impact.schemas import Change, Impact
from planeyard_core.impact.summary import impact_of
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.pki.identity import Identity
from planeyard_core.platform import work
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.repository import find_tenant, lock_for_change, require_running
from planeyard_core.tenants.tables import TenantRow

Row = TypeVar("Row", bound=GrantRow)
Issued = TypeVar("Issued", bound=Grant)

MAX_ACTIVE = 200
_BIND_SECONDS = 10
_REVOKE_SECONDS = 5


class Grants(Service, Generic[Row]):
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed, row_type: type[Row], noun: str) -> None:
        super().__init__(database, vault)
        self._changes = changes
        self._row_type = row_type
        self._noun = noun
        self._in_reasons = noun.title().replace(" ", "")

    async def create(
        self,
        caller: Caller,
        tenant_id: UUID,
        request: GrantCreate,
        options: WriteOptions,
        answer_type: type[Issued],
        issue: Callable[[Row, TenantRow, Identity], Issued],
    ) -> Issued:
        """Returns only once the grant works. `issue` completes the row, and makes the answer."""

        def record() -> Issued:
            with self._acting(caller, Role.MEMBER, options) as session:
                hold_own_key(session)
                tenant = lock_for_change(session, tenant_id)
                return IdempotencyKeys(session, self._vault, caller, options).once(
                    [f"create {self._noun}", str(tenant_id), request.document()],
                    answer_type,
                    lambda: self._add(session, tenant, request, issue),
                )

        issued = await asyncio.to_thread(record)
        if options.dry_run:
            return issued.model_copy(update={"impact": self.impact("created")})
        read = partial(asyncio.to_thread, self._read, tenant_id, issued.id)
        row = await self._changes.wait(tenant_id, _BIND_SECONDS, read, was_served)
        if was_served(row) or await asyncio.to_thread(self._bound_or_abandoned, caller, row, options):
            return issued
        raise UnavailableError(
            "TenantUnavailable",
            f"The {self._noun} could not be made to work in {_BIND_SECONDS} s, so none was issued. "
            "Check the tenant's conditions, and try again.",
        )

    def impact(self, what: str) -> Impact:
        """Returns that of a dry run. A grant has its event only once it works, so that cannot tell."""
        return impact_of([Change(subject=self._noun, after=json.dumps(what))])

    def page(
        self, caller: Caller, tenant_id: UUID, query: PageQuery, *, newest_first: bool
    ) -> tuple[list[Row], str | None]:
        issued = self._issued(tenant_id)
        with self._acting(caller, Role.VIEWER) as session:
            find_tenant(session, tenant_id)
            return fetch_page(
                session, issued, GrantRow.position, query, f"{self._noun}s/{tenant_id}", newest_first=newest_first
            )

    def count(self, caller: Caller, tenant_id: UUID) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, self._issued(find_tenant(session, tenant_id).id))

    def get(self, caller: Caller, tenant_id: UUID, grant_id: UUID) -> Row:
        with self._acting(caller, Role.VIEWER) as session:
            return self._find(session, find_tenant(session, tenant_id).id, grant_id)

    async def revoke(self, caller: Caller, tenant_id: UUID, grant_id: UUID, options: WriteOptions) -> Row:
        """Waits a little for the revocation to take effect. If it has not, the state is `revoking`."""
        row, asleep = await asyncio.to_thread(self._mark_revoked, caller, tenant_id, grant_id, options)
        if asleep or options.dry_run:
            return row
        read = partial(asyncio.to_thread, self._read, tenant_id, grant_id)
        return await self._changes.wait(tenant_id, _REVOKE_SECONDS, read, lambda row: bool(row.unbound_at))

    def _issued(self, tenant_id: UUID) -> Select[Row]:
        return select(self._row_type).where(GrantRow.tenant_id == tenant_id, GrantRow.bound_at.is_not(None))

    def _add(
        self,
        session: Session,
        tenant: TenantRow,
        request: GrantCreate,
        issue: Callable[[Row, TenantRow, Identity], Issued],
    ) -> Issued:
        require_running(tenant)
        self._require_room(session, tenant)
        now, lifetime = utc_now().replace(microsecond=0), timedelta(seconds=request.ttl_seconds)
        row = self._row_type(id=uuid4(), tenant_id=tenant.id, created_at=now, expires_at=now + lifetime)
        caller = session.info[Caller]
        row.name, row.key_id, row.key_name = request.name, caller.key_id, caller.key_name
        identity = open_identity(session.get_one(KeysRow, tenant.id), self._vault)
        issued = issue(row, tenant, identity)
        row.requested_by = actor_of(session)
        session.add(row)
        work.mark_due(session, [tenant.id])
        return issued

    def _require_room(self, session: Session, tenant: TenantRow) -> None:
        active = select(func.count(self._row_type.id)).where(
            GrantRow.tenant_id == tenant.id, GrantRow.revoked_at.is_(None), GrantRow.expires_at > utc_now()
        )
        if session.scalars(active).one() >= MAX_ACTIVE:
            message = f"A tenant can have {MAX_ACTIVE} active {self._noun}s. Revoke one first."
            raise WrongStateError(f"TooMany{self._in_reasons}s", message)

    def _read(self, tenant_id: UUID, grant_id: UUID) -> Row:
        with self._database.transaction() as session:
            return self._find(session, tenant_id, grant_id)

    def _find(self, session: Session, tenant_id: UUID, grant_id: UUID) -> Row:
        row = session.scalar(select(self._row_type).filter_by(id=grant_id, tenant_id=tenant_id))
        if row is None:
            raise NotFoundError(f"{self._in_reasons}NotFound", f"The tenant has no {self._noun} with id {grant_id}.")
        return row

    def _bound_or_abandoned(self, caller: Caller, waited_for: Row, options: WriteOptions) -> bool:
        """Returns True if the grant was bound at the last moment.

        Otherwise it revokes the grant, which nobody will get.
        """
        with self._database.transaction() as session:
            lock_control_plane(session, waited_for.tenant_id)
            row = self._find(session, waited_for.tenant_id, waited_for.id)
            if not (was_served(row) or row.revoked_at):
                row.revoked_at = utc_now()
                IdempotencyKeys(session, self._vault, caller, options).forget()
            return was_served(row)

    def _mark_revoked(self, caller: Caller, tenant_id: UUID, grant_id: UUID, options: WriteOptions) -> tuple[Row, bool]:
        with self._acting(caller, Role.MEMBER, options) as session:
            tenant = lock_for_change(session, tenant_id)
            row = self._find(session, tenant_id, grant_id)
            if not row.revoked_at:
                row.revoked_at = utc_now()
                record_grant(session, tenant, row, "revoked")
            work.mark_due(session, [tenant_id])
            return row, tenant.control_plane.phase in (Phase.SLEEPING, Phase.SUSPENDED)
