"""The work queue. Each subject of work, such as a control plane or a backup, has a row saying when it is due.

    mark_due -> hints.take_hints (dispatcher) -> claim (worker) -> renew ... -> release

A Celery message only says where to look, so losing or repeating one does no harm. `claim` clears `due_at`;
a change that arrives during the pass sets it again and so earns another pass. A holder that dies leaves an
expired lease, which counts as due. All times are PostgreSQL's.

A patrol is a short look into a tenant between passes. It takes the same lease, and gives way to them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Executable,
    Interval,
    Select,
    Uuid,
    and_,
    any_,
    bindparam,
    case,
    delete,
    event,
    false,
    func,
    insert,
    or_,
    select,
    true,
    type_coerce,
    update,
)
from sqlalchemy.orm import QueryableAttribute, Session
from sqlalchemy.sql.dml import ReturningUpdate

from planeyard_core.models.requests import Caller
from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.request_ids import current_request_id

WORK_CHANNEL = "planeyard_work"

LEASE_TIME = timedelta(seconds=15)
# After this many failed passes in a row a subject counts as failing. Failing subjects get half the slots at most.
FAILING_AFTER = 2

NOW = func.now()
DUE = or_(and_(WorkRow.due_at <= NOW, WorkRow.lease_until.is_(None)), WorkRow.lease_until < NOW)
DUE_SINCE = func.least(WorkRow.due_at, WorkRow.lease_until)
PATROL_DUE = and_(WorkRow.patrol_at <= NOW, WorkRow.lease_until.is_(None))
# A statement that returns this needs no second one to notify. PostgreSQL sends one notification for all its rows.
_WAKE_DISPATCHER = func.pg_notify(WORK_CHANNEL, "")
# The commit of a statement that returns this does not wait for the disk, so a crash of PostgreSQL may undo it.
MAY_BE_LOST = func.set_config("synchronous_commit", "off", true())
_Marking = ReturningUpdate[UUID, Any]


class LeaseLostError(Exception):
    """Another worker has taken the work over. The pass must stop without writing."""


class WorkEndedError(Exception):
    """The pass has removed its own row of work, so there is no lease to give up."""


@dataclass(frozen=True)
class Claim:
    subject_id: UUID
    epoch: int
    attempts: int
    kind: WorkKind
    request_id: str | None = None
    is_patrol: bool = False


@dataclass(frozen=True)
class Backlog:
    size: int
    age: timedelta


def add_due(
    session: Session, subject_id: UUID, kind: WorkKind, project_id: UUID | None = None, cluster_id: UUID | None = None
) -> None:
    """Adds the work of a new subject, as `mark_due` would leave it."""
    values = {"subject_id": subject_id, "kind": kind, "project_id": project_id, "cluster_id": cluster_id}
    _mark(session, _ADD_DUE, values | {"is_asked": Caller in session.info})


def change_cluster(session: Session, subject_id: UUID, cluster_id: UUID) -> None:
    """Counts the subject's passes as that cluster's, where its earlier failures say nothing."""
    session.execute(update(WorkRow).filter_by(subject_id=subject_id).values(cluster_id=cluster_id, attempts=0))


def forget(session: Session, subject_ids: Collection[UUID]) -> None:
    session.execute(delete(WorkRow).where(WorkRow.subject_id.in_(subject_ids)))


def mark_due(session: Session, subject_ids: Collection[UUID]) -> set[UUID]:
    """Calls for a pass over each subject. Returns those of the ids that have a work row."""
    if Caller in session.info:
        return _mark(session, _MARK_ASKED, {"ids": list(subject_ids), "request": current_request_id()})
    return _mark(session, _MARK, {"ids": list(subject_ids)})


def mark_selected_due(session: Session, subject_ids: Select[UUID]) -> None:
    _mark(session, _marking(WorkRow.subject_id.in_(subject_ids)), {})


def mark_idle_due(session: Session, subject_ids: Collection[UUID]) -> None:
    """Leaves out those that are being worked on or that back off, so it can be called again and again."""
    is_idle = WorkRow.lease_until.is_(None) & (WorkRow.attempts == 0)
    mark_selected_due(session, select(WorkRow.subject_id).where(WorkRow.subject_id.in_(subject_ids), is_idle))


def with_work(session: Session, subject_ids: Collection[UUID]) -> set[UUID]:
    """Returns those of the ids that have a work row."""
    return set(session.connection().scalars(_WITH_WORK, {"ids": list(subject_ids)}))


def nudge(session: Session, kind: WorkKind, after: timedelta = timedelta(0)) -> None:
    """Brings forward all work of a kind that also runs on a timer, when the transaction commits.

    Its locks are the last to be taken, and rows that are locked are left to the timer. So it cannot deadlock.
    """
    free = select(WorkRow.subject_id).filter_by(kind=kind).with_for_update(skip_locked=True)
    event.listen(session, "before_commit", lambda _: _mark(session, _due_by(NOW + after, free), {}), once=True)


def _marking(which: ColumnElement[bool]) -> _Marking:
    # Locking in one order keeps two bulk marks from deadlocking.
    return _due_by(NOW, select(WorkRow.subject_id).where(which).order_by(WorkRow.subject_id).with_for_update())


def _due_by(moment: ColumnElement[datetime], locked: Select[UUID]) -> _Marking:
    marking = update(WorkRow).where(WorkRow.subject_id.in_(locked)).values(due_at=func.least(WorkRow.due_at, moment))
    return marking.returning(WorkRow.subject_id, _WAKE_DISPATCHER)


_ADD_DUE = insert(WorkRow).values(due_at=NOW).returning(WorkRow.subject_id, _WAKE_DISPATCHER)
_IS_LISTED = WorkRow.subject_id == any_(bindparam("ids", type_=ARRAY(Uuid)))
_WITH_WORK = select(WorkRow.subject_id).where(_IS_LISTED)
_MARK = _marking(_IS_LISTED)
_MARK_ASKED = _MARK.values(is_asked=True, request_id=bindparam("request"))


def _mark(session: Session, marking: Executable, values: Mapping[str, object]) -> set[UUID]:
    session.flush()
    return set(session.connection().scalars(marking, values))


def backlogs(session: Session, *which: ColumnElement[bool]) -> dict[WorkKind, Backlog]:
    """Returns, for each kind, the work that is due and that no worker has taken yet."""
    waiting = select(WorkRow.kind, func.count(), type_coerce(NOW - func.min(DUE_SINCE), Interval)).where(DUE, *which)
    found = {kind: Backlog(size, age) for kind, size, age in session.execute(waiting.group_by(WorkRow.kind))}
    return dict.fromkeys(WorkKind, Backlog(0, timedelta(0))) | found


# A pass goes before a patrol. Each value on the right is worked out from the row as it was.
_IS_PASS_DUE = func.coalesce(DUE, false())
_CLAIM = (
    update(WorkRow)
    .where(WorkRow.subject_id == bindparam("subject"), DUE | PATROL_DUE)
    .values(
        is_patrol=~_IS_PASS_DUE,
        due_at=case((_IS_PASS_DUE, None), else_=WorkRow.due_at),
        is_asked=WorkRow.is_asked & ~_IS_PASS_DUE,
        patrol_at=None,
        hinted_until=None,
        lease_until=NOW + LEASE_TIME,
        epoch=WorkRow.epoch + 1,
        attempts=WorkRow.attempts + case((WorkRow.lease_until.is_(None), 0), else_=1),
    )
    .returning(WorkRow.epoch, WorkRow.attempts, WorkRow.kind, WorkRow.request_id, WorkRow.is_patrol)
)
_HELD = (
    update(WorkRow)
    .where(WorkRow.subject_id == bindparam("subject"), WorkRow.epoch == bindparam("held"))
    .returning(WorkRow.subject_id)
)
_RENEW = _HELD.values(lease_until=NOW + LEASE_TIME)
# If a release is lost, the lease runs out and the pass is repeated.
_RELEASE = _HELD.values(
    lease_until=None,
    patrol_at=NOW + bindparam("patrol_in", type_=Interval),
    due_at=func.least(WorkRow.due_at, NOW + bindparam("again_in", type_=Interval)),
    attempts=bindparam("failures"),
).returning(_WAKE_DISPATCHER, MAY_BE_LOST)


def claim(session: Session, subject_id: UUID) -> Claim | None:
    """Takes the lease.

    Returns None if nothing is due or another worker has it. An expired lease counts as a failure.
    """
    claimed = session.connection().execute(_CLAIM, {"subject": subject_id}).one_or_none()
    return Claim(subject_id, *claimed) if claimed else None


def renew(session: Session, held: Claim, statement: Executable = _RENEW) -> None:
    """Extends the lease. This also fences the transaction: until it ends, nobody can take the lease."""
    _update_held(session, held, statement)


def renewal_that_locks(subject_id: QueryableAttribute[UUID]) -> Executable:
    """Returns a statement for `renew` that first locks the subject's row, in the table with that key."""
    locked = select(subject_id).where(subject_id == bindparam("subject")).with_for_update(key_share=True)
    return _RENEW.where(WorkRow.subject_id == locked.scalar_subquery())


def release(
    session: Session,
    held: Claim,
    *,
    again_in: timedelta | None,
    failed: bool,
    slow: bool = False,
    patrol_in: timedelta | None = None,
) -> None:
    """Gives up the lease, and schedules the next pass.

    One slow failure is enough to count as failing, or the next try would hold a slot of its project just as long.
    """
    failures = max(held.attempts + 1, FAILING_AFTER if slow else 0) if failed else 0
    _update_held(session, held, _RELEASE, again_in=again_in, patrol_in=patrol_in, failures=failures)


def _update_held(session: Session, held: Claim, statement: Executable, **values: object) -> None:
    session.flush()
    if session.connection().scalar(statement, {"subject": held.subject_id, "held": held.epoch, **values}) is None:
        raise LeaseLostError
