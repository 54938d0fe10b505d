from datetime import datetime, timedelta

from sqlalchemy.orm import Session

from planeyard_core.backups.repository import has_pending_backup, start_backup
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.errors import WrongStateError
from planeyard_core.models.conditions import BACKED_UP, ConditionState
from planeyard_core.tenants.repository import schedule_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.reconciler.state import Pass

_WHILE_BUSY = timedelta(seconds=30)


def keep_schedule(session: Session, tenant: TenantRow, current: Pass) -> datetime | None:
    """Starts a backup if one is due. Returns when the next one is."""
    schedule, now = schedule_of(tenant), current.now
    if not (schedule and schedule.interval_seconds) or tenant.control_plane.phase == Phase.DELETING:
        current.found.verdicts[BACKED_UP] = None
        return None
    if (
        not (tenant.control_plane.first_ready_at or current.found.ready.holds)
        or tenant.control_plane.inheritance == Inheritance.AWAITED
    ):
        return None
    interval = timedelta(seconds=schedule.interval_seconds)
    if tenant.scheduled_backup_at and now < tenant.scheduled_backup_at + interval:
        return tenant.scheduled_backup_at + interval
    if (
        not tenant.control_plane.first_ready_at
        or tenant.control_plane.transfer_id
        or has_pending_backup(session, tenant.id)
    ):
        return now + _WHILE_BUSY
    try:
        start_backup(session, tenant, scheduled=True)
    except WrongStateError as error:
        current.found.verdicts[BACKED_UP] = ConditionState(False, "BackupFailed", error.message)
        return None
    tenant.scheduled_backup_at = now
    return now + interval
