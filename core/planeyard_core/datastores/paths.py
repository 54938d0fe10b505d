"""Keeps a row for each datastore on each cluster that reaches it.

A path has passes of its own, so a cluster that does not answer holds up neither a datastore nor the other clusters.
"""

from uuid import UUID, uuid4

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from planeyard_core.clusters.repository import living_clusters
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.repository import mark_control_planes_due
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.overriding import uses_store
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.datastores.tables import DataStoreRow, PathRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.tables import WorkKind

CHECKING_PATH = ConditionState(False, "CheckingPath", "A pod is trying to reach it under a tenant's NetworkPolicy.")
_OPEN = ConditionState(True, "Reachable", "The rules that lead to it are known, and no check speaks against them.")
_FAULT = select(PathRow.fault_reason).filter_by(cluster_id=bindparam("cluster"), datastore_id=bindparam("store"))


def lock_path(session: Session, path_id: UUID) -> None:
    session.execute(select(PathRow.id).filter_by(id=path_id).with_for_update(key_share=True))


def find_path(session: Session, path_id: UUID) -> PathRow | None:
    return session.get(PathRow, path_id)


def sync_paths(session: Session, store: DataStoreRow) -> list[tuple[ClusterRow, PathRow]]:
    """Adds and removes the store's paths, and returns them. The caller holds the store's lock."""
    present = {path.cluster_id: path for path in session.scalars(select(PathRow).filter_by(datastore_id=store.id))}
    is_usable, paths = store.spec and not store.deleted_at, []
    for cluster in living_clusters(session) if is_usable else ():
        if cluster.reaches(store.name):
            if (path := present.pop(cluster.id, None)) is None:
                session.add(
                    path := PathRow(id=uuid4(), cluster_id=cluster.id, datastore_id=store.id, tried_generation=0)
                )
                work.add_due(session, path.id, WorkKind.PATH, cluster_id=cluster.id)
            paths.append((cluster, path))
    # Each of the others has one more pass, which removes its pod and then its row.
    outdated = [path.id for _, path in paths if path.tried_generation != store.generation]
    if awaited := [*outdated, *(path.id for path in present.values())]:
        work.mark_idle_due(session, awaited)
    return paths


def remove_path(session: Session, path_id: UUID) -> None:
    session.execute(delete(PathRow).filter_by(id=path_id))
    work.forget(session, [path_id])


def path_state(path: PathRow | None, store: DataStoreRow) -> ConditionState:
    if path is None or path.tried_generation != store.generation:
        return CHECKING_PATH
    return ConditionState(False, path.fault_reason, path.fault_message or "") if path.fault_reason else _OPEN


def path_states(session: Session, cluster: ClusterRow) -> dict[str, ConditionState]:
    """Returns the state of the path to each datastore that the cluster lists, by the datastore's name."""
    paths = {path.datastore_id: path for path in session.scalars(select(PathRow).filter_by(cluster_id=cluster.id))}
    stores = sorted(available_datastores(session).items())
    return {name: path_state(paths.get(store.id), store) for name, store in stores if cluster.reaches(name)}


def why_unreachable(session: Session, cluster: ClusterRow, store: DataStoreRow) -> str | None:
    """Says why a control plane on the cluster could not use the store. A path that is being checked is waited for."""
    if not cluster.reaches(store.name):
        return f"is not among the dataStores of the cluster '{cluster.name}'"
    fault = session.connection().scalar(_FAULT, {"cluster": cluster.id, "store": store.id}) if store.ready else None
    if fault not in (None, CHECKING_PATH.reason):
        return f"cannot be reached from the cluster '{cluster.name}' ({fault})"
    return None


def egress_to_overrides(session: Session, plane: ControlPlaneRow) -> list[Document] | None:
    """Returns the rules that lead to the datastores of its overrides, or None if some are not known yet."""
    store_ids = {UUID(one["id"]) for one in plane.overrides}
    paths = select(PathRow.egress).filter_by(cluster_id=plane.cluster_id).where(PathRow.datastore_id.in_(store_ids))
    known = [rules for rules in session.scalars(paths.order_by(PathRow.datastore_id)) if rules is not None]
    return [rule for rules in known for rule in rules] if len(known) == len(store_ids) else None


def clusters_using(session: Session, store_id: UUID) -> set[UUID]:
    living = select(ControlPlaneRow.cluster_id).filter_by(deleted_at=None).where(uses_store(store_id))
    return set(session.scalars(living.where(ControlPlaneRow.admitted_at.is_not(None)).distinct()))


def adopt_tried_rules(session: Session, store_id: UUID, generation: int) -> None:
    """Gives control planes the rules for the settings that they are about to get.

    A later generation counts too, since an edit that leaves the connection alone takes the paths along.
    """
    tried = update(PathRow).filter_by(datastore_id=store_id).where(PathRow.tried_generation >= generation)
    session.execute(tried.where(PathRow.tried_egress.is_not(None)).values(egress=PathRow.tried_egress))


def doubt_unchecked_paths(session: Session, cluster_id: UUID) -> None:
    """Drops the verdicts that say only that the cluster's former login could not make the check."""
    unchecked = PathRow.fault_reason.in_(("ClusterUnreachable", "PathNotChecked"))
    session.execute(update(PathRow).filter_by(cluster_id=cluster_id).where(unchecked).values(tried_generation=0))


def wake_users_of(session: Session, path: PathRow) -> None:
    plane = ControlPlaneRow
    uses_it = (plane.cluster_id == path.cluster_id) & uses_store(path.datastore_id)
    mark_control_planes_due(session, uses_it, plane.deleted_at.is_(None))
