"""Turns changes on the management cluster into "a pass is due"."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from uuid import UUID

import structlog

from planeyard_core.models.base import Document
from planeyard_core.store import work
from planeyard_core.store.database import Database
from planeyard_worker.dispatcher.repeat import repeat_forever
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.reconciler.rollout import pod_state
from planeyard_worker.render.blueprint import TENANT_LABEL

log = structlog.get_logger(__name__)

WATCHED = (
    kinds.NAMESPACE,
    kinds.TENANT_CONTROL_PLANE,
    kinds.SERVICE,
    kinds.SECRET,
    kinds.NETWORK_POLICY,
    kinds.DEPLOYMENT,
    kinds.POD,
)
# For these kinds an event is news only if this part of the object has changed. A starting pod's status changes
# a dozen times, and each pass would take processor time from that very pod.
_GIST: dict[kinds.Kind, Callable[[Document], object]] = {
    kinds.POD: pod_state,
    kinds.TENANT_CONTROL_PLANE: lambda resource: resource["metadata"]["generation"],
}
_EVERY_TENANT = None


class Watches:
    """A thread for each kind, and one that writes what they saw in batches. No object is kept."""

    def __init__(self, cluster: KubeClient, database: Database) -> None:
        self._cluster = cluster
        self._database = database
        self._changed: queue.SimpleQueue[UUID | None] = queue.SimpleQueue()
        self._unwritten: set[UUID | None] = set()
        self._versions: dict[kinds.Kind, str] = {}
        self._gists: dict[kinds.Kind, dict[str, object]] = {}

    def start(self) -> None:
        jobs: dict[str, Callable[[], None]] = {f"watch {kind.plural}": partial(self._watch, kind) for kind in WATCHED}
        for name, job in (jobs | {"mark work": self._write}).items():
            threading.Thread(target=repeat_forever, args=(name, job), name=name, daemon=True).start()

    def _watch(self, kind: kinds.Kind) -> None:
        if kind not in self._versions:
            self._versions[kind] = self._cluster.current_version(kind)
            self._gists[kind] = {}
            # Anything may have changed, or gone, while nobody was watching.
            self._changed.put(_EVERY_TENANT)
        try:
            # Metadata only, so that no Secret's data passes through.
            events = self._cluster.watch(kind, TENANT_LABEL, self._versions[kind], metadata_only=kind != kinds.POD)
            for event in events:
                metadata = event["object"]["metadata"]
                self._versions[kind] = metadata["resourceVersion"]
                if event["type"] != "BOOKMARK" and self._is_news(kind, event):
                    self._note(metadata.get("labels", {}).get(TENANT_LABEL, ""))
        except RefusedError as error:
            del self._versions[kind]
            if error.status != 410:
                raise

    def _is_news(self, kind: kinds.Kind, event: Document) -> bool:
        if kind not in _GIST:
            return True
        gists, uid = self._gists[kind], event["object"]["metadata"]["uid"]
        before = gists.pop(uid, None)
        if event["type"] == "DELETED":
            return True
        gists[uid] = _GIST[kind](event["object"])
        return gists[uid] != before

    def _note(self, label: str) -> None:
        try:
            self._changed.put(UUID(label))
        except ValueError:
            _report_stranger(label)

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
                work.mark_all_due(session)
        self._unwritten.clear()
        for stranger in tenant_ids - known:
            _report_stranger(str(stranger))


def _report_stranger(label: str) -> None:
    log.warning("an object bears a tenant id that has no row; it is left alone", tenant=label)
