"""API keys are 256 random bits, so a plain SHA-256 of one is safe to store and quick to look up."""

import hashlib
import secrets

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from planeyard_core.errors import AlreadyExistsError, NotFoundError, UnauthenticatedError
from planeyard_core.models.base import Input
from planeyard_core.models.requests import Caller
from planeyard_core.models.text import Name
from planeyard_core.store.database import Database, utc_now
from planeyard_core.store.tables import ApiKeyRow


class _KeyName(Input):
    name: Name


class ApiKeyService:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str) -> str:
        """The key itself, which cannot be read again."""
        _KeyName.parse({"name": name})
        key = "pyk_" + secrets.token_urlsafe(32)
        row = insert(ApiKeyRow).values(name=name, digest=_digest(key), created_at=utc_now())
        with self._database.transaction() as session:
            if session.scalar(row.on_conflict_do_nothing().returning(ApiKeyRow.id)) is None:
                raise AlreadyExistsError("NameTaken", f"There is already an API key named '{name}'.")
        return key

    def revoke(self, name: str) -> None:
        with self._database.transaction() as session:
            if session.scalar(delete(ApiKeyRow).where(ApiKeyRow.name == name).returning(ApiKeyRow.id)) is None:
                raise NotFoundError("ApiKeyNotFound", f"There is no API key named '{name}'.")

    def authenticate(self, authorization: str | None) -> Caller:
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise UnauthenticatedError("ApiKeyMissing", "Send an API key as 'Authorization: Bearer <key>'.")
        with self._database.transaction() as session:
            key_id = session.scalar(select(ApiKeyRow.id).where(ApiKeyRow.digest == _digest(key.strip())))
        if key_id is None:
            raise UnauthenticatedError("ApiKeyInvalid", "The API key is not known.")
        return Caller(key_id)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
