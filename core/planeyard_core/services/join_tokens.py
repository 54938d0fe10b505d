"""Bootstrap tokens for `kubeadm join`."""

import secrets
import shlex
import string
from uuid import UUID

from planeyard_core.errors import WrongStateError
from planeyard_core.models.join_token import IssuedJoinToken, JoinToken, JoinTokenCreate, JoinTokenPage
from planeyard_core.models.quota import Fullness
from planeyard_core.models.requests import Caller, PageQuery, WriteOptions
from planeyard_core.pki.certificates import public_key_pin
from planeyard_core.pki.identity import Identity
from planeyard_core.services.grants import Grants, shared_fields
from planeyard_core.services.tenant_rows import fullness_of
from planeyard_core.store.changes import ChangeFeed
from planeyard_core.store.database import Database
from planeyard_core.store.tables import JoinTokenRow, TenantRow
from planeyard_core.store.vault import JOIN_SECRET, Vault


class JoinTokenService:
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        self._vault = vault
        self._grants = Grants(database, vault, changes, JoinTokenRow, "join token")

    async def create(
        self, caller: Caller, tenant_id: UUID, request: JoinTokenCreate, options: WriteOptions
    ) -> IssuedJoinToken:
        def complete(row: JoinTokenRow, tenant: TenantRow, identity: Identity) -> IssuedJoinToken:
            if fullness_of(tenant) >= Fullness.OVER:
                raise WrongStateError("QuotaExceeded", "The tenant is over its storage quota, so no node can join.")
            row.token_id, secret = _random_text(6), _random_text(16)
            row.sealed_secret = self._vault.seal(JOIN_SECRET, row.id, secret)
            endpoint, token = str(tenant.endpoint).removeprefix("https://"), f"{row.token_id}.{secret}"
            pins = [public_key_pin(ca.certificate) for ca in identity.cas]
            command = ["kubeadm", "join", endpoint, "--token", token, "--discovery-token-ca-cert-hash", ",".join(pins)]
            return IssuedJoinToken(
                **dict(_view(row)),
                command="" if options.dry_run else shlex.join(command),
                token="" if options.dry_run else token,
                api_server_endpoint=endpoint,
                ca_cert_hashes=pins,
            )

        return await self._grants.create(caller, tenant_id, request, options, IssuedJoinToken, complete)

    def list(self, caller: Caller, tenant_id: UUID, query: PageQuery, *, newest_first: bool = False) -> JoinTokenPage:
        rows, token = self._grants.page(caller, tenant_id, query, newest_first=newest_first)
        return JoinTokenPage(items=[_view(row) for row in rows], next_page_token=token)

    async def revoke(self, caller: Caller, tenant_id: UUID, join_token_id: UUID, options: WriteOptions) -> JoinToken:
        return _view(await self._grants.revoke(caller, tenant_id, join_token_id, options))


def _random_text(length: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(length))


def _view(row: JoinTokenRow) -> JoinToken:
    return JoinToken(**shared_fields(row), token_id=row.token_id)
