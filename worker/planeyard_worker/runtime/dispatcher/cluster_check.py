"""Records a management cluster's health, which placement goes by and the API shows."""

from uuid import UUID

from planeyard_core.clusters.repository import note_check, wake_cluster
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform import work
from planeyard_core.platform.database import Database
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.errors import RefusedError, UnreachableError, WrongClusterError
from planeyard_worker.kube.nodes import count_nodes


def check_cluster(cluster: ManagementCluster, database: Database, cluster_id: UUID | None, login: bytes | None) -> bool:
    """Returns whether the cluster can be used."""
    seen: Document = {}
    fault = None
    try:
        cluster.identity.require(afresh=True)
        seen["version"] = cluster.client.call("GET", "/version")["gitVersion"]
        seen["nodes"], seen["ready_nodes"] = count_nodes(cluster.client)
        if not seen["ready_nodes"]:
            fault = ConditionState(False, "NoReadyNode", "None of its nodes is Ready, so no control plane can start.")
    except UnreachableError as error:
        fault = ConditionState(False, "ClusterUnreachable", f"Its API cannot be reached: {error}.")
    except WrongClusterError as error:
        fault = ConditionState(False, "WrongCluster", str(error))
    except RefusedError as error:
        fault = ConditionState(False, "ClusterRefused", f"Its API refuses the dispatcher: {error}")
    except (LookupError, TypeError, ValueError):
        fault = ConditionState(False, "ClusterUnreachable", "What answers at its address is no Kubernetes API server.")
    record_check(database, cluster_id, login, fault, seen)
    return fault is None


def record_check(
    database: Database, cluster_id: UUID | None, login: bytes | None, fault: ConditionState | None, seen: Document
) -> None:
    with database.transaction() as session:
        is_news = note_check(session, cluster_id, login, fault, seen)
    if is_news:
        with database.transaction() as session:
            if fault is None:
                wake_cluster(session, cluster_id)
            work.nudge(session, WorkKind.POOL)
