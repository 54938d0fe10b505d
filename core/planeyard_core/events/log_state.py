"""Finds out with one look at the log which of a process's open streams have anything to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.access.authentication import state_of
from planeyard_core.access.schemas import ApiKeyState
from planeyard_core.access.tables import ApiKeyRow
from planeyard_core.events.ordering import number_events
from planeyard_core.events.tables import EventRow
from planeyard_core.models.requests import Caller


class Reader(NamedTuple):
    key_id: UUID
    cursor: int | None
    """If this is None, the stream starts at the present."""


@dataclass(frozen=True)
class LogState:
    head: int
    newest_by_project: dict[UUID | None, int]
    valid_cursors: set[int]
    active_keys: set[UUID]

    def has_nothing_for(self, caller: Caller, cursor: int | None) -> bool:
        """Returns whether the stream can skip its read.

        If it cannot, the read gives it events or the reason for its end.
        """
        if caller.key_id not in self.active_keys:
            return False
        newest = self.head if caller.is_admin else self.newest_by_project.get(caller.project_id, 0)
        return cursor is None or (cursor in self.valid_cursors and newest <= cursor)


def read_log_state(session: Session, readers: Sequence[Reader]) -> LogState:
    head = number_events(session)
    session.commit()
    keys = session.scalars(select(ApiKeyRow).where(ApiKeyRow.id.in_({reader.key_id for reader in readers})))
    active = {key.id for key in keys if state_of(key) == ApiKeyState.ACTIVE}
    if not (behind := {reader.cursor for reader in readers if reader.cursor not in (None, head)}):
        return LogState(head, {}, {head}, active)
    valid = {head, *filter(None, session.scalars(select(EventRow.position).where(EventRow.position.in_(behind))))}
    since = select(EventRow.project_id, func.max(EventRow.position)).where(EventRow.position > min(valid))
    newest = session.execute(since.group_by(EventRow.project_id))
    return LogState(head, {project_id: position or 0 for project_id, position in newest}, valid, active)
