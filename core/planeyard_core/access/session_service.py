"""Keeps the sessions that a browser uses in place of an API key. Every use checks the key, so they end with it."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, func, select

from planeyard_core.access.authentication import Authenticator, digest_of
from planeyard_core.access.tables import SessionRow
from planeyard_core.errors import UnauthenticatedError
from planeyard_core.models.requests import Caller
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault

LIFETIME = timedelta(days=7)
MAX_PER_KEY = 100


class SessionService(Service):
    def __init__(self, database: Database, vault: Vault) -> None:
        super().__init__(database, vault)
        sessions = select(SessionRow.digest, SessionRow.api_key_id).where(SessionRow.expires_at > func.now())
        self._authenticator = Authenticator(database, sessions)

    def open(self, caller: Caller) -> str:
        """Returns the session's token, which is stored as a digest."""
        key_id, token = caller.key_id, secrets.token_urlsafe(32)
        newest_first = select(SessionRow.digest).filter_by(api_key_id=key_id).order_by(SessionRow.expires_at.desc())
        with self._database.transaction() as session:
            session.execute(delete(SessionRow).where(SessionRow.digest.in_(newest_first.offset(MAX_PER_KEY - 1))))
            session.add(SessionRow(digest=digest_of(token), api_key_id=key_id, expires_at=utc_now() + LIFETIME))
        return token

    async def resume(self, token: str) -> Caller:
        """Returns the session's caller. The call counts against the rate limit of its key."""
        if (caller := await self._authenticator.admit(token)) is None:
            raise UnauthenticatedError("SignedOut", "You are not signed in.")
        return caller

    def close(self, token: str) -> None:
        with self._database.transaction() as session:
            session.execute(delete(SessionRow).filter_by(digest=digest_of(token)))
