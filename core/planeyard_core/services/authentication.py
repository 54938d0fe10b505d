"""Who is calling, and whether they call too often.

A key is 256 random bits, so a plain SHA-256 of one is safe to store and quick to look up.
"""

import hashlib
import math
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import RateLimitedError, UnauthenticatedError
from planeyard_core.models.api_key import ApiKeyState
from planeyard_core.models.requests import Caller
from planeyard_core.store.database import Database, utc_now
from planeyard_core.store.tables import ApiKeyRow, RequestRateRow

_MINUTE = timedelta(minutes=1)


def authenticate(database: Database, authorization: str | None) -> Caller:
    """Counts as one of the key's requests."""
    scheme, _, key = (authorization or "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise UnauthenticatedError("ApiKeyMissing", "Send an API key as 'Authorization: Bearer <key>'.")
    with database.transaction() as session:
        row = session.scalar(select(ApiKeyRow).filter_by(digest=digest_of(key.strip())))
        if row is None:
            raise UnauthenticatedError("ApiKeyInvalid", "The API key is not known.")
        return admit(session, row)


def admit(session: Session, key: ApiKeyRow) -> Caller:
    _require_active(key)
    _spend_request(session, key)
    return Caller(key.id, key.name, key.role, key.project_id, key.project.name if key.project else None)


def require_still_valid(session: Session, caller: Caller) -> None:
    _require_active(session.get_one(ApiKeyRow, caller.key_id))


def digest_of(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def state_of(row: ApiKeyRow) -> ApiKeyState:
    if row.revoked_at:
        return ApiKeyState.REVOKED
    return ApiKeyState.EXPIRED if row.expires_at and row.expires_at <= utc_now() else ApiKeyState.ACTIVE


def _require_active(row: ApiKeyRow) -> None:
    if (state := state_of(row)) != ApiKeyState.ACTIVE:
        raise UnauthenticatedError(f"ApiKey{state.title()}", f"The API key is {state}.")


def _spend_request(session: Session, key: ApiKeyRow) -> None:
    """A bucket that holds a minute's requests and refills evenly. In PostgreSQL, all processes share it."""
    cost, now = _MINUTE / key.requests_per_minute, func.clock_timestamp()
    spending = insert(RequestRateRow).values(api_key_id=key.id, spent_until=now + cost)
    spending = spending.on_conflict_do_update(
        index_elements=["api_key_id"],
        set_={"spent_until": func.greatest(RequestRateRow.spent_until, now) + cost},
        where=RequestRateRow.spent_until + cost <= now + _MINUTE,
    )
    if session.scalar(spending.returning(RequestRateRow.api_key_id)) is None:
        message = f"The API key may make {key.requests_per_minute} requests a minute."
        raise RateLimitedError("RateLimited", message, math.ceil(cost.total_seconds()))
