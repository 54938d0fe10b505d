"""Makes a rollout's rows, changes its state, and shows it to a caller."""

from collections.abc import Sequence
from uuid import UUID, uuid4

from sqlalchemy import ARRAY, Select, Uuid, any_, func, insert, literal, select, update
from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import NotFoundError, WrongStateError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.models.requests import WriteOptions, etag_of
from planeyard_core.platform import work
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.rollouts.schemas import (
    Rollout,
    RolloutCounts,
    RolloutCreate,
    RolloutState,
    RolloutTenant,
    Selector,
    TenantProgress,
)
from planeyard_core.rollouts.tables import RolloutCountRow, RolloutRow, RolloutTenantRow
from planeyard_core.rollouts.windows import MaintenanceWindow
from planeyard_core.tenants.filters import WINDOW, fleet_filters, on_cluster_with
from planeyard_core.tenants.tables import TenantRow

_Member, _Count = RolloutTenantRow, RolloutCountRow
CANCELLED_BY_CALLER = "An admin has cancelled it."
IS_OPEN = RolloutRow.state.in_([state for state in RolloutState if state.is_open])


def lock_rollout(session: Session, rollout_id: UUID) -> None:
    session.execute(select(RolloutRow.id).filter_by(id=rollout_id).with_for_update(key_share=True))


def get_rollout(session: Session, rollout_id: UUID) -> RolloutRow:
    return session.get_one(RolloutRow, rollout_id)


def get_member(session: Session, member_id: UUID) -> RolloutTenantRow:
    return session.get_one(RolloutTenantRow, member_id)


def find_rollout(session: Session, rollout_id: UUID, change: WriteOptions | None = None) -> RolloutRow:
    """With `change`, the row is locked, must have the expected etag, and must not have ended."""
    if change:
        lock_rollout(session, rollout_id)
    if (row := session.get(RolloutRow, rollout_id)) is None:
        raise NotFoundError("RolloutNotFound", f"There is no rollout with id {rollout_id}.")
    if change:
        change.require_etag(_etag(row), "rollout")
        if not row.state.is_open:
            raise WrongStateError("RolloutEnded", f"The rollout is {row.state}.")
    return row


def selected_tenants(session: Session, selector: Selector) -> Select[UUID]:
    filters = [TenantRow.deleted_at.is_(None), ControlPlaneRow.phase != Phase.DELETING]
    filters += fleet_filters(session, selector)
    if selector.labels:
        filters.append(TenantRow.labels.contains(selector.labels))
    if selector.cluster_labels:
        filters.append(on_cluster_with(ClusterRow.settings.contains({"labels": selector.cluster_labels})))
    if selector.tenant_ids:
        filters.append(TenantRow.id.in_(selector.tenant_ids))
    return select(TenantRow.id).join(TenantRow.control_plane).where(*filters).order_by(TenantRow.position)


def add_rollout(
    session: Session, request: RolloutCreate, tenant_ids: Sequence[UUID], *, automatic: bool = False
) -> RolloutRow:
    row = RolloutRow(
        id=uuid4(),
        revision=1,
        created_at=utc_now(),
        selector=request.selector.document(),
        change=request.change.document(),
        waves=list(map(str, request.waves)),
        automatic=automatic,
        state=RolloutState.RUNNING,
        wave=1,
        **request.model_dump(
            include={"max_failures", "max_parallel", "soak_seconds", "urgent", "rehearse"}, by_alias=False
        ),
    )
    session.add(row)
    record(session, EventType.ROLLOUT_CREATED, row.id, {"tenants": len(tenant_ids), "automatic": automatic})
    work.add_due(session, row.id, WorkKind.ROLLOUT)
    add_tenants(session, row, tenant_ids)
    if request.change.moves_tenants:
        source = ControlPlaneRow.cluster_id if request.change.relocates else ControlPlaneRow.datastore_id
        members = update(_Member).where(_Member.rollout_id == row.id, _Member.tenant_id == ControlPlaneRow.id)
        session.execute(members.values(source_id=source), execution_options={"synchronize_session": False})
    return row


def add_tenants(session: Session, row: RolloutRow, tenant_ids: Sequence[UUID]) -> None:
    if tenant_ids:
        waiting = {"rollout_id": row.id, "state": TenantProgress.WAITING}
        session.execute(insert(_Member), [waiting | {"id": uuid4(), "tenant_id": one} for one in tenant_ids])


