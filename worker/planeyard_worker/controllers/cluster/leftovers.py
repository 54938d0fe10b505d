"""Removes the namespaces that relocations have left on a cluster, however long after them it answers again."""

from datetime import timedelta

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.repository import lock_control_plane
from planeyard_core.platform.database import Database
from planeyard_core.workflows.relocations import leftovers_on, note_cleared
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, Result

_WHILE_REMOVING = timedelta(seconds=2)


def remove_leftovers(lease: Lease, row: ClusterRow, cluster: KubeClient, database: Database) -> Result:
    with lease.transaction() as session:
        if not leftovers_on(session, row.id):
            return DONE
    # The rows are read after the namespaces. One that a relocation back makes meanwhile has another uid, and so stays.
    present = {metadata["name"]: metadata for metadata in cluster.all_metadata(kinds.NAMESPACE)}
    with lease.transaction() as session:
        leftovers = leftovers_on(session, row.id)
    result = DONE
    for plane_id, namespace, is_cleared in leftovers:
        metadata = present.get(namespace)
        if metadata and tenant_of({"metadata": metadata}) == str(plane_id):
            Applier(cluster).delete({"kind": kinds.NAMESPACE.name, "metadata": metadata})
            result = Result(again_in=_WHILE_REMOVING)
        elif not is_cleared:
            lease.renew()
            # The cluster's lock is not held, since a control plane's comes before it.
            with database.transaction() as session:
                lock_control_plane(session, plane_id)
                note_cleared(session, row.id, plane_id)
    return result
