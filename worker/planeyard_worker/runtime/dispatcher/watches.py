"""Turns changes on the management cluster into "a pass is due"."""

import queue
import time
from collections.abc import Callable
from functools import partial
from uuid import UUID

import structlog

from planeyard_core.control_planes.repository import mark_all_due
from planeyard_core.manifests.schemas import ANNOTATIONS
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.database import Database
from planeyard_core.spec.resource import TENANT_LABEL, UNDELETE_ANNOTATION, is_paused
from planeyard_core.workflows.schemas import TIMEOUT_ANNOTATION
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.runtime.dispatcher.intake import Intake
from planeyard_worker.runtime.dispatcher.repeat import repeat_in_background

log = structlog.get_logger(__name__)

_RESOURCES = (kinds.TENANT_CONTROL_PLANE, kinds.DATASTORE)
WATCHED = (*_RESOURCES, kinds.NAMESPACE, kinds.POD, kinds.VOLUME_CLAIM, *kinds.RENDERED)
_READ_ANNOTATIONS = (ANNOTATIONS["storageQuota"], TIMEOUT_ANNOTATION, UNDELETE_ANNOTATION)
# For these kinds an event is news only if this part of the object has changed. A starting pod's status changes
# a dozen times, and each pass would take processor time from that very pod.
_RELEVANT_PART: dict[kinds.Kind, Callable[[Document], object]] = {
    kinds.POD: pod_state,
    kinds.TENANT_CONTROL_PLANE: lambda resource: [
        *(resource["metadata"].get(key) for key in ("generation", "labels")),
        *map(resource["metadata"].get("annotations", {}).get, _READ_ANNOTATIONS),
        is_paused(resource),
    ],
    kinds.DATASTORE: lambda resource: [resource["metadata"]["generation"], is_paused(resource)],
    kinds.DISRUPTION_BUDGET: lambda budget: [budget["metadata"].get(key) for key in ("generation", "labels")],
}
# The first event is written at once, and those that follow it together.
_GATHER_SECONDS = 0.1
_EVERY_TENANT = None
_LOOK_FOR_GATEWAY_API_SECONDS = 5


class Watches:
    """Watches each kind in a thread, while one more marks the work due in batches. No object is cached."""

    def __init__(self, cluster: KubeClient, database: Database) -> None:
        self._cluster = cluster
        self._database = database
        self._intake = Intake(cluster, database)
        self._changed: queue.SimpleQueue[UUID | None] = queue.SimpleQueue()
        self._unwritten: set[UUID | None] = set()
        self._versions: dict[kinds.Kind, str] = {}
        self._last_seen: dict[kinds.Kind, dict[str, object]] = {}

    def start(self) -> None:
        jobs: dict[str, Callable[[], None]] = {f"watch {kind.plural}": partial(self._watch, kind) for kind in WATCHED}
        for name, job in (jobs | {"take in resources": self._intake.take_next}).items():
            repeat_in_background(name, job)
        repeat_in_background("mark work", self._write, _GATHER_SECONDS)

    def _watch(self, kind: kinds.Kind) -> None:
        is_resource = kind in _RESOURCES
        try:
            if kind not in self._versions:
                self._begin(kind)
            # Metadata only, so that no Secret's data passes through.
            selector = "" if is_resource else TENANT_LABEL
            for event in self._cluster.watch(kind, selector, self._versions[kind], metadata_only=kind != kinds.POD):
                metadata = event["object"]["metadata"]
                self._versions[kind] = metadata["resourceVersion"]
                if event["type"] == "BOOKMARK" or not self._is_news(kind, event):
                    continue
                if is_resource:
                    self._intake.note(metadata, gone=event["type"] == "DELETED")
                else:
                    self._note(metadata.get("labels", {}).get(TENANT_LABEL, ""))
        except RefusedError as error:
            self._versions.pop(kind, None)
            if (kind, error.status) == (kinds.TLS_ROUTE, 404):
                time.sleep(_LOOK_FOR_GATEWAY_API_SECONDS)
            elif error.status != 410:
                raise

    def _begin(self, kind: kinds.Kind) -> None:
        """Starts a watch afresh, and marks all work due, since anything may have changed while nobody was watching."""
        version = self._cluster.current_version(kind)
        if kind in _RESOURCES:
            for metadata in self._cluster.all_metadata(kind):
                self._intake.note(metadata, gone=False)
        self._versions[kind], self._last_seen[kind] = version, {}
        self._changed.put(_EVERY_TENANT)

    def _is_news(self, kind: kinds.Kind, event: Document) -> bool:
        if kind not in _RELEVANT_PART:
            return True
        last_seen, uid = self._last_seen[kind], event["object"]["metadata"]["uid"]
        before = last_seen.pop(uid, None)
        if event["type"] == "DELETED":
            return True
        last_seen[uid] = _RELEVANT_PART[kind](event["object"])
        return last_seen[uid] != before

    def _note(self, label: str) -> None:
        try:
            self._changed.put(UUID(label))
        except ValueError:
            _report_unknown_id(label)

    def _write(self) -> None:
        if not self._unwritten:
            self._unwritten.add(self._changed.get())
        while not self._changed.empty():
            self._unwritten.add(self._changed.get())
        tenant_ids = {tenant_id for tenant_id in self._unwritten if tenant_id}
        with self._database.transaction() as session:
            known = work.mark_due(session, tenant_ids)
        if _EVERY_TENANT in self._unwritten:
            with self._database.transaction() as session:
                mark_all_due(session)
        self._unwritten.clear()
        for unknown in tenant_ids - known:
            _report_unknown_id(str(unknown))


def _report_unknown_id(label: str) -> None:
    log.warning("an object bears a tenant id that has no row; it is left alone", tenant=label)
