"""Kubeconfigs for a tenant's users.

Each is a client certificate with its own name and no group, so all that it may do comes from one binding
inside the tenant. A worker writes that binding, and removes it to revoke the credential.
"""

import asyncio
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.errors import NotFoundError, UnavailableError, WrongStateError
from planeyard_core.models.credential import (
    Credential,
    CredentialCreate,
    CredentialPage,
    CredentialState,
    IssuedCredential,
    credential_username,
)
from planeyard_core.models.quota import Fullness
from planeyard_core.models.requests import Caller, PageQuery, WriteOptions
from planeyard_core.models.tenant import Phase
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.services.idempotency import Replays
from planeyard_core.services.paging import fetch_page
from planeyard_core.services.tenant_rows import find_tenant, fullness_of, lock_tenant, spec_of
from planeyard_core.store import work
from planeyard_core.store.changes import ChangeFeed
from planeyard_core.store.database import Database, utc_now
from planeyard_core.store.tables import CredentialRow, TenantKeysRow, TenantRow
from planeyard_core.store.vault import IDENTITY, Vault

MAX_ACTIVE_CREDENTIALS = 200
_BIND_SECONDS = 10
_REVOKE_SECONDS = 5


class CredentialService:
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        self._database = database
        self._vault = vault
        self._changes = changes

    async def create(
        self, caller: Caller, tenant_id: UUID, request: CredentialCreate, options: WriteOptions
    ) -> IssuedCredential:
        """Returns only once the kubeconfig works."""
        issued = await asyncio.to_thread(self._record, caller, tenant_id, request, options)
        if options.dry_run:
            return issued
        row = await self._changes.wait(
            tenant_id, _BIND_SECONDS, lambda: self._read(tenant_id, issued.id), lambda row: bool(row.bound_at)
        )
        if row.bound_at is not None or await asyncio.to_thread(self._bound_or_abandoned, caller, row, options):
            return issued
        raise UnavailableError(
            "TenantUnavailable",
            f"The credential could not be made to work in {_BIND_SECONDS} s, so none was issued. "
            "Check the tenant's conditions, and try again.",
        )

    def list(self, tenant_id: UUID, query: PageQuery) -> CredentialPage:
        issued = select(CredentialRow).where(CredentialRow.tenant_id == tenant_id, CredentialRow.bound_at.is_not(None))
        with self._database.transaction() as session:
            find_tenant(session, tenant_id)
            page, token = fetch_page(session, issued, CredentialRow.position, query, f"credentials/{tenant_id}")
        return CredentialPage(items=[_view(row) for row in page], next_page_token=token)

    async def revoke(self, tenant_id: UUID, credential_id: UUID, options: WriteOptions) -> Credential:
        """Waits a little for the revocation to take effect. If it has not, the state is `revoking`."""
        row, asleep = await asyncio.to_thread(self._mark_revoked, tenant_id, credential_id, options)
        if not (asleep or options.dry_run):
            row = await self._changes.wait(
                tenant_id,
                _REVOKE_SECONDS,
                lambda: self._read(tenant_id, credential_id),
                lambda row: bool(row.unbound_at),
            )
        return _view(row)

    def _record(
        self, caller: Caller, tenant_id: UUID, request: CredentialCreate, options: WriteOptions
    ) -> IssuedCredential:
        with self._database.transaction(dry_run=options.dry_run) as session:
            tenant = find_tenant(session, tenant_id, lock=True)
            return Replays(session, self._vault, caller, options.idempotency_key).once(
                ["create credential", str(tenant_id), request.document()],
                IssuedCredential,
                lambda: self._issue(session, tenant, request, options),
            )

    def _issue(
        self, session: Session, tenant: TenantRow, request: CredentialCreate, options: WriteOptions
    ) -> IssuedCredential:
        server = _require_room_and_endpoint(session, tenant)
        now, lifetime = utc_now().replace(microsecond=0), timedelta(seconds=request.ttl_seconds)
        row = CredentialRow(
            id=uuid4(), tenant_id=tenant.id, role=request.role, created_at=now, expires_at=now + lifetime
        )
        session.add(row)
        work.mark_due(session, [tenant.id])
        config = ""
        if not options.dry_run:
            sealed = session.get_one(TenantKeysRow, tenant.id).sealed_identity
            identity = self._vault.open(IDENTITY, tenant.id, sealed)
            config = kubeconfig(
                cluster=tenant.name,
                server=server,
                ca_bundle=identity.ca_bundle,
                user=f"{request.role}-{row.id.hex[:8]}",
                pair=issue(identity.cas[0], Subject(credential_username(row.id)), now, lifetime),
            )
        return IssuedCredential(**dict(_view(row)), kubeconfig=config)

    def _read(self, tenant_id: UUID, credential_id: UUID) -> CredentialRow:
        with self._database.transaction() as session:
            return _find(session, tenant_id, credential_id)

    def _bound_or_abandoned(self, caller: Caller, waited_for: CredentialRow, options: WriteOptions) -> bool:
        """True if the binding came at the last moment. Otherwise nobody will get this credential."""
        with self._database.transaction() as session:
            lock_tenant(session, waited_for.tenant_id)
            row = _find(session, waited_for.tenant_id, waited_for.id)
            if not (row.bound_at or row.revoked_at):
                row.revoked_at = utc_now()
                Replays(session, self._vault, caller, options.idempotency_key).forget()
            return bool(row.bound_at)

    def _mark_revoked(self, tenant_id: UUID, credential_id: UUID, options: WriteOptions) -> tuple[CredentialRow, bool]:
        with self._database.transaction(dry_run=options.dry_run) as session:
            tenant = find_tenant(session, tenant_id, lock=True)
            row = _find(session, tenant_id, credential_id)
            row.revoked_at = row.revoked_at or utc_now()
            work.mark_due(session, [tenant_id])
            return row, tenant.phase in (Phase.SLEEPING, Phase.SUSPENDED)


