"""Gives the cluster back to Kamaji. Like an adoption, it can be cut off and run again."""

from collections.abc import Iterator
from pathlib import Path

from planeyard_core.adoption.repository import displaced_objects, forget_displaced, give_up, living_on
from planeyard_core.clusters.repository import first_cluster
from planeyard_core.control_planes.effective import is_applied_with_kubectl, is_stopped_by_provider
from planeyard_core.control_planes.kamaji_pods import keeps_kamaji_pods
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.credentials.repository import open_grants
from planeyard_core.datastores.overriding import count_overriding
from planeyard_core.datastores.repository import available_datastores, forget_datastore
from planeyard_core.errors import WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, Session
from planeyard_core.spec.resource import PAUSE_ANNOTATION, TENANT_LABEL, is_paused
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_worker.admission.registration import CONFIGURATION
from planeyard_worker.adoption.report import Line, name_of, obstacle
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.kamaji import RESOURCE_FINALIZER, SECRET_FINALIZER
from planeyard_worker.kube.ownership import STAMP
from planeyard_worker.render.blueprint import tenant_selector
from planeyard_worker.render.secrets import Part

_OUR_MARKS = {"labels": {TENANT_LABEL: None}, "annotations": {STAMP: None}}


def undo_adoption(kubeconfig: Path | None, database: Database, *, dry_run: bool) -> Iterator[Line]:
    home = ManagementCluster(management_client(kubeconfig), database)
    client, would = home.client, "would be " if dry_run else ""
    home.identity.require()
    with database.transaction() as session:
        displaced, first = displaced_objects(session), first_cluster(session)
        planes = living_on(session, first.id) if first else []
        causes = {plane.id: _why_not(session, plane) for plane in planes}
    if not displaced:
        raise WrongStateError("NothingAdopted", "No adoption has put anything of Kamaji's aside.")
    resources = {name_of(live): live for live in client.all_items(kinds.TENANT_CONTROL_PLANE)}
    going, is_blocked = [], False
    for plane in planes:
        name = f"{plane.namespace}/{plane.resource_name}"
        if causes[plane.id] is None:
            going.append(plane)
        elif name in resources and not is_paused(resources[name]):
            is_blocked = True
            yield obstacle(f"tenant {name}", str(causes[plane.id]))
    if is_blocked:
        return
    if not dry_run:
        # From here on the workers leave every resource alone.
        for manifest in (one for one in displaced if one["kind"] == kinds.CRD.name):
            _put_back(client, manifest)
        client.delete(kinds.VALIDATING_WEBHOOKS.path(None, CONFIGURATION))
    for plane in going:
        if not dry_run:
            _hand_back(Applier(client), database, plane)
        yield Line(f"tenant {plane.namespace}/{plane.resource_name}", f"{would}given back")
    if not dry_run:
        with database.transaction() as session:
            for store in available_datastores(session).values():
                if store.managed_by == ManagedBy.KUBERNETES and not (
                    store.tenants or count_overriding(session, store.id)
                ):
                    forget_datastore(session, store)
        # These come last, since they refuse every change of a resource until Kamaji runs.
        for manifest in (one for one in displaced if one["kind"] != kinds.CRD.name):
            _put_back(client, manifest)
        with database.transaction() as session:
            forget_displaced(session)
    yield from (Line(f"{one['kind']} {one['metadata']['name']}", f"{would}put back") for one in displaced)


def _why_not(session: Session, plane: ControlPlaneRow) -> str | None:
    if plane.admitted_at is None:
        return None
    if plane.tenant is None:
        return "It belongs to a warm pool, or to a rehearsal. Set the plan's warmPool to 0, or let the rollout end."
    if not (keeps_kamaji_pods(plane) and is_applied_with_kubectl(plane)) or plane.workflow_id:
        return f"Kamaji would break it, as it has changed. Delete it, or annotate it with {PAUSE_ANNOTATION}."
    if open_grants(session, plane.id):
        return "It has credentials or join tokens that nobody could revoke afterwards. Revoke them first."
    if plane.writes_blocked or is_stopped_by_provider(plane):
        return "It is suspended, or has a block on writes that Kamaji could not lift. Lift that first."
    return None


def _put_back(client: KubeClient, manifest: Document) -> None:
    if live := client.get(kinds.path_of(manifest)):
        version = {"resourceVersion": live["metadata"]["resourceVersion"]}
        client.call("PUT", kinds.path_of(manifest), merge(manifest, {"metadata": version}))
    else:
        client.call("POST", kinds.kind_of(manifest).path(), manifest)


def _hand_back(cluster: Applier, database: Database, plane: ControlPlaneRow) -> None:
    """The rows go last, so that a run which is cut off finds the tenant again."""
    with database.transaction() as session:
        # A pass that is under way loses its lease, and with that the right to write.
        work.forget(session, [plane.id])
    if plane.admitted_at:
        for kind in kinds.RENDERED:
            for live in cluster.items(kind, plane.namespace, tenant_selector(plane.id)).values():
                cluster.patch(live, {"metadata": _OUR_MARKS})
        secret = kinds.SECRET.path(plane.namespace, f"{plane.resource_name}-{Part.DATASTORE_CONFIG}")
        resource = kinds.TENANT_CONTROL_PLANE.path(plane.namespace, plane.resource_name)
        for path, finalizer in ((secret, SECRET_FINALIZER), (resource, RESOURCE_FINALIZER)):
            if (found := cluster.get(path)) and finalizer not in (others := found["metadata"].get("finalizers", [])):
                cluster.patch(found, {"metadata": {"finalizers": [*others, finalizer]}})
    with database.transaction() as session:
        lock_control_plane(session, plane.id)
        give_up(session, get_control_plane(session, plane.id).owner)
