"""Serves backups. The API records what is wanted; only workers touch the datastores and the files."""

from uuid import UUID

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from planeyard_core.backups import repository as rows
from planeyard_core.backups.recovery import recover_tenant
from planeyard_core.backups.schemas import Backup, BackupCreate, BackupPage, BackupQuery, Recover
from planeyard_core.backups.tables import BackupRow
from planeyard_core.errors import WrongStateError
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.projects.repository import newest_project_named
from planeyard_core.tenants.repository import find_tenant, lock_for_change, require_living
from planeyard_core.tenants.schemas import Tenant
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter

MAX_REQUESTED = 100


class BackupService(Service):
    @with_impact
    def create(self, caller: Caller, tenant_id: UUID, request: BackupCreate, options: WriteOptions) -> Backup:
        with self._acting(caller, Role.MEMBER, options) as session:
            tenant = lock_for_change(session, tenant_id)
            return IdempotencyKeys(session, self._vault, caller, options).once(
                ["create backup", str(tenant_id), request.document()],
                Backup,
                lambda: rows.backup_view(session, _start(session, tenant, request), dry_run=options.dry_run),
            )

    def get(self, caller: Caller, backup_id: UUID) -> Backup:
        with self._acting(caller, Role.VIEWER) as session:
            return rows.backup_view(session, rows.find_backup(session, backup_id))

    def list_of_tenant(self, caller: Caller, tenant_id: UUID, query: PageQuery) -> BackupPage:
        with self._acting(caller, Role.VIEWER) as session:
            find_tenant(session, tenant_id)
        return self.list(caller, BackupQuery.parse(query.document() | {"tenantId": tenant_id}))

    def list(self, caller: Caller, query: BackupQuery, *, newest_first: bool = False) -> BackupPage:
        with self._acting(caller, Role.VIEWER) as session:
            wanted = _matching(session, query)
            page, token = fetch_page(session, wanted, BackupRow.position, query, "backups", newest_first=newest_first)
            return BackupPage(items=[rows.backup_view(session, row) for row in page], next_page_token=token)

    def count(self, caller: Caller, query: BackupQuery) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, _matching(session, query))

    @with_impact
    def delete(self, caller: Caller, backup_id: UUID, options: WriteOptions) -> Backup:
        with self._acting(caller, Role.MEMBER, options) as session:
            rows.lock_backup(session, backup_id)
            row = rows.find_backup(session, backup_id)
            if rows.is_being_restored(session, row):
                raise WrongStateError("BackupInUse", "The backup is being restored. Wait for that operation.")
            rows.discard_backup(session, row)
            return rows.backup_view(session, row)

    @with_impact
    def recover(self, caller: Caller, backup_id: UUID, request: Recover, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.ADMIN, options) as session:
            tenant = recover_tenant(session, self._vault, backup_id, request)
            return TenantWriter(session, self._vault).view(tenant, dry_run=options.dry_run)


def _matching(session: Session, query: BackupQuery) -> Select[BackupRow]:
    wanted = rows.visible_backups(session)
    if query.project:
        wanted = wanted.where(BackupRow.tenant.has(TenantRow.project_id == newest_project_named(query.project)))
    return wanted.filter_by(tenant_id=query.tenant_id) if query.tenant_id else wanted


def _start(session: Session, tenant: TenantRow, request: BackupCreate) -> BackupRow:
    require_living(tenant)
    kept = select(func.count(BackupRow.id)).filter_by(tenant_id=tenant.id, deleted_at=None).where(rows.IS_REQUESTED)
    if session.scalars(kept).one() >= MAX_REQUESTED:
        message = f"A tenant can have {MAX_REQUESTED} backups beside its scheduled ones. Delete one first."
        raise WrongStateError("TooManyBackups", message)
    return rows.start_backup(session, tenant, scheduled=False, ttl_seconds=request.ttl_seconds)
