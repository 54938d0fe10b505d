"""The phases for a deleted control plane. First only what runs is removed. Its data is erased when its time is up."""

from datetime import timedelta

from planeyard_core.backups.repository import has_pending_backup
from planeyard_core.control_planes.effective import is_applied_with_kubectl, spec_of
from planeyard_core.control_planes.names import shares_namespace
from planeyard_core.control_planes.reservations import has_its_node_ports
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.tenants.deletion import start_purge
from planeyard_core.workflows.relocations import has_other_login
from planeyard_core.workflows.transfers import has_inactive_storage
from planeyard_worker.controllers.control_plane.objects import cut_drain_short, owned_objects
from planeyard_worker.controllers.control_plane.phases.storage import erase_storage
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.kamaji import is_its_own
from planeyard_worker.render.blueprint import COMPONENT_LABEL
from planeyard_worker.runtime.result import DONE, Result


def start_purge_if_due(current: Pass) -> Result:
    current.observed.resource = None
    if current.plane.tenant is None:
        # Nobody could bring it back, so nothing of it is kept.
        current.note(purging=True)
    elif _is_to_be_purged(current, current.plane):
        # This is asked again under the lock, since a caller may be bringing the tenant back at this moment.
        with current.changing() as (session, tenant):
            if _is_to_be_purged(current, tenant.control_plane):
                start_purge(session, tenant)
    if current.plane.phase != Phase.DELETING:
        raise NotReadyError("Queued", "The tenant is being brought back.")
    return DONE


def _is_to_be_purged(current: Pass, row: ControlPlaneRow) -> bool:
    if row.purging or row.phase != Phase.DELETING:
        return False
    if row.retained_until:
        return row.retained_until <= current.now
    if row.deleted_at:
        # A deletion that keeps nothing has erased it, or most of it.
        return True
    has_data = row.admitted_at and row.owns_storage and row.inheritance != Inheritance.AWAITED
    return not (has_data and current.settings.retention_seconds)


def remove_pods(current: Pass) -> Result:
    plane, cluster = current.plane, current.cluster
    if _is_left_to_kubernetes(plane):
        return DONE
    deployment = cluster.get(kinds.DEPLOYMENT.path(plane.namespace, plane.resource_name))
    # Ownership is read from the label, since a later resource of the same name has another id.
    if deployment and shares_namespace(plane) and not is_its_own(plane, deployment):
        deployment = None
    if deployment:
        cut_drain_short(current)
        cluster.delete(deployment)
    components = (
        pod["metadata"]["labels"].get(COMPONENT_LABEL, "deployment")
        for pod in owned_objects(current, kinds.POD).values()
    )
    if deployment or "deployment" in components:
        raise NotReadyError(
            "StoppingPods", "Waiting for the control-plane pods to stop.", watched=not plane.kamaji_pods
        )
    return DONE


def _is_left_to_kubernetes(plane: ControlPlaneRow) -> bool:
    """Garbage collection takes a resource's objects. They stay after `--cascade=orphan`, and may be being restored."""
    return is_applied_with_kubectl(plane) and not plane.purging


def wait_for_backup(current: Pass) -> Result:
    plane = current.plane
    if not (plane.force_deletion or plane.erased_at or _is_left_to_kubernetes(plane)):
        with current.lease.transaction() as session:
            if has_pending_backup(session, plane.id):
                raise NotReadyError("AwaitingBackup", "Waiting for the tenant's last backup, which needs its data.")
    return DONE


def keep_data(current: Pass) -> Result:
    """Removes all but what an undelete needs. It does nothing during a purge."""
    plane, removal = current.plane, current.observed.removal
    if plane.purging:
        return DONE
    if plane.cluster.deleted_at:
        removal.is_exposed = False
    elif _is_left_to_kubernetes(plane):
        removal.is_exposed = any(
            owned_objects(current, kind) for kind in (kinds.SERVICE, kinds.INGRESS, kinds.TLS_ROUTE)
        )
    else:
        _empty_namespace(current)
    removal.retained_until = plane.retained_until or current.now + timedelta(seconds=current.settings.retention_seconds)
    return DONE


def _empty_namespace(current: Pass) -> None:
    """Removes our objects. The namespace stays, with SQLite's claim and whatever the provider has put there."""
    cluster = current.cluster
    for kind in kinds.RENDERED:
        for live in owned_objects(current, kind).values():
            if kind != kinds.SERVICE or not _holds_the_endpoint(current, live):
                cluster.delete(live)
            elif "ownerReferences" in live["metadata"]:
                cluster.patch(live, {"metadata": {"ownerReferences": None}})
    _remove_resource(current)


def _remove_resource(current: Pass) -> None:
    plane = current.plane
    resource = current.cluster.get(kinds.TENANT_CONTROL_PLANE.path(plane.namespace, plane.resource_name))
    # In a namespace that it shares, someone may have applied another resource with its name since.
    if resource and (not shares_namespace(plane) or is_its_own(plane, resource)):
        current.cluster.delete(resource)


def _holds_the_endpoint(current: Pass, service: Document) -> bool:
    """Says whether the Service must be kept, since an address that was assigned to it could not be had again."""
    plane, spec = current.plane, spec_of(current.plane)
    annotations = spec.control_plane.service.additional_metadata.annotations.values()
    is_asked_for = plane.load_balancer_address and any(plane.load_balancer_address in text for text in annotations)
    if spec.network_profile.address or spec.control_plane.route or is_asked_for or not plane.endpoint:
        return False
    with current.lease.transaction() as session:
        return has_its_node_ports(session, plane)


def erase_data(current: Pass) -> Result:
    plane = current.plane
    if not plane.purging:
        return DONE
    _wait_for_inactive_storage(current)
    erase_storage(current)
    if not plane.cluster.deleted_at:
        _remove_objects(current)
    current.observed.removal.erased = True
    return DONE


def _remove_objects(current: Pass) -> None:
    plane, cluster = current.plane, current.cluster
    if shares_namespace(plane):
        for kind in kinds.RENDERED:
            for live in owned_objects(current, kind).values():
                cluster.delete(live)
        if not is_applied_with_kubectl(plane):
            _remove_resource(current)
    # The namespace's name includes part of the control plane's id, which proves that it is ours.
    elif namespace := cluster.get(kinds.NAMESPACE.path(None, plane.namespace)):
        cluster.delete(namespace)
        raise NotReadyError("RemovingNamespace", f"Waiting for the namespace {plane.namespace} to go.")


def _wait_for_inactive_storage(current: Pass) -> None:
    plane = current.plane
    with current.lease.transaction() as session:
        if not (plane.force_deletion or plane.erased_at) and has_inactive_storage(session, plane.id):
            raise NotReadyError("ErasingCopies", "Waiting for the storage that a move or a restore left to be erased.")
        if not (plane.force_deletion or plane.erased_at) and has_other_login(session, plane.id):
            raise NotReadyError("ErasingCopies", "Waiting for the login that a relocation left to be ended.")
