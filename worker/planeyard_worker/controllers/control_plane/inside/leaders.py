"""Frees the leader lease of a controller manager or a scheduler that has ended.

Their leases are long, so that a stall of the datastore restarts neither. The controller manager does not give its own
up when it exits, so its successor would otherwise sit idle for that long after each rollout.
"""

from contextlib import suppress
from datetime import datetime

from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import reserved
from planeyard_worker.controllers.control_plane.objects import owned_objects
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render.tenant_objects.parts import SYSTEM


def free_dead_leaders(current: Pass, client: KubeClient, pods: list[Document]) -> None:
    inside = Applier(client)
    for name in (reserved.CONTROLLER_MANAGER.container, reserved.SCHEDULER.container):
        # A lease that cannot be freed runs out by itself.
        with suppress(RefusedError):
            lease = inside.get(kinds.LEASE.path(SYSTEM, name))
            # The pods are listed again, since one that came after `pods` was read may have taken the lease.
            if (
                lease
                and is_abandoned(lease, pods)
                and is_abandoned(lease, list(owned_objects(current, kinds.POD).values()))
            ):
                inside.patch(lease, {"spec": {"holderIdentity": ""}})


def is_abandoned(lease: Document, pods: list[Document]) -> bool:
    """Says whether the lease's holder has exited.

    A holder's identity is its pod's hostname and a random part. Its container has the name of the lease.
    """
    holder, renewed = at_path(lease, "spec.holderIdentity"), at_path(lease, "spec.renewTime")
    if not (holder and renewed):
        return False
    since = datetime.fromisoformat(renewed).replace(microsecond=0)
    its = [pod for pod in pods if pod["metadata"]["name"][:63].rstrip("-.") == holder.partition("_")[0]]
    return all(pod_state(pod).ended or _has_exited(pod, lease["metadata"]["name"], since) for pod in its)


def _has_exited(pod: Document, container: str, since: datetime) -> bool:
    statuses = [one for one in at_path(pod, "status.containerStatuses") or () if one["name"] == container]
    exits = (at_path(one, f"{state}.terminated.finishedAt") for one in statuses for state in ("state", "lastState"))
    return any(moment and datetime.fromisoformat(moment) >= since for moment in exits)
