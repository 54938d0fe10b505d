"""Who is calling, and whether they call too often.

A key is 256 random bits, so a plain SHA-256 of one is safe to store and quick to look up.
"""

import hashlib
import math
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Interval, bindparam, func, literal_column, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import RateLimitedError, UnauthenticatedError
from planeyard_core.models.api_key import ApiKeyState
from planeyard_core.models.requests import Caller, Role
from planeyard_core.store.database import Database, HotStatement, utc_now
from planeyard_core.store.tables import ApiKeyRow, ProjectRow, RequestRateRow

_MINUTE = literal_column("interval '1 minute'", Interval)


class _Key(NamedTuple):
    id: UUID
    name: str
    role: str
    project_id: UUID | None
    project: str | None
    requests_per_minute: int
    expires_at: datetime | None
    revoked_at: datetime | None
    is_allowed: bool


def admission(*which: ColumnElement[bool]) -> HotStatement:
    """Finds a key by the digest `secret`, and spends one of its requests.

    Its bucket holds a minute's requests and refills evenly. In PostgreSQL, all processes share it.
    """
    key = select(ApiKeyRow, ProjectRow.name.label("project")).outerjoin(ProjectRow).where(*which).cte("key")
    cost, now = _MINUTE.op("/")(key.c.requests_per_minute), func.clock_timestamp()
    spending = insert(RequestRateRow).from_select(["api_key_id", "spent_until"], select(key.c.id, now + cost))
    its_cost = select(cost).scalar_subquery()
    spent = spending.on_conflict_do_update(
        index_elements=["api_key_id"],
        set_={"spent_until": func.greatest(RequestRateRow.spent_until, now) + its_cost},
        where=RequestRateRow.spent_until + its_cost <= now + _MINUTE,
    )
    allowed = spent.returning(RequestRateRow.api_key_id).cte("allowed")
    return HotStatement(select(*(key.c[name] for name in _Key._fields[:-1]), select(allowed).exists()))


_BY_KEY = admission(ApiKeyRow.digest == bindparam("secret"))


async def authenticate(database: Database, authorization: str | None) -> Caller:
    """Counts as one of the key's requests."""
    scheme, _, key = (authorization or "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise UnauthenticatedError("ApiKeyMissing", "Send an API key as 'Authorization: Bearer <key>'.")
    if (caller := await admit(database, _BY_KEY, key.strip())) is None:
        raise UnauthenticatedError("ApiKeyInvalid", "The API key is not known.")
    return caller


async def admit(database: Database, statement: HotStatement, secret: str) -> Caller | None:
    """`statement` is a result of `admission`. None if it finds no key."""
    if (found := await database.fetch(statement, secret=digest_of(secret))) is None:
        return None
    _require_active(key := _Key(*found))
    if not key.is_allowed:
        message = f"The API key may make {key.requests_per_minute} requests a minute."
        raise RateLimitedError("RateLimited", message, math.ceil(60 / key.requests_per_minute))
    return Caller(key.id, key.name, Role(key.role), key.project_id, key.project)


def require_still_valid(session: Session, caller: Caller) -> None:
    _require_active(session.get_one(ApiKeyRow, caller.key_id))


def digest_of(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def state_of(row: ApiKeyRow | _Key) -> ApiKeyState:
    if row.revoked_at:
        return ApiKeyState.REVOKED
    return ApiKeyState.EXPIRED if row.expires_at and row.expires_at <= utc_now() else ApiKeyState.ACTIVE


def _require_active(row: ApiKeyRow | _Key) -> None:
    if (state := state_of(row)) != ApiKeyState.ACTIVE:
        raise UnauthenticatedError(f"ApiKey{state.title()}", f"The API key is {state}.")
