"""A pass over a deleted tenant: stop the pods, then erase the data and the login, then the namespace."""

from planeyard_core.models.conditions import Verdict
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.render.blueprint import tenant_selector


def tear_down(current: Pass) -> Verdict:
    tenant, cluster = current.tenant, current.cluster

    if deployment := cluster.get(kinds.DEPLOYMENT.path(tenant.namespace, tenant.resource_name)):
        cluster.delete(deployment)
    if cluster.items(kinds.POD, tenant.namespace, tenant_selector(tenant.id)) or deployment:
        raise NotYetError("StoppingPods", "Waiting for the control-plane pods to stop.")

    current.datastores.open(tenant.datastore).driver.erase(tenant.storage_name, current.lease.hold)

    # Its name holds part of the tenant's id, which is what proves it ours.
    if namespace := cluster.get(kinds.NAMESPACE.path(None, tenant.namespace)):
        cluster.delete(namespace)
        raise NotYetError("RemovingNamespace", f"Waiting for the namespace {tenant.namespace} to go.")

    current.found.erased = True
    return Verdict(False, "Deleted", "Nothing of the tenant is left.")