def counts_of(session: Session, rollout_id: UUID) -> RolloutCounts:
    found = select(_Count.state, _Count.total()).filter_by(rollout_id=rollout_id).group_by(_Count.state)
    return RolloutCounts.of(dict(session.execute(found).all()))


def pause(session: Session, row: RolloutRow, message: str) -> None:
    if row.state == RolloutState.RUNNING:
        _enter(session, row, RolloutState.PAUSED, EventType.ROLLOUT_PAUSED, message)


def resume(session: Session, row: RolloutRow, *, skip_failed: bool) -> None:
    if row.state != RolloutState.PAUSED:
        return
    failed = update(_Member).filter_by(rollout_id=row.id, state=TenantProgress.FAILED)
    if skip_failed:
        # They leave their wave, so that another tenant becomes the canary in place of one that has failed.
        session.execute(failed.values(counts_if_failed=False, wave=func.nullif(_Member.wave, 1)))
    else:
        session.execute(failed.values(state=TenantProgress.WAITING, reason=None, message=None, finished_at=None))
    _enter(session, row, RolloutState.RUNNING, EventType.ROLLOUT_RESUMED, None)


def cancel(session: Session, row: RolloutRow, message: str) -> None:
    """A tenant whose change has begun is still watched to its end."""
    waiting = update(_Member).filter_by(rollout_id=row.id, state=TenantProgress.WAITING)
    ending = {"reason": "Cancelled", "message": "The rollout was cancelled before its turn.", "finished_at": utc_now()}
    session.execute(waiting.values(state=TenantProgress.SKIPPED, **ending))
    row.finished_at = utc_now()
    _enter(session, row, RolloutState.CANCELLED, EventType.ROLLOUT_CANCELLED, message)


def complete(session: Session, row: RolloutRow) -> None:
    row.finished_at = utc_now()
    _enter(session, row, RolloutState.COMPLETED, EventType.ROLLOUT_COMPLETED, None)


def _enter(session: Session, row: RolloutRow, state: RolloutState, kind: EventType, message: str | None) -> None:
    row.state, row.message, row.revision = state, message, row.revision + 1
    record(session, kind, row.id, {"message": message, "counts": counts_of(session, row.id).model_dump()})
    announce_change(session, row.id)
    work.mark_due(session, [row.id])


def finish(member: RolloutTenantRow, state: TenantProgress, reason: str, message: str) -> None:
    member.state, member.reason, member.message, member.finished_at = state, reason, message, utc_now()


def _etag(row: RolloutRow) -> str:
    return etag_of(row.id, row.revision)


def rollout_view(session: Session, row: RolloutRow) -> Rollout:
    counts = counts_of(session, row.id)
    figures = ", ".join(f"{count} {state}" for state, count in counts if count) or "no tenant"
    usual = f"Wave {row.wave}: {figures}." if row.state.is_open else f"It has ended: {figures}."
    own = {"etag": _etag(row), "message": row.message or usual, "counts": counts}
    same = {name: getattr(row, name) for name in Rollout.model_fields.keys() - {*own, "impact", "tenants"}}
    return Rollout(**same, **own)


def tenant_views(session: Session, row: RolloutRow, members: Sequence[RolloutTenantRow]) -> list[RolloutTenant]:
    facts = select(TenantRow.id, TenantRow.name, ProjectRow.name, WINDOW).join(TenantRow.project).join(TenantRow.plan)
    is_listed = TenantRow.id == any_(literal([member.tenant_id for member in members], ARRAY(Uuid)))
    found = {one[0]: one for one in session.execute(facts.where(is_listed))}
    views = []
    for member in members:
        _, name, project, window = found[member.tenant_id]
        reason, message = member.reason or "", member.message or ""
        if member.state == TenantProgress.WAITING:
            reason, message = _why_waiting(row, member, window)
        same = {
            field: getattr(member, field) for field in ("tenant_id", "state", "wave", "operation_id", "finished_at")
        }
        views.append(RolloutTenant(name=name, project=project, reason=reason, message=message, **same))
    return views


def _why_waiting(row: RolloutRow, member: RolloutTenantRow, window: Document | None) -> tuple[str, str]:
    now = utc_now()
    if row.state == RolloutState.PAUSED:
        return "RolloutPaused", "The rollout is paused."
    if window and not row.urgent and (opens := MaintenanceWindow.parse(window).opens_at(now)) > now:
        return "OutsideWindow", f"Its maintenance window opens at {opens:%Y-%m-%d %H:%M} UTC."
    return member.reason or "Queued", member.message or "It waits for its wave."
