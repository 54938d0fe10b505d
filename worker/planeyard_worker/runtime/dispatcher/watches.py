"""Turns changes on one management cluster into "a pass is due"."""

import threading
import time
from collections.abc import Callable
from functools import partial
from uuid import UUID

from planeyard_core.manifests.resources import READ_ANNOTATIONS
from planeyard_core.models.base import Document
from planeyard_core.platform.database import Database
from planeyard_core.spec.resource import TENANT_LABEL, is_paused
from planeyard_worker.kube import kinds
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.ownership import is_only_ours
from planeyard_worker.kube.pods import PodState, pod_state
from planeyard_worker.runtime.dispatcher.intake import Intake
from planeyard_worker.runtime.dispatcher.marks import MarkWriters
from planeyard_worker.runtime.dispatcher.repeat import repeat_in_background

_OF_FIRST_CLUSTER = (kinds.DATASTORE, kinds.GENERATOR)
_RESOURCES = (kinds.TENANT_CONTROL_PLANE, *_OF_FIRST_CLUSTER)
WATCHED = (*_RESOURCES, kinds.NAMESPACE, kinds.POD, kinds.VOLUME_CLAIM, *kinds.RENDERED)
# For these kinds an event is news only if this part of the object has changed. A starting pod's status changes
# a dozen times, and each pass would take processor time from that very pod.
_RELEVANT_PART: dict[kinds.Kind, Callable[[Document], object]] = {
    kinds.POD: pod_state,
    kinds.TENANT_CONTROL_PLANE: lambda resource: [
        *(resource["metadata"].get(key) for key in ("generation", "labels", "ownerReferences")),
        *map(resource["metadata"].get("annotations", {}).get, READ_ANNOTATIONS),
        is_paused(resource),
    ],
    **dict.fromkeys(_OF_FIRST_CLUSTER, lambda resource: [resource["metadata"]["generation"], is_paused(resource)]),
    kinds.DISRUPTION_BUDGET: lambda budget: [budget["metadata"].get(key) for key in ("generation", "labels")],
}
_LOOK_FOR_CRD_SECONDS = 5


class Watches:
    """Watches each kind in a thread, while others mark the work due in batches. No object is cached."""

    def __init__(
        self, cluster: ManagementCluster, database: Database, marks: MarkWriters, cluster_id: UUID | None = None
    ) -> None:
        """Without an id, it is the first cluster."""
        self._cluster, self._cluster_id = cluster.client, cluster_id
        self._intake = Intake(cluster, database, is_first=cluster_id is None)
        self._changed, self._created = marks.changed, marks.created
        self._ended = threading.Event()
        self._versions: dict[kinds.Kind, str] = {}
        self._last_seen: dict[kinds.Kind, dict[str, object]] = {}

    def start(self, ended: threading.Event) -> None:
        self._ended = ended
        for kind in WATCHED:
            if self._cluster_id is None or kind not in _OF_FIRST_CLUSTER:
                name = f"watch {kind.plural} {self._cluster_id or ''}".strip()
                repeat_in_background(name, partial(self._watch, kind), ended=ended)
        repeat_in_background("take in resources", self._intake.take_next, ended=ended)

    def _watch(self, kind: kinds.Kind) -> None:
        is_resource = kind in _RESOURCES
        try:
            if kind not in self._versions:
                self._begin(kind)
            # Metadata only, so that no Secret's data passes through.
            selector = "" if is_resource else TENANT_LABEL
            for event in self._cluster.watch(kind, selector, self._versions[kind], metadata_only=kind != kinds.POD):
                if self._ended.is_set():
                    return
                metadata = event["object"]["metadata"]
                self._versions[kind] = metadata["resourceVersion"]
                if event["type"] == "BOOKMARK" or not self._is_news(kind, event):
                    continue
                label = metadata.get("labels", {}).get(TENANT_LABEL, "")
                if label and event["type"] == "ADDED" and is_only_ours(event["object"]):
                    self._created.note(label)
                elif is_resource:
                    self._intake.note(kind, metadata, gone=event["type"] == "DELETED")
                else:
                    self._changed.note(label)
        except RefusedError as error:
            self._versions.pop(kind, None)
            if kind in (kinds.TLS_ROUTE, kinds.GENERATOR) and error.status == 404:
                time.sleep(_LOOK_FOR_CRD_SECONDS)
            elif error.status != 410:
                raise

    def _begin(self, kind: kinds.Kind) -> None:
        """Starts a watch afresh, and marks all work due, since anything may have changed while nobody was watching."""
        version = self._cluster.current_version(kind)
        if kind in _RESOURCES:
            for metadata in self._cluster.all_metadata(kind):
                self._intake.note(kind, metadata, gone=False)
        if kind == kinds.GENERATOR:
            # The last one may have been deleted meanwhile.
            self._intake.note(kind, {"name": ""}, gone=True)
        self._versions[kind], self._last_seen[kind] = version, {}
        self._changed.note_all(self._cluster_id)

    def _is_news(self, kind: kinds.Kind, event: Document) -> bool:
        if kind not in _RELEVANT_PART:
            return True
        last_seen, uid = self._last_seen[kind], event["object"]["metadata"]["uid"]
        before = last_seen.pop(uid, None)
        if event["type"] == "DELETED":
            return True
        last_seen[uid] = _RELEVANT_PART[kind](event["object"])
        # A pod that has just been made says nothing that its Deployment's status will not.
        return last_seen[uid] != before and (event["type"], last_seen[uid]) != ("ADDED", PodState())
