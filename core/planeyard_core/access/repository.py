"""Finds, adds and revokes the rows of API keys. Nothing here commits."""

import secrets
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from planeyard_core.access.authentication import digest_of, state_of
from planeyard_core.access.schemas import ApiKey, ApiKeyCreate, IssuedApiKey
from planeyard_core.access.tables import ApiKeyRow, DraftRow, SessionRow
from planeyard_core.errors import AlreadyExistsError, InvalidError, NotFoundError, UnauthenticatedError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.caller import caller_of
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.projects.repository import chosen_project, no_such_project


def revoke_keys(session: Session, which: Select[ApiKeyRow]) -> int:
    rows = session.scalars(which.where(ApiKeyRow.revoked_at.is_(None)).with_for_update(of=ApiKeyRow, key_share=True))
    revoked = rows.all()
    for row in revoked:
        row.revoked_at = utc_now()
        record(session, EventType.API_KEY_REVOKED, row.id, {"name": row.name, "role": row.role}, row.project)
    return len(revoked)


def revoke_descendants(session: Session, key_id: UUID) -> set[UUID]:
    """Revokes the keys that this one has made, and those that they have. Returns the ids of all, its own included."""
    found, newest = set[UUID](), {key_id}
    while newest:
        found |= newest
        made = select(ApiKeyRow).where(ApiKeyRow.issuer_id.in_(newest))
        revoke_keys(session, made)
        newest = set(session.scalars(made.with_only_columns(ApiKeyRow.id))) - found
    return found


def hold_own_key(session: Session) -> None:
    """Keeps the caller's key from being revoked until the commit, so that a cascade misses nothing that it issues."""
    own = select(ApiKeyRow.revoked_at).filter_by(id=session.info[Caller].key_id).with_for_update(read=True)
    if session.scalar(own):
        raise UnauthenticatedError("ApiKeyRevoked", "The API key has been revoked.")


def add_key(session: Session, request: ApiKeyCreate) -> IssuedApiKey:
    is_admin, project = request.role == Role.ADMIN, None
    if is_admin == bool(request.project):
        cause = "cannot be given, since an admin has every project" if is_admin else f"is required for a {request.role}"
        raise InvalidError.at("project", cause)
    if request.project and not (project := chosen_project(session, request.project)):
        raise InvalidError.of([no_such_project(request.project)])
    advisory_lock(session, f"api-key/{request.name}")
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
        issuer_id=caller.key_id if (caller := caller_of(session)) else None,
        expires_at=now + timedelta(seconds=request.ttl_seconds) if request.ttl_seconds else None,
    )
    session.add(row)
    record(session, EventType.API_KEY_CREATED, row.id, {"name": row.name, "role": row.role}, project)
    return IssuedApiKey(**dict(key_view(row)), key=key)


def find_key(session: Session, key_id: UUID) -> ApiKeyRow:
    if (row := session.get(ApiKeyRow, key_id)) is None:
        raise NotFoundError("ApiKeyNotFound", f"There is no API key with id {key_id}.")
    return row


def key_view(row: ApiKeyRow) -> ApiKey:
    same = {
        name: getattr(row, name) for name in ("id", "name", "role", "requests_per_minute", "created_at", "expires_at")
    }
    return ApiKey(**same, project=row.project.name if row.project else None, state=state_of(row))


def forget_old_sessions(session: Session) -> None:
    for row_type in (SessionRow, DraftRow):
        session.execute(delete(row_type).where(row_type.expires_at < func.now()))
