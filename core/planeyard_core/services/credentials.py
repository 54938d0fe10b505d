"""Kubeconfigs for a tenant's users.

Each is a client certificate with its own name and no group, so all that it may do comes from one binding
inside the tenant. A worker writes that binding, and removes it to revoke the credential.
"""

from uuid import UUID

from planeyard_core.models.credential import (
    Credential,
    CredentialCreate,
    CredentialPage,
    IssuedCredential,
    credential_username,
)
from planeyard_core.models.requests import Caller, PageQuery, WriteOptions
from planeyard_core.pki.certificates import Subject, issue
from planeyard_core.pki.identity import Identity
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.services.grants import Grants, shared_fields
from planeyard_core.store.changes import ChangeFeed
from planeyard_core.store.database import Database
from planeyard_core.store.tables import CredentialRow, TenantRow
from planeyard_core.store.vault import Vault


class CredentialService:
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        self._grants = Grants(database, vault, changes, CredentialRow, "credential")

    async def create(
        self, caller: Caller, tenant_id: UUID, request: CredentialCreate, options: WriteOptions
    ) -> IssuedCredential:
        def complete(row: CredentialRow, tenant: TenantRow, identity: Identity) -> IssuedCredential:
            row.role = request.role
            config = "" if options.dry_run else _kubeconfig(row, tenant, identity)
            return IssuedCredential(**dict(_view(row)), kubeconfig=config)

        return await self._grants.create(caller, tenant_id, request, options, IssuedCredential, complete)

    def list(self, caller: Caller, tenant_id: UUID, query: PageQuery, *, newest_first: bool = False) -> CredentialPage:
        rows, token = self._grants.page(caller, tenant_id, query, newest_first=newest_first)
        return CredentialPage(items=[_view(row) for row in rows], next_page_token=token)

    async def revoke(self, caller: Caller, tenant_id: UUID, credential_id: UUID, options: WriteOptions) -> Credential:
        return _view(await self._grants.revoke(caller, tenant_id, credential_id, options))


def _kubeconfig(row: CredentialRow, tenant: TenantRow, identity: Identity) -> str:
    subject = Subject(credential_username(row.id))
    # kubectl merges files by these names. So another tenant's must differ, and a renewal's must be the same.
    cluster = f"{tenant.resource_name}-{tenant.id.hex[:12]}"
    login = f"{row.role}@{cluster}"
    return kubeconfig(
        cluster=cluster,
        server=str(tenant.endpoint),
        ca_bundle=identity.ca_bundle,
        user=login,
        context=login,
        pair=issue(identity.cas[0], subject, row.created_at, row.expires_at - row.created_at),
    )


def _view(row: CredentialRow) -> Credential:
    return Credential(**shared_fields(row), role=row.role)
