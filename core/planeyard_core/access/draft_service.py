"""Keeps what has been typed into a form of the dashboard, for when that form is shown again.

The text may be a password. So a page carries it only encrypted, and bound to the form that it was typed into.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import timedelta
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import delete, func, select

from planeyard_core.access.tables import DRAFT, DraftRow
from planeyard_core.errors import UnavailableError
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Purpose

_TYPED = Purpose("typed", TypeAdapter(dict[str, str]))
_LIFETIME = timedelta(hours=1)
_MAX_PER_KEY = 10


class DraftService(Service):
    def seal(self, form: str, typed: dict[str, str]) -> str:
        return urlsafe_b64encode(self._vault.seal(_TYPED, form, typed)).decode()

    def open(self, form: str, sealed: str) -> dict[str, str]:
        """Returns nothing for a value that was not sealed for this form, or whose master key has been retired."""
        try:
            return self._vault.open(_TYPED, form, urlsafe_b64decode(sealed))
        except (UnavailableError, ValueError):
            return {}

    def store(self, caller: Caller, sealed: str) -> UUID:
        """Stores what `seal` has returned, which is too long for the address that a sign-in leads on to."""
        draft_id, its = uuid4(), select(DraftRow.id).filter_by(api_key_id=caller.key_id)
        surplus = its.order_by(DraftRow.expires_at.desc()).offset(_MAX_PER_KEY - 1)
        row = DraftRow(id=draft_id, api_key_id=caller.key_id, expires_at=utc_now() + _LIFETIME)
        row.sealed_form = self._vault.seal(DRAFT, draft_id, sealed)
        with self._acting(caller, Role.VIEWER) as session:
            session.execute(delete(DraftRow).where(DraftRow.id.in_(surplus)))
            session.add(row)
        return draft_id

    def load(self, caller: Caller, form: str, draft_id: UUID) -> dict[str, str]:
        its = select(DraftRow.sealed_form).filter_by(id=draft_id, api_key_id=caller.key_id)
        with self._acting(caller, Role.VIEWER) as session:
            stored = session.scalar(its.where(DraftRow.expires_at > func.now()))
        return self.open(form, self._vault.open(DRAFT, draft_id, stored)) if stored else {}

    def discard(self, caller: Caller, draft_id: UUID) -> None:
        with self._acting(caller, Role.VIEWER) as session:
            session.execute(delete(DraftRow).filter_by(id=draft_id, api_key_id=caller.key_id))
