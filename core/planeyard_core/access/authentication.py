"""Finds out who is calling, and limits how often each key may call.

A key is 256 random bits, so a plain SHA-256 of one is safe to store and quick to look up.
"""

import asyncio
import hashlib
import math
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ARRAY, CTE, Interval, LargeBinary, Select, any_, bindparam, exists, func, literal_column, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.access.schemas import ApiKeyState
from planeyard_core.access.tables import ApiKeyRow, RequestRateRow
from planeyard_core.errors import RateLimitedError, UnauthenticatedError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.batches import Batches
from planeyard_core.platform.database import Database, HotStatement, utc_now
from planeyard_core.projects.tables import ProjectRow

_MINUTE = literal_column("interval '1 minute'", Interval)
# This is the longest that a key's first request waits while others send wrong keys.
_SCREENING_SECONDS = 0.02
_MAX_ADMITTED = 100_000


class _Key(NamedTuple):
    digest: bytes
    id: UUID
    name: str
    role: str
    project_id: UUID | None
    project: str | None
    requests_per_minute: int
    expires_at: datetime | None
    revoked_at: datetime | None
    is_allowed: bool


class Authenticator:
    """Finds the key that a secret stands for, and spends one of its requests.

    A key's bucket holds a minute's requests and refills evenly. In PostgreSQL, all processes share it.

    A secret gets a query of its own only if its last request was admitted. Any other secret is first screened in a
    batch, so that a flood of wrong, revoked or exhausted keys takes no connection from the good ones.
    """

    def __init__(self, database: Database, secrets: Select[bytes, UUID]) -> None:
        """`secrets` selects the digest of each secret, and the id of its key."""
        self._database = database
        digest = secrets.selected_columns[0]
        self._spending = _spending(_keys(secrets.where(digest == bindparam("secret"))))
        screening = _screening(_keys(secrets.where(digest == any_(bindparam("secrets", type_=ARRAY(LargeBinary))))))
        self._screenings = Batches(partial(self._screen, screening), _SCREENING_SECONDS)
        self._admitted: set[bytes] = set()
        self._streams_lock = asyncio.Lock()

    async def admit(self, secret: str, *, is_stream: bool = False) -> Caller | None:
        """Returns the caller, or None if the secret matches no key. Raises if the key is inactive or rate-limited."""
        digest = digest_of(secret)
        if digest not in self._admitted:
            if (screened := (await self._screenings.join(digest)).get(digest)) is None:
                return None
            _require_admissible(screened)
            if len(self._admitted) >= _MAX_ADMITTED:
                self._admitted.clear()
        # Streams reconnect in crowds, and can wait. Admitted one at a time, they never queue ahead of other requests.
        async with self._streams_lock if is_stream else nullcontext():
            found = await self._database.fetch(self._spending, secret=digest)
        self._admitted.discard(digest)
        if not found:
            return None
        _require_admissible(key := _Key(*found[0]))
        self._admitted.add(digest)
        return Caller(key.id, key.name, Role(key.role), key.project_id, key.project)

    async def _screen(self, screening: HotStatement, digests: list[bytes]) -> dict[bytes, _Key]:
        return {found[0]: _Key(*found) for found in await self._database.fetch(screening, secrets=digests)}


def _keys(secrets: Select[bytes, UUID]) -> CTE:
    digest, key_id = (found := secrets.subquery()).c
    columns = [
        ProjectRow.name.label(name) if name == "project" else getattr(ApiKeyRow, name) for name in _Key._fields[1:-1]
    ]
    keys = select(digest, *columns).join_from(found, ApiKeyRow, ApiKeyRow.id == key_id)
    return keys.outerjoin(ProjectRow, ProjectRow.id == ApiKeyRow.project_id).cte("key")


def _screening(key: CTE) -> HotStatement:
    cost = _MINUTE.op("/")(key.c.requests_per_minute)
    is_spent = RequestRateRow.spent_until + cost > func.clock_timestamp() + _MINUTE
    return HotStatement(select(key, ~exists().where(RequestRateRow.api_key_id == key.c.id, is_spent)))


def _spending(key: CTE) -> HotStatement:
    cost, now = _MINUTE.op("/")(key.c.requests_per_minute), func.clock_timestamp()
    spending = insert(RequestRateRow).from_select(["api_key_id", "spent_until"], select(key.c.id, now + cost))
    its_cost = select(cost).scalar_subquery()
    spent = spending.on_conflict_do_update(
        index_elements=["api_key_id"],
        set_={"spent_until": func.greatest(RequestRateRow.spent_until, now) + its_cost},
        where=RequestRateRow.spent_until + its_cost <= now + _MINUTE,
    )
    return HotStatement(select(key, select(spent.returning(RequestRateRow.api_key_id).cte("allowed")).exists()))


def _require_admissible(key: _Key) -> None:
    _require_active(key)
    if not key.is_allowed:
        message = f"The API key may make {key.requests_per_minute} requests a minute."
        raise RateLimitedError("RateLimited", message, math.ceil(60 / key.requests_per_minute))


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
