"""A pass over a deleted tenant. At first only what runs is removed. Its data is erased when its time is up."""

from datetime import timedelta

from planeyard_core.backups.repository import has_pending_backup
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.reservations import has_its_node_ports
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.tenants.deletion import start_purge
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import has_spare_storage
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.objects import ours
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.reconciler.storage import erase_storage
from planeyard_worker.render.blueprint import COMPONENT_LABEL, tenant_of, tenant_selector


def tear_down(current: Pass) -> ConditionState:
    current.found.resource = None
    if _is_to_be_purged(current, current.tenant):
        # Asked again under the lock, since a caller may be bringing the tenant back at this moment.
        with current.changing() as (session, row):
            if _is_to_be_purged(current, row):
                start_purge(session, row)
    if current.tenant.control_plane.phase != Phase.DELETING:
        raise NotYetError("Queued", "The tenant is being brought back.")
    return _erase(current) if current.tenant.control_plane.purging else _retain(current)


def _is_to_be_purged(current: Pass, row: TenantRow) -> bool:
    if row.control_plane.purging or row.control_plane.phase != Phase.DELETING:
        return False
    if row.control_plane.retained_until:
        return row.control_plane.retained_until <= current.now
    if row.deleted_at:
        # A deletion that keeps nothing has erased it, or most of it.
        return True
    has_data = (
        row.control_plane.admitted_at
        and row.control_plane.owns_storage
        and row.control_plane.inheritance != Inheritance.AWAITED
    )
    return not (has_data and current.settings.retention_seconds)


def _retain(current: Pass) -> ConditionState:
    tenant = current.tenant
    if tenant.managed_by == ManagedBy.API:
        _stop_pods(current)
        _wait_for_backup(current)
        _empty_namespace(current)
        is_exposed = False
    else:
        # Garbage collection takes its objects. They stay after `--cascade=orphan`, and may be being restored.
        is_exposed = any(ours(current, kind) for kind in (kinds.SERVICE, kinds.INGRESS, kinds.TLS_ROUTE))
    until = tenant.control_plane.retained_until or current.now + timedelta(seconds=current.settings.retention_seconds)
    current.found.retained_until, current.found.is_exposed = until, is_exposed
    return ConditionState(
        False, "Retained", f"It can be undeleted until {until:%Y-%m-%d %H:%M} UTC, and is then erased."
    )


def _empty_namespace(current: Pass) -> None:
    """The namespace itself stays, with SQLite's claim and whatever the provider has put there."""
    tenant, cluster = current.tenant, current.cluster
    for kind in kinds.RENDERED:
        for live in ours(current, kind).values():
            if kind != kinds.SERVICE or not _holds_the_endpoint(current, live):
                cluster.delete(live)
            elif "ownerReferences" in live["metadata"]:
                cluster.patch(live, {"metadata": {"ownerReferences": None}})
    if resource := cluster.get(
        kinds.TENANT_CONTROL_PLANE.path(tenant.control_plane.namespace, tenant.control_plane.resource_name)
    ):
        cluster.delete(resource)


def _holds_the_endpoint(current: Pass, service: Document) -> bool:
    """An address that the cluster or its load balancer has picked is not to be had again once its Service is gone."""
    tenant, spec = current.tenant, spec_of(current.tenant.control_plane)
    annotations = spec.control_plane.service.additional_metadata.annotations.values()
    is_asked_for = tenant.control_plane.load_balancer_address and any(
        tenant.control_plane.load_balancer_address in text for text in annotations
    )
    if spec.network_profile.address or spec.control_plane.route or is_asked_for or not tenant.control_plane.endpoint:
        return False
    with current.lease.transaction() as session:
        return has_its_node_ports(session, tenant.control_plane)


def _erase(current: Pass) -> ConditionState:
    tenant, cluster = current.tenant, current.cluster
    _stop_pods(current)
    _wait_for_backup(current)
    _wait_for_spares(current)
    erase_storage(current)
    if tenant.managed_by == ManagedBy.KUBERNETES:
        for kind in kinds.RENDERED:
            for live in ours(current, kind).values():
                cluster.delete(live)
    # Its name holds part of the tenant's id, which is what proves it ours.
    elif namespace := cluster.get(kinds.NAMESPACE.path(None, tenant.control_plane.namespace)):
        cluster.delete(namespace)
        raise NotYetError("RemovingNamespace", f"Waiting for the namespace {tenant.control_plane.namespace} to go.")
    current.found.erased = True
    return ConditionState(False, "Deleted", "Nothing of the tenant is left.")


def _stop_pods(current: Pass) -> None:
    tenant, cluster = current.tenant, current.cluster
    deployment = cluster.get(kinds.DEPLOYMENT.path(tenant.control_plane.namespace, tenant.control_plane.resource_name))
    # By its label, which even a successor of the same name does not share.
    if deployment and tenant.managed_by == ManagedBy.KUBERNETES and tenant_of(deployment) != str(tenant.id):
        deployment = None
    if deployment:
        cluster.delete(deployment)
    selector = f"{tenant_selector(tenant.id)},{COMPONENT_LABEL}=deployment"
    if deployment or cluster.items(kinds.POD, tenant.control_plane.namespace, selector):
        raise NotYetError("StoppingPods", "Waiting for the control-plane pods to stop.")


def _wait_for_backup(current: Pass) -> None:
    tenant = current.tenant
    with current.lease.transaction() as session:
        if not (tenant.control_plane.force_deletion or tenant.control_plane.erased_at) and has_pending_backup(
            session, tenant.id
        ):
            raise NotYetError("AwaitingBackup", "Waiting for the tenant's last backup, which needs its data.")


def _wait_for_spares(current: Pass) -> None:
    tenant = current.tenant
    with current.lease.transaction() as session:
        if not (tenant.control_plane.force_deletion or tenant.control_plane.erased_at) and has_spare_storage(
            session, tenant.id
        ):
            raise NotYetError("ErasingCopies", "Waiting for the storage that a move or a restore left to be erased.")
