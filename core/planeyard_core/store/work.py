"""The work queue: a row for each tenant, datastore, backup, transfer and webhook says when it is due and who has it.

    mark_due -> take_hints (dispatcher) -> claim (worker) -> renew ... -> release

A Celery message only says where to look, so losing or repeating one does no harm. `claim` clears `due_at`;
a change that arrives during the pass sets it again and so earns another pass. A holder that dies leaves an
expired lease, which counts as due. All times are PostgreSQL's.

A patrol is a short look into a tenant between passes. It takes the same lease, and gives way to them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Interval,
    SQLColumnExpression,
    and_,
    case,
    func,
    or_,
    select,
    true,
    type_coerce,
    update,
)
from sqlalchemy.orm import Session

from planeyard_core.store.database import notify
from planeyard_core.store.tables import TenantRow, WorkKind, WorkRow

WORK_CHANNEL = "planeyard_work"

LEASE_TIME = timedelta(seconds=15)
# A hint that no worker has taken by then is presumed lost.
HINT_TIME = timedelta(seconds=5)
# After this many failed passes in a row a tenant is sick, and the sick get half the slots at most.
_SICK_AFTER = 2

_NOW = func.now()
_DUE = or_(and_(WorkRow.due_at <= _NOW, WorkRow.lease_until.is_(None)), WorkRow.lease_until < _NOW)
_DUE_SINCE = func.least(WorkRow.due_at, WorkRow.lease_until)
_PATROL_DUE = and_(WorkRow.patrol_at <= _NOW, WorkRow.lease_until.is_(None))
_SICK = WorkRow.attempts >= _SICK_AFTER
_IN_FLIGHT = or_(WorkRow.hinted_until > _NOW, WorkRow.lease_until >= _NOW)
_IS_PASS = WorkRow.kind.in_((WorkKind.TENANT, WorkKind.DATASTORE))


class LeaseLostError(Exception):
    """Another worker has taken the tenant over. The pass must stop without writing."""


@dataclass(frozen=True)
class Claim:
    subject_id: UUID
    epoch: int
    attempts: int
    kind: WorkKind
    is_patrol: bool = False


@dataclass(frozen=True)
class Backlog:
    size: int
    age: timedelta


def mark_due(session: Session, subject_ids: Collection[UUID]) -> set[UUID]:
    """Returns those of the ids that have a row."""
    return _mark(session, WorkRow.subject_id.in_(subject_ids))


def mark_tenants_due(session: Session, *which: ColumnElement[bool]) -> None:
    _mark(session, WorkRow.subject_id.in_(select(TenantRow.id).where(*which)))


def mark_all_due(session: Session) -> None:
    mark_tenants_due(session, TenantRow.deleted_at.is_(None))


def _mark(session: Session, which: ColumnElement[bool]) -> set[UUID]:
    # Locking in one order keeps two bulk marks from deadlocking.
    locked = select(WorkRow.subject_id).where(which).order_by(WorkRow.subject_id).with_for_update()
    marked = session.scalars(
        update(WorkRow)
        .where(WorkRow.subject_id.in_(locked))
        .values(due_at=func.least(WorkRow.due_at, _NOW))
        .returning(WorkRow.subject_id)
    )
    notify(session, WORK_CHANNEL)
    return set(marked)


def take_hints(session: Session, slots: int) -> list[UUID]:
    """The tenants to send to the workers now, so that at most `slots` passes are queued or running."""
    counts, due = select(func.count(), func.count().filter(_SICK)), _DUE & _IS_PASS
    busy, busy_sick = session.execute(counts.where(_IN_FLIGHT, _IS_PASS)).one()
    hints = _hint(session, due & ~_SICK, _DUE_SINCE, slots - busy)
    hints += _hint(session, due & _SICK, _DUE_SINCE, min(slots - busy - len(hints), slots // 2 - busy_sick))
    return hints + _hint(session, _PATROL_DUE, WorkRow.patrol_at, slots * 3 // 4 - busy - len(hints))


def take_job_hints(session: Session, slots: Mapping[WorkKind, int]) -> list[tuple[UUID, WorkKind]]:
    """Backups, transfers and deliveries can be long, so each kind has slots of its own."""
    load = select(WorkRow.kind, func.count().filter(_IN_FLIGHT)).where(~_IS_PASS, _IN_FLIGHT | _DUE)
    return [
        (subject_id, kind)
        for kind, busy in session.execute(load.group_by(WorkRow.kind)).all()
        for subject_id in _hint(session, _DUE & (WorkRow.kind == kind), _DUE_SINCE, slots[kind] - busy)
    ]


def _hint(session: Session, which: ColumnElement[bool], since: SQLColumnExpression[Any], limit: int) -> list[UUID]:
    if limit <= 0:
        return []
    chosen = (
        select(WorkRow.subject_id)
        .where(which, func.coalesce(WorkRow.hinted_until <= _NOW, true()))
        .order_by(since)
        .limit(limit)
        .with_for_update(skip_locked=True)
        .cte("chosen")
    )
    hinted = update(WorkRow).where(WorkRow.subject_id == chosen.c.subject_id).values(hinted_until=_NOW + HINT_TIME)
    return list(session.scalars(hinted.returning(WorkRow.subject_id)))


def backlogs(session: Session) -> dict[WorkKind, Backlog]:
    """What is due, and that no worker has taken yet."""
    waiting = select(WorkRow.kind, func.count(), type_coerce(_NOW - func.min(_DUE_SINCE), Interval)).where(_DUE)
    found = {kind: Backlog(size, age) for kind, size, age in session.execute(waiting.group_by(WorkRow.kind))}
    return dict.fromkeys(WorkKind, Backlog(0, timedelta(0))) | found


def time_to_next(session: Session) -> timedelta | None:
    upcoming: timedelta | None = session.scalar(
        select(type_coerce(func.min(WorkRow.due_at) - _NOW, Interval)).where(WorkRow.due_at > _NOW)
    )
    return upcoming


def claim(session: Session, subject_id: UUID) -> Claim | None:
    """None if no pass is due, or someone else is making one. A lease that ran out counts as a failure."""
    for is_patrol, due in ((False, _DUE), (True, _PATROL_DUE)):
        claimed = session.execute(
            update(WorkRow)
            .where(WorkRow.subject_id == subject_id, due)
            .values(
                due_at=WorkRow.due_at if is_patrol else None,
                patrol_at=None,
                hinted_until=None,
                lease_until=_NOW + LEASE_TIME,
                lease_epoch=WorkRow.lease_epoch + 1,
                attempts=WorkRow.attempts + case((WorkRow.lease_until.is_(None), 0), else_=1),
            )
            .returning(WorkRow.lease_epoch, WorkRow.attempts, WorkRow.kind)
        ).one_or_none()
        if claimed:
            return Claim(subject_id, *claimed, is_patrol=is_patrol)
    return None


def set_patrol(session: Session, tenant_id: UUID, delay: timedelta) -> None:
    session.execute(update(WorkRow).filter_by(subject_id=tenant_id).values(patrol_at=_NOW + delay))


def renew(session: Session, held: Claim) -> None:
    """Also the fence: until this transaction ends, nobody can take the lease."""
    _update_held(session, held, lease_until=_NOW + LEASE_TIME)


def release(session: Session, held: Claim, *, again_in: timedelta | None, failed: bool) -> None:
    _update_held(
        session,
        held,
        lease_until=None,
        due_at=WorkRow.due_at if again_in is None else func.least(WorkRow.due_at, _NOW + again_in),
        attempts=held.attempts + 1 if failed else 0,
    )
    notify(session, WORK_CHANNEL)


def _update_held(session: Session, held: Claim, **values: object) -> None:
    ours = update(WorkRow).where(WorkRow.subject_id == held.subject_id, WorkRow.lease_epoch == held.epoch)
    if session.scalar(ours.values(**values).returning(WorkRow.subject_id)) is None:
        raise LeaseLostError
