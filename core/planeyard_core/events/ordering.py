"""Gives events their order.

A number from a sequence is taken before its transaction commits, so a reader could pass one that appears later.
Events are therefore written without a position. Whoever reads first gives one to those that have committed, under a
lock, and so positions become visible in order.

Positions follow the clock in microseconds. A database that is restored therefore never gives out one that it has given
before, and a cursor from the history that it has lost can be told from every valid one.
"""

from datetime import timedelta
from itertools import takewhile
from operator import itemgetter

from sqlalchemy import BigInteger, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import ExpiredError
from planeyard_core.events.tables import EventLogRow, EventRow

_BATCH = 5000
_MICROSECONDS = (func.extract("epoch", func.clock_timestamp()) * 1_000_000).cast(BigInteger)
_START_AGAIN = "read the present state, and start again without it"


def number_events(session: Session) -> int:
    """Numbers the committed events, and returns the last position. Commit soon, since other readers may be waiting."""
    unnumbered = select(EventRow.id, EventRow.serial).where(EventRow.position.is_(None))
    head, is_behind = session.execute(select(select(EventLogRow.head).scalar_subquery(), unnumbered.exists())).one()
    if not is_behind:
        return head or 0
    log, oldest = _lock(session), unnumbered.order_by(EventRow.serial).limit(_BATCH).subquery()
    base = max(log.head, session.scalars(select(_MICROSECONDS)).one())
    ranked = select(oldest.c.id, func.row_number().over(order_by=oldest.c.serial).label("rank")).subquery()
    numbering = update(EventRow).where(EventRow.id == ranked.c.id).values(position=ranked.c.rank + base)
    numbered = session.scalars(numbering.returning(EventRow.id), execution_options={"synchronize_session": False})
    if count := len(numbered.all()):
        log.head = base + count
    return log.head


def require_in_log(session: Session, cursor: int) -> None:
    """Refuses a cursor that is older than the events that are kept, or that is from a history the log has lost."""
    pruned = func.coalesce(select(EventLogRow.pruned_through).scalar_subquery(), 0)
    pruned_through, is_there = session.execute(
        select(pruned, select(EventRow).filter_by(position=cursor).exists())
    ).one()
    if cursor < pruned_through:
        raise ExpiredError.about("cursor", "CursorExpired", f"is older than the events that are kept; {_START_AGAIN}")
    if cursor > pruned_through and not is_there:
        cause = f"is not in this installation's log, which may have been restored from a backup; {_START_AGAIN}"
        raise ExpiredError.about("cursor", "CursorExpired", cause)


def prune_events(session: Session, kept_for: timedelta) -> bool:
    """Removes a batch from the start of the log. Returns whether there may be more to remove."""
    log = _lock(session)
    is_old = EventRow.created_at <= func.now() - kept_for
    oldest = select(EventRow.position, is_old).where(EventRow.position.is_not(None)).order_by(EventRow.position)
    batch = list(takewhile(itemgetter(1), session.execute(oldest.limit(_BATCH)).all()))
    if batch:
        log.pruned_through = batch[-1].position
        session.execute(delete(EventRow).where(EventRow.position <= log.pruned_through))
    return len(batch) == _BATCH


def _lock(session: Session) -> EventLogRow:
    first = insert(EventLogRow).values(id=True, head=0, pruned_through=0)
    locking = first.on_conflict_do_update(index_elements=["id"], set_={"id": True}).returning(EventLogRow)
    return session.scalars(locking, execution_options={"populate_existing": True}).one()
