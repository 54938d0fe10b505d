"""Records the management cluster's health, for the API to show."""

from planeyard_core.clusters.repository import note_check
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform.database import Database
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import RefusedError, UnreachableError, WrongClusterError
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.kube.nodes import count_nodes


def check_cluster(cluster: KubeClient, database: Database) -> None:
    seen: Document = {}
    fault = None
    try:
        ClusterIdentity(cluster, database).require()
        seen["version"] = cluster.call("GET", "/version")["gitVersion"]
        seen["nodes"], seen["ready_nodes"] = count_nodes(cluster)
        if not seen["ready_nodes"]:
            fault = ConditionState(False, "NoReadyNode", "None of its nodes is Ready, so no control plane can start.")
    except UnreachableError as error:
        fault = ConditionState(False, "ClusterUnreachable", f"Its API cannot be reached: {error}.")
    except WrongClusterError as error:
        fault = ConditionState(False, "WrongCluster", str(error))
    except RefusedError as error:
        fault = ConditionState(False, "ClusterRefused", f"Its API refuses the dispatcher: {error}")
    with database.transaction() as session:
        note_check(session, fault, seen)
