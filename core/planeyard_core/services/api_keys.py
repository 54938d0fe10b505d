"""API keys. Only the provider makes and revokes them."""

import re
import secrets
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from planeyard_core.errors import AlreadyExistsError, InvalidError, NotFoundError, UnauthenticatedError
from planeyard_core.models.api_key import ApiKey, ApiKeyCreate, ApiKeyPage, ApiKeyQuery, IssuedApiKey
from planeyard_core.models.event import EventType
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.services.authentication import Admission, digest_of, state_of
from planeyard_core.services.base import Service
from planeyard_core.services.idempotency import Replays
from planeyard_core.services.paging import fetch_page
from planeyard_core.services.project_rows import chosen_project, no_such_project
from planeyard_core.services.recording import record
from planeyard_core.store.database import Database, take_turns, utc_now
from planeyard_core.store.tables import ApiKeyRow, ProjectRow
from planeyard_core.store.vault import Vault


class ApiKeyService(Service):
    def __init__(self, database: Database, vault: Vault) -> None:
        super().__init__(database, vault)
        self._admission = Admission(database, select(ApiKeyRow.digest, ApiKeyRow.id))

    async def authenticate(self, authorization: str | None, *, is_stream: bool = False) -> Caller:
        """Counts as one of the key's requests."""
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise UnauthenticatedError("ApiKeyMissing", "Send an API key as 'Authorization: Bearer <key>'.")
        if (caller := await self._admission.admit(key.strip(), is_stream=is_stream)) is None:
            raise UnauthenticatedError("ApiKeyInvalid", "The API key is not known.")
        return caller

    def create(self, caller: Caller, request: ApiKeyCreate, options: WriteOptions) -> IssuedApiKey:
        with self._acting(caller, Role.ADMIN, options) as session:
            replays = Replays(session, self._vault, caller, options.idempotency_key)
            issued = replays.once(["create key", request.document()], IssuedApiKey, lambda: _add(session, request))
        return issued.model_copy(update={"key": ""}) if options.dry_run else issued

    def get(self, caller: Caller, key_id: UUID) -> ApiKey:
        with self._acting(caller, Role.ADMIN) as session:
            return _view(_find(session, key_id))

    def own(self, caller: Caller) -> ApiKey:
        with self._acting(caller, Role.VIEWER) as session:
            return _view(_find(session, caller.key_id))

    def list(self, caller: Caller, query: ApiKeyQuery) -> ApiKeyPage:
        rows = select(ApiKeyRow)
        if query.project:
            rows = rows.where(ApiKeyRow.project.has(ProjectRow.name == query.project))
        if query.name:
            rows = rows.filter_by(name=query.name)
        with self._acting(caller, Role.ADMIN) as session:
            page, token = fetch_page(session, rows, ApiKeyRow.position, query, "api-keys")
            return ApiKeyPage(items=[_view(row) for row in page], next_page_token=token)

    def revoke(self, caller: Caller, key_id: UUID, options: WriteOptions) -> ApiKey:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = _find(session, key_id)
            revoke_keys(session, select(ApiKeyRow).filter_by(id=key_id))
            return _view(row)


def add_admin_key(database: Database, name: str) -> str:
    """For whoever holds the database, and has no key yet."""
    with database.transaction() as session:
        return _add(session, ApiKeyCreate.parse({"name": name, "role": Role.ADMIN})).key


def adopt_admin_key(database: Database, name: str, key: str) -> bool:
    """Makes `key` the admin key of that name. False if it is known already, so that a revoked one stays revoked."""
    if not re.fullmatch("[!-~]{32,256}", key):
        raise InvalidError.at("PLANEYARD_ADMIN_KEY", "must be 32 to 256 random characters of ASCII, with no space")
    with database.transaction() as session:
        take_turns(session, f"api-key/{name}")
        if session.scalar(select(ApiKeyRow.id).filter_by(digest=digest_of(key))):
            return False
        revoke_keys(session, select(ApiKeyRow).filter_by(name=name, project_id=None))
        row = session.get_one(ApiKeyRow, _add(session, ApiKeyCreate.parse({"name": name, "role": Role.ADMIN})).id)
        row.digest, row.is_adopted = digest_of(key), True
        return True


def revoke_admin_key(database: Database, name: str) -> None:
    with database.transaction() as session:
        if not revoke_keys(session, select(ApiKeyRow).filter_by(name=name, project_id=None)):
            raise NotFoundError("ApiKeyNotFound", f"There is no API key named '{name}'.")


def revoke_keys(session: Session, which: Select[ApiKeyRow]) -> int:
    rows = session.scalars(which.where(ApiKeyRow.revoked_at.is_(None)).with_for_update(of=ApiKeyRow, key_share=True))
    revoked = rows.all()
    for row in revoked:
        row.revoked_at = utc_now()
        record(session, EventType.API_KEY_REVOKED, row.id, {"name": row.name, "role": row.role}, row.project)
    return len(revoked)


def _add(session: Session, request: ApiKeyCreate) -> IssuedApiKey:
    is_admin, project = request.role == Role.ADMIN, None
    if is_admin == bool(request.project):
        cause = "cannot be given, since an admin has every project" if is_admin else f"is required for a {request.role}"
        raise InvalidError.at("project", cause)
    if request.project and not (project := chosen_project(session, request.project)):
        raise InvalidError.of([no_such_project(request.project)])
    take_turns(session, f"api-key/{request.name}")
    if session.scalar(select(ApiKeyRow.id).filter_by(name=request.name, project=project, revoked_at=None).limit(1)):
        raise AlreadyExistsError.about("name", "NameTaken", "is taken by a key that has not been revoked")
    key, now = "pyk_" + secrets.token_urlsafe(32), utc_now()
    row = ApiKeyRow(
        id=uuid4(),
        name=request.name,
        digest=digest_of(key),
        role=request.role,
        project=project,
        requests_per_minute=request.requests_per_minute or (6000 if is_admin else 600),
        created_at=now,
        expires_at=now + timedelta(seconds=request.ttl_seconds) if request.ttl_seconds else None,
    )
    session.add(row)
    record(session, EventType.API_KEY_CREATED, row.id, {"name": row.name, "role": row.role}, project)
    return IssuedApiKey(**dict(_view(row)), key=key)


def _find(session: Session, key_id: UUID) -> ApiKeyRow:
    if (row := session.get(ApiKeyRow, key_id)) is None:
        raise NotFoundError("ApiKeyNotFound", f"There is no API key with id {key_id}.")
    return row


def _view(row: ApiKeyRow) -> ApiKey:
    same = {
        name: getattr(row, name) for name in ("id", "name", "role", "requests_per_minute", "created_at", "expires_at")
    }
    return ApiKey(**same, project=row.project.name if row.project else None, state=state_of(row))
