"""Starts a tenant's scheduled backups."""

from datetime import datetime, timedelta
from typing import NamedTuple

from planeyard_core.backups.repository import has_pending_backup, start_backup
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.errors import WrongStateError
from planeyard_core.models.conditions import BACKED_UP, ConditionState
from planeyard_core.operations.repository import newest_operation
from planeyard_core.platform.database import Session
from planeyard_core.tenants.repository import schedule_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.controllers.control_plane.status.conditions import Conditions

_WHILE_BUSY = timedelta(seconds=30)


class Schedule(NamedTuple):
    next_at: datetime | None
    conditions: Conditions


def start_due_backup(session: Session, tenant: TenantRow, now: datetime, *, is_ready: bool) -> Schedule:
    """Starts a backup if one is due."""
    plane, schedule = tenant.control_plane, schedule_of(tenant)
    if not (schedule and schedule.interval_seconds) or plane.phase == Phase.DELETING:
        return Schedule(None, {BACKED_UP: None})
    if not (plane.first_ready_at or is_ready) or plane.inheritance == Inheritance.AWAITED:
        return Schedule(None, {})
    interval = timedelta(seconds=schedule.interval_seconds)
    if tenant.scheduled_backup_at and now < tenant.scheduled_backup_at + interval:
        return Schedule(tenant.scheduled_backup_at + interval, {})
    # A tenant that was served warm is Ready at once, and its first requests should not have to wait beside a backup.
    is_new = not plane.first_ready_at or (
        now - tenant.created_at < _WHILE_BUSY and newest_operation(session, tenant).warm
    )
    if is_new or plane.workflow_id or has_pending_backup(session, tenant.id):
        return Schedule(now + _WHILE_BUSY, {})
    try:
        start_backup(session, tenant, scheduled=True)
    except WrongStateError as error:
        return Schedule(None, {BACKED_UP: ConditionState(False, "BackupFailed", error.message)})
    tenant.scheduled_backup_at = now
    return Schedule(now + interval, {})
