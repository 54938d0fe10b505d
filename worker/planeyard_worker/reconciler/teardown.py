"""A pass over a deleted tenant: stop the pods, then erase the data and the login, then its other objects."""

from planeyard_core.models.conditions import Verdict
from planeyard_core.models.tenant import ManagedBy
from planeyard_core.services import resources
from planeyard_core.services.backup_rows import has_pending_backup
from planeyard_core.services.transfers import has_spare_storage
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.reconciler.storage import erase_storage
from planeyard_worker.render.blueprint import COMPONENT_LABEL, tenant_of, tenant_selector
from planeyard_worker.render.sqlite import ERASER


def tear_down(current: Pass) -> Verdict:
    tenant, cluster = current.tenant, current.cluster
    current.found.resource = None

    deployment = cluster.get(kinds.DEPLOYMENT.path(tenant.namespace, tenant.resource_name))
    # By its label, which even a successor of the same name does not share.
    if deployment and tenant.managed_by == ManagedBy.KUBERNETES and tenant_of(deployment) != str(tenant.id):
        deployment = None
    if deployment:
        cluster.delete(deployment)
    if (
        cluster.items(kinds.POD, tenant.namespace, f"{tenant_selector(tenant.id)},{COMPONENT_LABEL}!={ERASER}")
        or deployment
    ):
        raise NotYetError("StoppingPods", "Waiting for the control-plane pods to stop.")

    _wait_for_copies(current)
    erase_storage(current)

    if tenant.managed_by == ManagedBy.KUBERNETES:
        _leave_shared_namespace(current)
    # Its name holds part of the tenant's id, which is what proves it ours.
    elif namespace := cluster.get(kinds.NAMESPACE.path(None, tenant.namespace)):
        cluster.delete(namespace)
        raise NotYetError("RemovingNamespace", f"Waiting for the namespace {tenant.namespace} to go.")

    current.found.erased = True
    return Verdict(False, "Deleted", "Nothing of the tenant is left.")


def _wait_for_copies(current: Pass) -> None:
    tenant = current.tenant
    if tenant.force_deletion or tenant.deleted_at:
        return
    with current.lease.transaction() as session:
        is_backing_up, has_spares = has_pending_backup(session, tenant.id), has_spare_storage(session, tenant.id)
    if is_backing_up:
        raise NotYetError("AwaitingBackup", "Waiting for the tenant's last backup, which needs its data.")
    if has_spares:
        raise NotYetError("ErasingCopies", "Waiting for the storage that a move or a restore left to be erased.")


def _leave_shared_namespace(current: Pass) -> None:
    tenant, cluster = current.tenant, current.cluster
    # Garbage collection has taken these, unless the resource was deleted with --cascade=orphan.
    for kind in kinds.RENDERED:
        for live in cluster.items(kind, tenant.namespace, tenant_selector(tenant.id)).values():
            cluster.delete(live)

    # A resource applied during the erasure was taken for this tenant. It can have a row once this one has ended.
    if tenant.deleted_at is None:
        current.found.look_again = True
        return
    resource = cluster.get(kinds.TENANT_CONTROL_PLANE.path(tenant.namespace, tenant.resource_name))
    if resource and tenant_of(resource) is None and current.crds.serve(kinds.TENANT_CONTROL_PLANE):
        with current.lease.transaction() as session:
            resources.register(session, tenant.namespace, tenant.resource_name)
