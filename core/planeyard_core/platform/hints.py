"""Chooses the work that goes to the workers next, so that no project and no failing tenant crowds out the rest.

A hint is the Celery message that tells a worker to look at a row of work. The statements are built once, since a
busy dispatcher runs them many times a second.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Interval,
    Select,
    SQLColumnExpression,
    bindparam,
    case,
    func,
    or_,
    select,
    true,
    type_coerce,
    update,
)
from sqlalchemy.orm import Session
from sqlalchemy.sql.dml import ReturningUpdate

from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.work import DUE, DUE_SINCE, FAILING_AFTER, NOW, PATROL_DUE

# A hint that no worker has taken by then is presumed lost.
HINT_TIME = timedelta(seconds=5)
# Within a project, what a caller has asked for goes ahead of other passes that have been due for less than this.
_HEAD_START = timedelta(minutes=2)

_IS_FAILING = WorkRow.attempts >= FAILING_AFTER
_IN_FLIGHT = or_(WorkRow.hinted_until > NOW, WorkRow.lease_until >= NOW)
_IS_PASS = or_(*(WorkRow.kind == kind for kind in (WorkKind.CONTROL_PLANE, WorkKind.DATASTORE, WorkKind.POOL)))
_IS_WARM = (WorkRow.kind == WorkKind.CONTROL_PLANE) & WorkRow.project_id.is_(None)


def _hinting(rows: Select[UUID], *order: SQLColumnExpression[Any], is_patrol: bool = False) -> ReturningUpdate[UUID]:
    chosen = (
        rows.where(func.coalesce(WorkRow.hinted_until <= NOW, true()))
        .order_by(*order)
        .limit(bindparam("most"))
        .with_for_update(of=WorkRow, skip_locked=True)
        .cte("chosen")
    )
    hinted = (
        update(WorkRow)
        .where(WorkRow.subject_id == chosen.c.subject_id)
        .values(hinted_until=NOW + HINT_TIME, is_patrol=is_patrol)
    )
    return hinted.returning(WorkRow.subject_id).execution_options(synchronize_session=False)


def _where(*which: ColumnElement[bool]) -> Select[UUID]:
    return select(WorkRow.subject_id).where(*which)


_RANK = func.row_number().over(
    partition_by=(WorkRow.project_id, WorkRow.kind),
    order_by=(case((_IN_FLIGHT, 0), else_=1), case((WorkRow.is_asked, DUE_SINCE - _HEAD_START), else_=DUE_SINCE)),
)
_RANKED = (
    _where(_IS_PASS, ~_IS_FAILING, (_IN_FLIGHT & ~WorkRow.is_patrol) | DUE).add_columns(_RANK.label("rank")).subquery()
)
_HEALTHY = _hinting(
    _where(DUE, WorkRow.subject_id == _RANKED.c.subject_id, _RANKED.c.rank <= bindparam("share")),
    _IS_WARM,
    _RANKED.c.rank,
    DUE_SINCE,
)
_FAILING = _hinting(_where(_IS_PASS, DUE, _IS_FAILING), DUE_SINCE)
_PATROLS = _hinting(_where(PATROL_DUE), WorkRow.patrol_at, is_patrol=True)
_JOBS = _hinting(_where(DUE, WorkRow.kind == bindparam("of_kind")), DUE_SINCE)
_BUSY = select(func.count(), func.count().filter(_IS_FAILING)).where(_IN_FLIGHT, _IS_PASS)
_BUSY_JOBS = (
    select(WorkRow.kind, func.count().filter(_IN_FLIGHT)).where(~_IS_PASS, _IN_FLIGHT | DUE).group_by(WorkRow.kind)
)
_UPCOMING = select(type_coerce(func.min(WorkRow.due_at) - NOW, Interval)).where(WorkRow.due_at > NOW)


def take_hints(session: Session, slots: int) -> list[UUID]:
    """Chooses the passes and patrols to send, so that at most `slots` are queued or running.

    Projects are served round-robin, and each gets at most a quarter of the slots. Passes share a processor, so a
    project with more would slow the pass of a newcomer even while slots are free. Warm control planes count as one
    more project, which is served last.
    """
    busy, busy_failing = session.execute(_BUSY).one()
    hints = _take(session, _HEALTHY, slots - busy, share=max(2, slots // 4))
    hints += _take(session, _FAILING, min(slots - busy - len(hints), slots // 2 - busy_failing))
    return hints + _take(session, _PATROLS, slots * 3 // 4 - busy - len(hints))


def take_job_hints(session: Session, slots: Mapping[WorkKind, int]) -> list[tuple[UUID, WorkKind]]:
    """Chooses the backups, workflows and deliveries to send. They can be long, so each kind has slots of its own."""
    return [
        (subject_id, kind)
        for kind, busy in session.execute(_BUSY_JOBS).all()
        for subject_id in _take(session, _JOBS, slots[kind] - busy, of_kind=kind)
    ]


def time_to_next(session: Session) -> timedelta | None:
    return session.scalar(_UPCOMING)


def _take(session: Session, hinting: ReturningUpdate[UUID], most: int, **more: object) -> list[UUID]:
    return list(session.connection().scalars(hinting, {"most": most, **more})) if most > 0 else []
