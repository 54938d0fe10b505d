"""Decides whose turn it is in a rollout, and when that pauses or ends. The caller holds the rollout's lock.

A wave has a size, and no list of tenants. It takes those whose windows are open, so no window holds up the others.
"""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, Select, exists, false, func, select, true
from sqlalchemy.orm import Session, aliased

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.drivers import SINGLE_POD_DRIVERS
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.platform.database import utc_now
from planeyard_core.rollouts.repository import complete, counts_of, pause
from planeyard_core.rollouts.schemas import RolloutState, TenantProgress
from planeyard_core.rollouts.tables import RolloutRow, RolloutTenantRow
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.tenants.filters import WINDOW
from planeyard_core.tenants.tables import TenantRow

_Member = RolloutTenantRow
_LOOK_AGAIN = timedelta(seconds=30)


class Turn(NamedTuple):
    members: list[UUID]
    """The change can begin for these."""
    again_in: timedelta | None
    """Others may be able to after this long."""


def wave_size(waves: Sequence[str], number: int, tenants: int) -> int:
    size = waves[min(number, len(waves)) - 1]
    return math.ceil(tenants * int(size[:-1]) / 100) if size.endswith("%") else int(size)


def has_canary(rollout: RolloutRow) -> bool:
    return rollout.waves[0] != "100%"


def next_turn(session: Session, rollout: RolloutRow, most: int) -> Turn:
    """Pauses or completes the rollout if it is time for that, and otherwise says who is next."""
    if rollout.state != RolloutState.RUNNING or _pause_if_harmful(session, rollout):
        return Turn([], None)
    counts = counts_of(session, rollout.id)
    if not counts.waiting:
        if not counts.running:
            complete(session, rollout)
        return Turn([], None)
    has_had_turn = _Member.state.in_((TenantProgress.RUNNING, TenantProgress.DONE, TenantProgress.FAILED))
    begun = session.scalars(_of(rollout, func.count()).where(has_had_turn, _Member.wave == rollout.wave)).one()
    total = sum(count for _, count in counts)
    if begun >= wave_size(rollout.waves, rollout.wave, total) and not counts.running:
        rollout.wave, begun = rollout.wave + 1, 0
    room = min(most, wave_size(rollout.waves, rollout.wave, total) - begun, rollout.max_parallel - counts.running)
    return _choose(session, rollout, room) if room > 0 else Turn([], None)


def _pause_if_harmful(session: Session, rollout: RolloutRow) -> bool:
    failures = _of(rollout, _Member.wave, TenantRow.name, _Member.message).join(TenantRow)
    is_canary = _Member.wave == 1 if has_canary(rollout) else false()
    counted = failures.where(_Member.state == TenantProgress.FAILED, _Member.counts_if_failed | is_canary)
    failed = session.execute(counted.order_by(_Member.finished_at.desc())).all()
    if has_canary(rollout) and (canary := next((one for one in failed if one.wave == 1), None)):
        pause(session, rollout, f"The canary {canary.name} has failed. {canary.message}")
    elif len(failed) > rollout.max_failures:
        last = f"The last is {failed[0].name}. {failed[0].message}"
        pause(
            session, rollout, f"{len(failed)} tenant(s) have failed, and maxFailures is {rollout.max_failures}. {last}"
        )
    return rollout.state != RolloutState.RUNNING


def _choose(session: Session, rollout: RolloutRow, most: int) -> Turn:
    now, plane = utc_now(), ControlPlaneRow
    waiting = _of(rollout, _Member.id).join(TenantRow).join(TenantRow.control_plane).join(TenantRow.plan)
    waiting = waiting.where(_Member.state == TenantProgress.WAITING)
    # One that has had its turn, and is tried again or has been rehearsed, goes first.
    order: list[ColumnElement[Any]] = [_Member.wave.is_(None)]
    if rollout.wave == 1 and has_canary(rollout):
        # Only a tenant that serves can show that a change is harmless, and one with a single pod may pause for it.
        serving = waiting.where((plane.phase == Phase.READY) | _Member.counts_if_failed)
        waiting = serving if session.scalar(serving.limit(1)) else waiting
        order.append(plane.datastore.has(DataStoreRow.spec["driver"].as_string().in_(SINGLE_POD_DRIVERS)))
    wake = [now + _LOOK_AGAIN]
    if not rollout.urgent:
        windows = list(filter(None, session.scalars(waiting.with_only_columns(WINDOW).distinct())))
        opening = [MaintenanceWindow.parse(window).opens_at(now) for window in windows]
        wake += [moment for moment in opening if moment > now]
        closed = [window for window, moment in zip(windows, opening, strict=True) if moment > now]
        waiting = waiting.where(WINDOW.is_(None) | WINDOW.not_in(closed)) if closed else waiting
    other = aliased(_Member)
    is_watched = exists().where(other.tenant_id == _Member.tenant_id, other.state == TenantProgress.RUNNING)
    # Another rollout learns nothing from a tenant whose cluster is down, so that is not waited for.
    is_free = ~is_watched | plane.cluster.has(ClusterRow.fault_reason.is_not(None))
    free = waiting.where(func.coalesce(_Member.retry_at <= now, true()), is_free)
    chosen = list(session.scalars(free.order_by(*order, _Member.position).limit(most)))
    if len(chosen) < most and session.scalar(waiting.where(_Member.id.not_in(chosen)).limit(1)):
        wake.append(now + timedelta(seconds=2))
    return Turn(chosen, min(wake) - now)


def _of(rollout: RolloutRow, *columns: Any) -> Select[Any]:
    return select(*columns).select_from(_Member).where(_Member.rollout_id == rollout.id)
