"""What stages can wait for."""

from planeyard_core.models.conditions import ConditionState
from planeyard_worker.kube.pods import is_observed, ready_replicas
from planeyard_worker.workflows.table import Observation

PODS_NOT_STOPPED = ConditionState(False, "PodsNotStopped", "A pod did not stop. Look for a dead node.")


def could_restart(seen: Observation) -> bool:
    """Says whether the pods can be stopped safely. They cannot while old pods serve for new ones that may fail."""
    if not (seen.deployment and is_observed(seen.deployment)):
        return False
    status = seen.deployment["status"]
    return not ready_replicas(seen.deployment) or bool(status.get("updatedReplicas") == status.get("replicas"))


def is_down_or_could_restart(seen: Observation) -> bool:
    """A pass does not get as far as the Deployment if the storage is lost or still empty."""
    return seen.deployment is None or could_restart(seen)


def pods_have_stopped(seen: Observation) -> bool:
    return seen.pods_stopped


def runs_again(seen: Observation) -> bool:
    return seen.is_at_rest or ready_replicas(seen.deployment) > 0
