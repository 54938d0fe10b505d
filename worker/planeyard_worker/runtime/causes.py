"""The causes of failure that more than one controller reports."""

from planeyard_core.models.conditions import ConditionState
from planeyard_worker.kube.errors import KubeError

INTERNAL_ERROR = ConditionState(False, "InternalError", "The worker failed. Its log has the cause.")


def cluster_unreachable(error: KubeError) -> ConditionState:
    return ConditionState(False, "ClusterUnreachable", f"The management cluster cannot be used: {error}.")
