"""Keeps the KubeconfigGenerators of the first cluster in its row, where each pass over a tenant finds them."""

from uuid import UUID

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.tables import WorkKind, WorkRow

# All generators are one piece of work, which has this id.
_WORK_ID = UUID("6b756265-636f-4e66-8967-67656e657261")


def mark_generators_due(session: Session) -> None:
    session.execute(insert(WorkRow).values(subject_id=_WORK_ID, kind=WorkKind.GENERATORS).on_conflict_do_nothing())
    work.mark_due(session, [_WORK_ID])


def store_generators(session: Session, cluster_id: UUID, generators: list[Document]) -> None:
    session.execute(update(ClusterRow).filter_by(id=cluster_id).values(generators=generators))


def outcomes_of(session: Session, generator: str) -> dict[str, str]:
    """Maps `namespace/name` of each tenant that the generator selects to the cause of its failure, if any."""
    plane = ControlPlaneRow
    selected = select(plane.namespace + "/" + plane.resource_name, plane.generated[generator].as_string())
    found = session.execute(selected.where(plane.generated.has_key(generator), plane.phase != Phase.DELETING))
    return dict(sorted(map(tuple, found)))
