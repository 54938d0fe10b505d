"""Authenticates and manages API keys. Only the provider makes and revokes them."""

import re
from uuid import UUID

from sqlalchemy import Select, select

from planeyard_core.access.authentication import Authenticator, digest_of, state_of
from planeyard_core.access.repository import add_key, find_key, hold_own_key, key_view, revoke_descendants, revoke_keys
from planeyard_core.access.schemas import (
    ApiKey,
    ApiKeyCreate,
    ApiKeyPage,
    ApiKeyQuery,
    ApiKeyState,
    IssuedApiKey,
    Revocation,
)
from planeyard_core.access.tables import ApiKeyRow
from planeyard_core.credentials.repository import revoke_issued_by
from planeyard_core.errors import InvalidError, NotFoundError, UnauthenticatedError
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.platform.database import Database, advisory_lock
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import newest_project_named


class ApiKeyService(Service):
    def __init__(self, database: Database, vault: Vault) -> None:
        super().__init__(database, vault)
        self._authenticator = Authenticator(database, select(ApiKeyRow.digest, ApiKeyRow.id))

    async def authenticate(self, authorization: str | None, *, is_stream: bool = False) -> Caller:
        """Returns the caller that the header names. The call counts against the key's rate limit."""
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise UnauthenticatedError("ApiKeyMissing", "Send an API key as 'Authorization: Bearer <key>'.")
        if (caller := await self._authenticator.admit(key.strip(), is_stream=is_stream)) is None:
            raise UnauthenticatedError("ApiKeyInvalid", "The API key is not known.")
        return caller

    @with_impact
    def create(self, caller: Caller, request: ApiKeyCreate, options: WriteOptions) -> IssuedApiKey:
        with self._acting(caller, Role.ADMIN, options) as session:
            hold_own_key(session)
            keys = IdempotencyKeys(session, self._vault, caller, options)
            issued = keys.once(["create key", request.document()], IssuedApiKey, lambda: add_key(session, request))
        return issued.model_copy(update={"key": ""}) if options.dry_run else issued

    def get(self, caller: Caller, key_id: UUID) -> ApiKey:
        with self._acting(caller, Role.ADMIN) as session:
            return key_view(find_key(session, key_id))

    def own(self, caller: Caller) -> ApiKey:
        with self._acting(caller, Role.VIEWER) as session:
            return key_view(find_key(session, caller.key_id))

    def list(self, caller: Caller, query: ApiKeyQuery, *, newest_first: bool = False) -> ApiKeyPage:
        with self._acting(caller, Role.ADMIN) as session:
            rows = _matching(query)
            page, token = fetch_page(session, rows, ApiKeyRow.position, query, "api-keys", newest_first=newest_first)
            return ApiKeyPage(items=[key_view(row) for row in page], next_page_token=token)

    def count(self, caller: Caller, query: ApiKeyQuery) -> int:
        with self._acting(caller, Role.ADMIN) as session:
            return count_rows(session, _matching(query))

    def leaves_no_admin(self, caller: Caller, key_id: UUID, request: Revocation) -> bool:
        """Says whether no admin key would work any more after this revocation."""
        with self._acting(caller, Role.ADMIN, WriteOptions(dry_run=True)) as session:
            revoked = {key_id} | (revoke_descendants(session, key_id) if request.cascade else set())
            admins = session.scalars(select(ApiKeyRow).filter_by(role=Role.ADMIN, revoked_at=None))
            return all(row.id in revoked or state_of(row) != ApiKeyState.ACTIVE for row in admins)

    @with_impact
    def revoke(self, caller: Caller, key_id: UUID, request: Revocation, options: WriteOptions) -> ApiKey:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_key(session, key_id)
            revoke_keys(session, select(ApiKeyRow).filter_by(id=key_id))
            if request.cascade:
                revoke_issued_by(session, revoke_descendants(session, key_id))
            return key_view(row)


def _matching(query: ApiKeyQuery) -> Select[ApiKeyRow]:
    rows = select(ApiKeyRow)
    if query.project:
        rows = rows.where(ApiKeyRow.project_id == newest_project_named(query.project))
    return rows.filter_by(name=query.name) if query.name else rows


def add_admin_key(database: Database, name: str) -> str:
    """Makes an admin key with no caller, for someone who has access to the database but no key yet."""
    with database.transaction() as session:
        return add_key(session, ApiKeyCreate.parse({"name": name, "role": Role.ADMIN})).key


def adopt_admin_key(database: Database, name: str, key: str) -> bool:
    """Makes `key` the admin key of that name. Returns False if it is known already, so a revoked key stays revoked."""
    if not re.fullmatch("[!-~]{32,256}", key):
        raise InvalidError.at("PLANEYARD_ADMIN_KEY", "must be 32 to 256 random characters of ASCII, with no space")
    with database.transaction() as session:
        advisory_lock(session, f"api-key/{name}")
        if session.scalar(select(ApiKeyRow.id).filter_by(digest=digest_of(key))):
            return False
        revoke_keys(session, select(ApiKeyRow).filter_by(name=name, project_id=None))
        row = session.get_one(ApiKeyRow, add_key(session, ApiKeyCreate.parse({"name": name, "role": Role.ADMIN})).id)
        row.digest, row.is_adopted = digest_of(key), True
        return True


def revoke_admin_key(database: Database, name: str) -> None:
    with database.transaction() as session:
        if not revoke_keys(session, select(ApiKeyRow).filter_by(name=name, project_id=None)):
            raise NotFoundError("ApiKeyNotFound", f"There is no API key named '{name}'.")
