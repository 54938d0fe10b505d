"""Chooses the work that goes to the workers next, so that no cluster, project or failing tenant crowds out the rest.

A hint is the Celery message that tells a worker to look at a row of work. The statements are built once, since a
busy dispatcher runs them many times a second.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Interval,
    Select,
    SQLColumnExpression,
    Uuid,
    bindparam,
    case,
    func,
    literal_column,
    or_,
    select,
    true,
    tuple_,
    type_coerce,
    update,
)
from sqlalchemy.orm import Session
from sqlalchemy.sql.dml import ReturningUpdate

from planeyard_core.platform.tables import WorkKind, WorkRow
from planeyard_core.platform.work import DUE, DUE_SINCE, FAILING_AFTER, MAY_BE_LOST, NOW, PATROL_DUE

# A hint that no worker has taken by then is presumed lost.
HINT_TIME = timedelta(seconds=5)
# Within a project, what a caller has asked for goes ahead of other passes that have been due for less than this.
_HEAD_START = timedelta(minutes=2)

_Hinting = ReturningUpdate[UUID, Any]
_IS_FAILING = WorkRow.attempts >= FAILING_AFTER
_IN_FLIGHT = or_(WorkRow.hinted_until > NOW, WorkRow.lease_until >= NOW)
_PASS_KINDS = (
    WorkKind.CONTROL_PLANE,
    WorkKind.DATASTORE,
    WorkKind.CLUSTER,
    WorkKind.PATH,
    WorkKind.POOL,
    WorkKind.ROLLOUT,
    WorkKind.GENERATORS,
)
_IS_PASS = or_(*(WorkRow.kind == kind for kind in _PASS_KINDS))
_IS_UNHINTED = func.coalesce(WorkRow.hinted_until <= NOW, true())
_OF_CLUSTER = WorkRow.cluster_id.is_not_distinct_from(bindparam("cluster", type_=Uuid))
_IS_WARM = (WorkRow.kind == WorkKind.CONTROL_PLANE) & WorkRow.project_id.is_(None)


def _hinting(rows: Select[UUID], *order: SQLColumnExpression[Any], is_patrol: bool = False) -> _Hinting:
    chosen = (
        rows.where(_IS_UNHINTED)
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
    return hinted.returning(WorkRow.subject_id, MAY_BE_LOST).execution_options(synchronize_session=False)


def _where(*which: ColumnElement[bool]) -> Select[UUID]:
    return select(WorkRow.subject_id).where(*which)


_RANK = func.row_number().over(
    partition_by=(WorkRow.project_id, WorkRow.kind),
    order_by=(case((_IN_FLIGHT, 0), else_=1), case((WorkRow.is_asked, DUE_SINCE - _HEAD_START), else_=DUE_SINCE)),
)


def _in_turns(which: ColumnElement[bool]) -> _Hinting:
    ranked = (
        _where(_IS_PASS, _OF_CLUSTER, which, (_IN_FLIGHT & ~WorkRow.is_patrol) | DUE)
        .add_columns(_RANK.label("rank"))
        .subquery()
    )
    within_share = _where(DUE, WorkRow.subject_id == ranked.c.subject_id, ranked.c.rank <= bindparam("share"))
    return _hinting(within_share, _IS_WARM, ranked.c.rank, DUE_SINCE)


_HEALTHY, _FAILING = _in_turns(~_IS_FAILING), _in_turns(_IS_FAILING)
_PATROLS = _hinting(_where(PATROL_DUE, _OF_CLUSTER), WorkRow.patrol_at, is_patrol=True)
_JOBS = _hinting(_where(DUE, WorkRow.kind == bindparam("of_kind")), DUE_SINCE)
_UPCOMING = select(type_coerce(func.min(WorkRow.due_at) - NOW, Interval)).where(WorkRow.due_at > NOW)
_CLUSTERS = select(func.count()).where(WorkRow.kind == literal_column(f"'{WorkKind.CLUSTER}'"))
# The rollup adds a row of totals, so that there is a row for the upcoming work even if none is due.
_COUNTS = (
    select(
        WorkRow.kind,
        WorkRow.cluster_id,
        _UPCOMING.correlate(None).scalar_subquery(),
        _CLUSTERS.correlate(None).scalar_subquery(),
        func.count().filter(_IN_FLIGHT),
        func.count().filter(_IN_FLIGHT, _IS_FAILING),
        func.count().filter(DUE, _IS_UNHINTED),
        func.count().filter(DUE, _IS_UNHINTED, _IS_FAILING),
        func.count().filter(PATROL_DUE, _IS_UNHINTED),
    )
    .where(_IN_FLIGHT | DUE | PATROL_DUE)
    .group_by(func.rollup(tuple_(WorkRow.kind, WorkRow.cluster_id)))
)


class _Counts(NamedTuple):
    """Counts some of the work, so that no statement is run for what is not due."""

    busy: int = 0
    busy_failing: int = 0
    due: int = 0
    due_failing: int = 0
    due_patrols: int = 0

    def plus(self, other: "_Counts") -> "_Counts":
        return _Counts(*map(sum, zip(self, other, strict=True)))


class Hints(NamedTuple):
    passes: list[UUID]
    """These are passes and patrols."""
    jobs: list[tuple[UUID, WorkKind]]
    has_backlog: bool
    """More passes are due than have got a slot."""
    time_to_next: timedelta | None
    """Further work falls due after this long."""


def take_hints(session: Session, slots: int, job_slots: Mapping[WorkKind, int]) -> Hints:
    """Chooses the work to send, so that at most `slots` passes and patrols are queued or running.

    Projects are served round-robin, and each gets at most a quarter of the slots, and as many again for its failing
    subjects. Passes share a processor, so a project with more would slow the pass of a newcomer even while slots are
    free. Warm control planes count as one more project, which is served last. Backups, workflows and deliveries can be
    long, so each kind has `job_slots`.
    """
    rows = session.connection().execute(_COUNTS).all()
    by_cluster: dict[UUID | None, _Counts] = defaultdict(_Counts)
    counts: dict[WorkKind, _Counts] = {}
    for kind, cluster_id, _, _, *numbers in rows:
        if kind in _PASS_KINDS:
            by_cluster[cluster_id] = by_cluster[cluster_id].plus(_Counts(*numbers))
        else:
            counts[kind] = _Counts(*numbers)
    passes, has_backlog = _take_passes(session, slots, by_cluster, has_many_clusters=rows[0][3] > 1)
    jobs = [
        (subject_id, kind)
        for kind in job_slots.keys() & counts.keys()
        for subject_id in _take(
            session, _JOBS, min(counts[kind].due, job_slots[kind] - counts[kind].busy), of_kind=kind
        )
    ]
    return Hints(passes, jobs, has_backlog, time_to_next=rows[0][2])


def _take_passes(
    session: Session, slots: int, by_cluster: Mapping[UUID | None, _Counts], *, has_many_clusters: bool
) -> tuple[list[UUID], bool]:
    """Returns the passes and patrols to send, and whether there is a backlog.

    One of several clusters gets a further slot only while it has fewer than are free. So however many of them are slow
    or frozen, they leave as many slots to the rest as each of them holds.
    """
    total, taken = reduce(_Counts.plus, by_cluster.values(), _Counts()), list[UUID]()
    busy = {cluster_id: found.busy for cluster_id, found in by_cluster.items()}

    def take(hinting: _Hinting, cluster_id: UUID | None, most: int, **more: object) -> int:
        free = slots - sum(busy.values())
        room = (free - busy[cluster_id] + 1) // 2 if has_many_clusters and cluster_id else free
        found = _take(session, hinting, min(most, room), cluster=cluster_id, **more)
        taken.extend(found)
        busy[cluster_id] += len(found)
        return len(found)

    share = max(2, slots // 4)
    in_turn = sorted(by_cluster.items(), key=lambda entry: (entry[0] is not None, entry[1].busy))
    for cluster_id, found in in_turn:
        take(_HEALTHY, cluster_id, found.due - found.due_failing, share=share)
    for_failing = slots // 2 - total.busy_failing
    for cluster_id, found in in_turn:
        # Those that fail because their cluster is down leave room for the retries on the others.
        own = (for_failing - found.busy_failing + 1) // 2 if has_many_clusters and cluster_id else for_failing
        for_failing -= take(_FAILING, cluster_id, min(found.due_failing, own), share=share)
    # One of several clusters that takes nothing may be frozen, which must not slow the sweeps for the others.
    sent = {cluster_id: busy[cluster_id] - found.busy for cluster_id, found in in_turn}
    has_backlog = any(sent[one] < found.due and (sent[one] or not has_many_clusters) for one, found in in_turn)
    for cluster_id, found in in_turn:
        take(_PATROLS, cluster_id, min(found.due_patrols, slots * 3 // 4 - sum(busy.values())))
    return taken, has_backlog


def _take(session: Session, hinting: _Hinting, most: int, **more: object) -> list[UUID]:
    return list(session.connection().scalars(hinting, {"most": most, **more})) if most > 0 else []
