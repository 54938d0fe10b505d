"""Stores idempotency keys. The key and what it created commit together, or not at all."""

import hashlib
import json
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import delete, func
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import AnsweredBeforeError, FieldError, InvalidError
from planeyard_core.models.base import Model
from planeyard_core.models.requests import Caller, WriteOptions
from planeyard_core.platform.tables import REPLAY, REQUEST_DIGEST, IdempotencyKeyRow
from planeyard_core.platform.vault import Vault

Answer = TypeVar("Answer", bound=Model)

_KEPT_FOR = timedelta(hours=24)


class IdempotencyKeys:
    def __init__(self, session: Session, vault: Vault, caller: Caller, options: WriteOptions) -> None:
        self._session = session
        self._vault = vault
        self._caller = caller
        self._key, self._may_replay = options.idempotency_key, options.may_replay

    def once(self, request: object, answer_type: type[Answer], create: Callable[[], Answer]) -> Answer:
        """Calls `create` unless this key has an answer already. `request` is any JSON that identifies it."""
        if self._key is None:
            return create()
        digest = hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
        owner = f"{self._caller.key_id}/{self._key}"
        # A request can hold a short secret, which could be guessed from its digest.
        sealed = self._vault.seal(REQUEST_DIGEST, owner, digest)
        # A racing request waits here until the first has committed or given up. The update changes
        # nothing; it makes the statement return the row that was there.
        row = self._session.scalars(
            insert(IdempotencyKeyRow)
            .values(api_key_id=self._caller.key_id, key=self._key, sealed_digest=sealed, created_at=func.now())
            .on_conflict_do_update(index_elements=["api_key_id", "key"], set_={"key": self._key})
            .returning(IdempotencyKeyRow)
        ).one()
        if self._vault.open(REQUEST_DIGEST, owner, row.sealed_digest) != digest:
            fault = FieldError("Idempotency-Key", "was already used for another request")
            raise InvalidError("IdempotencyKeyReused", f"The idempotency key {fault.message}.", [fault])
        if row.sealed_answer is not None:
            if not self._may_replay:
                raise AnsweredBeforeError("AnsweredBefore", "This has been done, and its answer is given only once.")
            return answer_type.model_validate_json(self._vault.open(REPLAY, owner, row.sealed_answer))
        answer = create()
        row.sealed_answer = self._vault.seal(REPLAY, owner, answer.model_dump_json(exclude_unset=True))
        return answer

    def forget(self) -> None:
        """Removes the key of a request that failed after its commit, so that the caller can try again with it."""
        mine = IdempotencyKeyRow.api_key_id == self._caller.key_id
        self._session.execute(delete(IdempotencyKeyRow).where(mine, IdempotencyKeyRow.key == self._key))


def forget_old_idempotency_keys(session: Session) -> None:
    session.execute(delete(IdempotencyKeyRow).where(IdempotencyKeyRow.created_at < func.now() - _KEPT_FOR))
