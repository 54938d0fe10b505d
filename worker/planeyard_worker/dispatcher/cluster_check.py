"""Records the management cluster's health, for the API to show."""

from sqlalchemy import update

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.models.base import Document
from planeyard_core.platform.database import Database, utc_now
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import RefusedError, UnreachableError, WrongClusterError
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.reconciler.survey import count_nodes


def check_cluster(cluster: KubeClient, database: Database) -> None:
    seen: Document = {}
    fault: tuple[str, str] | tuple[None, None] = (None, None)
    try:
        ClusterIdentity(cluster, database).require()
        seen["version"] = cluster.call("GET", "/version")["gitVersion"]
        seen["nodes"], seen["ready_nodes"] = count_nodes(cluster)
        if not seen["ready_nodes"]:
            fault = ("NoReadyNode", "None of its nodes is Ready, so no control plane can start.")
    except UnreachableError as error:
        fault = ("ClusterUnreachable", f"Its API cannot be reached: {error}.")
    except WrongClusterError as error:
        fault = ("WrongCluster", str(error))
    except RefusedError as error:
        fault = ("ClusterRefused", f"Its API refuses the dispatcher: {error}")
    with database.transaction() as session:
        outcome = {"checked_at": utc_now(), "fault_reason": fault[0], "fault_message": fault[1]}
        session.execute(update(ClusterRow).values(seen | outcome))
