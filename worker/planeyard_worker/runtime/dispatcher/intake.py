"""Gives each resource that was applied with kubectl a row, and so a place in the work queue."""

import threading
from contextlib import suppress
from uuid import UUID

from planeyard_core.datastores.repository import named_datastore, register_datastore
from planeyard_core.generators.repository import mark_generators_due
from planeyard_core.manifests.resources import named_project
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, Session
from planeyard_core.spec.resource import TENANT_LABEL
from planeyard_core.tenants import applied as resources
from planeyard_worker.kube import kinds
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.events import Event, record_event

_UNKNOWN_TENANT = Event(
    "UnknownTenant",
    f"The label {TENANT_LABEL} names no tenant that has this resource, so it is left alone. "
    "After a restore of the database, run `planeyard admin adopt`. For a new tenant, remove the label.",
    warning=True,
)


_NOT_HERE = Event(
    "NotTheFirstCluster",
    "Planeyard takes resources only on its first cluster, so this one is left alone. Apply it there, or use the API.",
    warning=True,
)
# A thread that waits for a resource looks this often whether its cluster is still there.
_WAIT_SECONDS = 60


class Intake:
    """Registers resources in a thread of its own, so that one which fails holds up no other tenant."""

    def __init__(self, cluster: ManagementCluster, database: Database, *, is_first: bool) -> None:
        self._cluster, self._is_first = cluster.client, is_first
        self._database = database
        self._crds = cluster.crds
        self._identity = cluster.identity
        self._waiting: dict[tuple[kinds.Kind, str, str], tuple[Document, bool]] = {}
        self._changed = threading.Condition()

    def note(self, kind: kinds.Kind, metadata: Document, *, gone: bool) -> None:
        kept: Document = {key: metadata[key] for key in ("namespace", "name", "uid", "labels") if key in metadata}
        kept["project"] = named_project(metadata)
        with self._changed:
            self._waiting[kind, metadata.get("namespace", ""), metadata["name"]] = (
                kept,
                gone or "deletionTimestamp" in metadata,
            )
            self._changed.notify()

    def take_next(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, _WAIT_SECONDS):
                return
            key = next(iter(self._waiting))
            entry = self._waiting.pop(key)
        try:
            self._identity.require()
            takers = {kinds.DATASTORE: self._take_datastore, kinds.GENERATOR: self._take_generator}
            takers.get(key[0], self._take_tenant)(*entry)
        except Exception:
            with self._changed:
                self._waiting.setdefault(key, entry)
            raise

    def _take_generator(self, metadata: Document, gone: bool) -> None:
        with self._database.transaction() as session:
            mark_generators_due(session)

    def _take_datastore(self, metadata: Document, gone: bool) -> None:
        with self._database.transaction() as session:
            if known := named_datastore(session, metadata["name"]):
                work.mark_due(session, [known.id])
        if not (known or gone) and self._crds.is_installed(kinds.DATASTORE):
            with self._database.transaction() as session:
                register_datastore(session, metadata["name"])

    def _take_tenant(self, metadata: Document, gone: bool) -> None:
        namespace, name = metadata["namespace"], metadata["name"]
        label = metadata.get("labels", {}).get(TENANT_LABEL)
        if label is None and not self._is_first:
            if not gone:
                record_event(self._cluster, metadata, _NOT_HERE)
            return
        with self._database.transaction() as session:
            known = resources.living_control_plane(session, namespace, name) or _deleted_tenant(
                session, label, metadata
            )
            if known:
                work.mark_due(session, [known])
        if known or gone or not self._crds.is_installed(kinds.TENANT_CONTROL_PLANE):
            return
        if label is not None:
            record_event(self._cluster, metadata, _UNKNOWN_TENANT)
            return
        with self._database.transaction() as session:
            resources.register(session, namespace, name, metadata["project"])


def _deleted_tenant(session: Session, label: str | None, metadata: Document) -> UUID | None:
    if label is None:
        # Its pass finds out whether the resource asks for it back, and otherwise registers a new tenant.
        return next((row.id for row in resources.kept_tenants(session, metadata["namespace"], metadata["name"])), None)
    with suppress(ValueError):
        if resources.had_resource(session, tenant_id := UUID(label), metadata["namespace"], metadata["name"]):
            return tenant_id
    return None
