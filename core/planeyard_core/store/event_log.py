"""The order of events.

A number from a sequence is taken before its transaction commits, so a reader could pass one that appears later.
Events are therefore written without a position. Whoever reads first gives one to those that have committed, under a
lock, and so positions become visible in order and without gaps.
"""

from datetime import timedelta

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.store.tables import EventLogRow, EventRow

_BATCH = 5000


def number_events(session: Session) -> int:
    """Returns the last position. Commit soon, since other readers may wait."""
    unnumbered = select(EventRow.id, EventRow.serial).where(EventRow.position.is_(None))
    head, is_behind = session.execute(select(select(EventLogRow.head).scalar_subquery(), unnumbered.exists())).one()
    if not is_behind:
        return head or 0
    log, oldest = _lock(session), unnumbered.order_by(EventRow.serial).limit(_BATCH).subquery()
    ranked = select(oldest.c.id, func.row_number().over(order_by=oldest.c.serial).label("rank")).subquery()
    numbering = update(EventRow).where(EventRow.id == ranked.c.id).values(position=ranked.c.rank + log.head)
    numbered = session.scalars(numbering.returning(EventRow.id), execution_options={"synchronize_session": False})
    log.head += len(numbered.all())
    return log.head


def pruned_through(session: Session) -> int:
    return session.scalar(select(EventLogRow.pruned_through)) or 0


def prune_events(session: Session, kept_for: timedelta) -> bool:
    """Removes a batch from the start of the log. Whether there may be more."""
    log = _lock(session)
    batch = EventRow.position.between(log.pruned_through + 1, log.pruned_through + _BATCH)
    first_kept = select(func.min(EventRow.position)).where(batch, EventRow.created_at > func.now() - kept_for)
    last = (session.scalar(first_kept) or min(log.head, log.pruned_through + _BATCH) + 1) - 1
    session.execute(delete(EventRow).where(EventRow.position <= last))
    is_full, log.pruned_through = last == log.pruned_through + _BATCH, last
    return is_full


def _lock(session: Session) -> EventLogRow:
    first = insert(EventLogRow).values(id=True, head=0, pruned_through=0)
    locking = first.on_conflict_do_update(index_elements=["id"], set_={"id": True}).returning(EventLogRow)
    return session.scalars(locking, execution_options={"populate_existing": True}).one()
