"""Runs short-lived pods on a management cluster, placed and pulled as those of the default plan's tenants are.

Nothing waits for a pod. Each pass asks for the same one again, and reads how far it has come.
"""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from planeyard_core.clusters.check_pods import check_pod_settings
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.models.base import Document, clip
from planeyard_core.models.merge import at_path
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render import check_pods
from planeyard_worker.runtime.lease import Lease

# This allows for a new node, and for pulling the image.
_LONGEST = timedelta(minutes=5)


@dataclass(frozen=True)
class CheckPod:
    live: Document

    @property
    def name(self) -> str:
        return str(self.live["metadata"]["name"])

    @property
    def age(self) -> timedelta:
        return utc_now() - datetime.fromisoformat(self.live["metadata"]["creationTimestamp"])

    def report(self, group: str = "containerStatuses") -> str | None:
        """Returns what its container has written as its result, once that has ended well."""
        ended = at_path(next(iter(at_path(self.live, f"status.{group}") or ()), None), "state.terminated")
        return str(ended.get("message", "")) if ended and ended["exitCode"] == 0 else None

    @property
    def is_lost(self) -> bool:
        """Says whether a pod that has not given its result never will."""
        return pod_state(self.live).ended or self.age > _LONGEST

    @property
    def trouble(self) -> str | None:
        """Says what keeps a pod that has not given its result from doing so, if that is known."""
        fault, place = pod_state(self.live).fault, f"{self.live['metadata']['namespace']}/{self.name}"
        if fault and fault.reason == "ImagePullFailed":
            image = self.live["spec"]["containers"][0]["image"]
            return f"The pod {place} cannot pull {image}. Check the haproxyImage of the default plan's version."
        if fault or self.is_lost:
            return f"The pod {place} has come to no result. {clip(fault.message, 600) if fault else ''}".strip()
        return None


class CheckPods:
    """Looks after the pods of the one subject that the lease is for."""

    def __init__(self, lease: Lease, cluster: Applier, vault: Vault, row: ClusterRow) -> None:
        self._lease, self._cluster, self._vault, self._row = lease, cluster, vault, row
        self._namespace, self._subject = check_pods.namespace_of(row.id), lease.claim.subject_id

    def run(self, check: check_pods.Check, occasion: object = None) -> CheckPod:
        """Starts the pod, unless it is there. Another check, or another occasion, gets a new one."""
        digest = hashlib.sha256(json.dumps([str(self._subject), check, occasion], sort_keys=True).encode())
        name = f"{check.role}-{digest.hexdigest()[:12]}"
        if live := self._cluster.get(kinds.POD.path(self._namespace, name)):
            return CheckPod(live)
        with self._lease.transaction() as session:
            settings = check_pod_settings(session, self._vault, self._row)
        *others, pod = check_pods.render_check(self._namespace, name, self._subject, check, settings)
        for manifest in others:
            self._cluster.apply(manifest)
        return CheckPod(self._cluster.apply_over(pod, None))

    def remove(self, but: Collection[str] = ()) -> None:
        for kind in (kinds.POD, kinds.NETWORK_POLICY):
            found = self._cluster.items(kind, self._namespace, f"{check_pods.SUBJECT_LABEL}={self._subject}")
            for name in found.keys() - set(but):
                self._cluster.delete(found[name])

    def remove_everyones(self) -> None:
        if namespace := self._cluster.get(kinds.NAMESPACE.path(None, self._namespace)):
            self._cluster.delete(namespace)
