"""Finds and locks the rows of control planes, and calls for passes over them."""

from uuid import UUID

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.platform import work
from planeyard_core.platform.tables import WorkKind, WorkRow

IS_KEPT = ControlPlaneRow.deleted_at.is_not(None) & ControlPlaneRow.erased_at.is_(None)


def lock_control_plane(session: Session, plane_id: UUID) -> None:
    """The lock covers its tenant too. Take it before the work row, everywhere, so that two writers cannot deadlock."""
    session.execute(select(ControlPlaneRow.id).filter_by(id=plane_id).with_for_update(key_share=True))


def schedule_passes(session: Session, plane: ControlPlaneRow) -> None:
    """Gives a new control plane its place in the work queue. `work.mark_due` then calls for the first pass."""
    project_id = plane.tenant.project.id if plane.tenant else None
    session.add(WorkRow(subject_id=plane.id, kind=WorkKind.TENANT, project_id=project_id))


def mark_control_planes_due(session: Session, *which: ColumnElement[bool]) -> None:
    work.mark_selected_due(session, select(ControlPlaneRow.id).where(*which))


def mark_all_due(session: Session) -> None:
    mark_control_planes_due(session, ControlPlaneRow.deleted_at.is_(None))