def _require_room_and_endpoint(session: Session, tenant: TenantRow) -> str:
    if tenant.phase == Phase.DELETING:
        raise WrongStateError("TenantDeleting", "The tenant is being deleted.")
    if fullness_of(tenant) == Fullness.STOPPED:
        raise WrongStateError("TenantSuspended", "The tenant is stopped, since it is far over its storage quota.")
    if spec_of(tenant).control_plane.deployment.replicas == 0:
        raise WrongStateError("TenantAsleep", "The tenant has no replicas. Scale it up first.")
    if tenant.endpoint is None:
        raise UnavailableError("TenantUnavailable", "The tenant has no address yet. Wait for its operation.")
    active = select(func.count()).where(
        CredentialRow.tenant_id == tenant.id,
        CredentialRow.revoked_at.is_(None),
        CredentialRow.expires_at > utc_now(),
    )
    if session.scalars(active).one() >= MAX_ACTIVE_CREDENTIALS:
        message = f"A tenant can have {MAX_ACTIVE_CREDENTIALS} active credentials. Revoke one first."
        raise WrongStateError("TooManyCredentials", message)
    return tenant.endpoint


def _find(session: Session, tenant_id: UUID, credential_id: UUID) -> CredentialRow:
    row = session.get(CredentialRow, credential_id)
    if row is None or row.tenant_id != tenant_id:
        raise NotFoundError("CredentialNotFound", f"The tenant has no credential with id {credential_id}.")
    return row


def _view(row: CredentialRow) -> Credential:
    if row.revoked_at:
        state = CredentialState.REVOKED if row.unbound_at else CredentialState.REVOKING
    else:
        state = CredentialState.EXPIRED if row.expires_at <= utc_now() else CredentialState.ACTIVE
    return Credential(
        id=row.id,
        tenant_id=row.tenant_id,
        role=row.role,
        state=state,
        created_at=row.created_at,
        expires_at=row.expires_at,
    )
