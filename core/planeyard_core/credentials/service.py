"""Issues kubeconfigs for a tenant's users, and join tokens for its nodes.

A kubeconfig holds a client certificate with its own name, and with groups that only say who holds it. So all that it
may do comes from one binding inside the tenant. A worker writes that binding, and removes it to revoke the credential.
"""

import secrets
import shlex
import string
from uuid import UUID

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.credentials.grants import Grants
from planeyard_core.credentials.repository import require_room_for_nodes, shared_fields
from planeyard_core.credentials.schemas import (
    HOLDER_PREFIX,
    ISSUER_PREFIX,
    Credential,
    CredentialCreate,
    CredentialPage,
    IssuedCredential,
    IssuedJoinToken,
    JoinToken,
    JoinTokenCreate,
    JoinTokenPage,
    credential_username,
)
from planeyard_core.credentials.tables import JOIN_SECRET, CredentialRow, JoinTokenRow
from planeyard_core.models.requests import Caller, PageQuery, WriteOptions
from planeyard_core.pki.certificates import Subject, issue, public_key_pin
from planeyard_core.pki.identity import Identity
from planeyard_core.pki.kubeconfig import kubeconfig
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.tables import TenantRow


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

    def count(self, caller: Caller, tenant_id: UUID) -> int:
        return self._grants.count(caller, tenant_id)

    def get(self, caller: Caller, tenant_id: UUID, credential_id: UUID) -> Credential:
        return _view(self._grants.get(caller, tenant_id, credential_id))

    async def revoke(self, caller: Caller, tenant_id: UUID, credential_id: UUID, options: WriteOptions) -> Credential:
        view = _view(await self._grants.revoke(caller, tenant_id, credential_id, options))
        return view.model_copy(update={"impact": self._grants.impact("revoked")}) if options.dry_run else view


def _kubeconfig(row: CredentialRow, tenant: TenantRow, identity: Identity) -> str:
    groups = (*([HOLDER_PREFIX + row.name] if row.name else []), f"{ISSUER_PREFIX}{row.key_name}")
    subject = Subject(credential_username(row.id), more_groups=groups)
    # kubectl merges files by these names. So another tenant's must differ, and a renewal's must be the same.
    cluster = f"{tenant.name}-{tenant.id.hex[:12]}"
    login = f"{row.role}@{cluster}"
    endpoint, gateway = str(tenant.control_plane.endpoint), spec_of(tenant.control_plane).control_plane.gateway
    # After a change of the spec, the endpoint is the old one until a pass has been made.
    is_through_gateway = gateway and endpoint.startswith(f"https://{gateway.host}:")
    return kubeconfig(
        cluster=cluster,
        server=endpoint,
        via=gateway.address if gateway and is_through_gateway else None,
        ca_bundle=identity.ca_bundle,
        user=login,
        context=login,
        pair=issue(identity.cas[0], subject, row.created_at, row.expires_at - row.created_at),
    )


def _view(row: CredentialRow) -> Credential:
    return Credential(**shared_fields(row), role=row.role)


class JoinTokenService:
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        self._vault = vault
        self._grants = Grants(database, vault, changes, JoinTokenRow, "join token")

    async def create(
        self, caller: Caller, tenant_id: UUID, request: JoinTokenCreate, options: WriteOptions
    ) -> IssuedJoinToken:
        def complete(row: JoinTokenRow, tenant: TenantRow, identity: Identity) -> IssuedJoinToken:
            require_room_for_nodes(tenant)
            row.token_id, secret = _random_text(6), _random_text(16)
            row.sealed_secret = self._vault.seal(JOIN_SECRET, row.id, secret)
            endpoint, token = str(tenant.control_plane.endpoint).removeprefix("https://"), f"{row.token_id}.{secret}"
            pins = [public_key_pin(ca.certificate) for ca in identity.cas]
            command = ["kubeadm", "join", endpoint, "--token", token, "--discovery-token-ca-cert-hash", ",".join(pins)]
            return IssuedJoinToken(
                **dict(_token_view(row)),
                command="" if options.dry_run else shlex.join(command),
                token="" if options.dry_run else token,
                api_server_endpoint=endpoint,
                ca_cert_hashes=pins,
            )

        return await self._grants.create(caller, tenant_id, request, options, IssuedJoinToken, complete)

    def list(self, caller: Caller, tenant_id: UUID, query: PageQuery, *, newest_first: bool = False) -> JoinTokenPage:
        rows, token = self._grants.page(caller, tenant_id, query, newest_first=newest_first)
        return JoinTokenPage(items=[_token_view(row) for row in rows], next_page_token=token)

    def count(self, caller: Caller, tenant_id: UUID) -> int:
        return self._grants.count(caller, tenant_id)

    def get(self, caller: Caller, tenant_id: UUID, join_token_id: UUID) -> JoinToken:
        return _token_view(self._grants.get(caller, tenant_id, join_token_id))

    async def revoke(self, caller: Caller, tenant_id: UUID, join_token_id: UUID, options: WriteOptions) -> JoinToken:
        view = _token_view(await self._grants.revoke(caller, tenant_id, join_token_id, options))
        return view.model_copy(update={"impact": self._grants.impact("revoked")}) if options.dry_run else view


def _random_text(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))


def _token_view(row: JoinTokenRow) -> JoinToken:
    return JoinToken(**shared_fields(row), token_id=row.token_id)
