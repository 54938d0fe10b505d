"""Loads the rows that a pass goes by. It is one statement, so they agree with each other even without a lock."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.paths import egress_to_overrides
from planeyard_core.datastores.tables import PathRow
from planeyard_core.models.base import Document
from planeyard_core.operations.tables import OperationRow
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.tables import WorkflowRow

_ID = bindparam("plane", type_=ControlPlaneRow.id.type)
_GENERATION = select(TenantRow.generation).filter_by(id=_ID).scalar_subquery()
_ROWS = (
    select(ControlPlaneRow, KeysRow, WorkflowRow, OperationRow, PathRow.egress)
    .select_from(ControlPlaneRow)
    .outerjoin(KeysRow)
    .outerjoin(WorkflowRow, WorkflowRow.id == ControlPlaneRow.workflow_id)
    .outerjoin(OperationRow, (OperationRow.tenant_id == _ID) & (OperationRow.generation == _GENERATION))
    .outerjoin(
        PathRow,
        (PathRow.cluster_id == ControlPlaneRow.cluster_id) & (PathRow.datastore_id == ControlPlaneRow.datastore_id),
    )
    .where(ControlPlaneRow.id == _ID)
)


class PassRows(NamedTuple):
    plane: ControlPlaneRow
    keys: KeysRow | None
    workflow: WorkflowRow | None
    """This is the one that is running."""
    operation: OperationRow | None
    """This is the tenant's newest."""
    egress: list[Document] | None
    """These rules lead from its cluster to its datastores, if they have been worked out."""


def pass_rows(session: Session, plane_id: UUID) -> PassRows:
    rows = PassRows(*session.execute(_ROWS, {"plane": plane_id}).one())
    if rows.plane.overrides and rows.egress is not None:
        further = egress_to_overrides(session, rows.plane)
        return rows._replace(egress=None if further is None else [*rows.egress, *further])
    return rows
