"""A pass over a living tenant: row -> TenantControlPlane -> its objects -> rights inside the tenant.

It serves creation, change and repair alike. Each step writes only what differs.
"""

from sqlalchemy import update

from planeyard_core.models.conditions import DATASTORE_READY, FIELDS_IN_EFFECT, Verdict
from planeyard_core.models.spec.dormant import dormant_fields
from planeyard_core.models.spec.layers import RENDER_REVISION
from planeyard_core.pki.identity import Identity, Leaves, refresh_leaves
from planeyard_core.services.tenant_rows import files_of, pod_security_of, spec_of
from planeyard_core.store.tables import TenantKeysRow, TenantRow
from planeyard_core.store.vault import IDENTITY, LEAVES
from planeyard_worker.datastores.errors import DataStoreError
from planeyard_worker.datastores.pool import OpenDataStore
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.access import Door, ensure_access, serve_waiting_callers
from planeyard_worker.reconciler.objects import missing_file, write_mounted, write_or_remove
from planeyard_worker.reconciler.own_resource import write_resource
from planeyard_worker.reconciler.rollout import rollout_verdict
from planeyard_worker.reconciler.routes import write_route
from planeyard_worker.reconciler.service import write_service
from planeyard_worker.reconciler.state import NotYetError, Pass, alive
from planeyard_worker.render.blueprint import Blueprint, Storage, tenant_selector
from planeyard_worker.render.certificates import LeafName, wanted_leaves
from planeyard_worker.render.deployment import render_deployment, render_disruption_budget
from planeyard_worker.render.files import files_checksum, render_files
from planeyard_worker.render.kubeadm import render_kubeadm_config
from planeyard_worker.render.network_policy import render_network_policy
from planeyard_worker.render.resource import owner_reference
from planeyard_worker.render.secrets import render_secrets


def provision(current: Pass) -> Verdict:
    cluster, found = current.cluster, current.found
    identity, stored_leaves = _open_keys(current)
    blueprint = found.blueprint = _blueprint(current)
    tenant = current.tenant
    addresses, address_fault = write_service(current, blueprint)
    found.addresses = addresses

    datastore = current.datastores.open(tenant.datastore)
    leaves = refresh_leaves(stored_leaves, wanted_leaves(blueprint, addresses, identity, datastore.ca), current.now)
    if leaves != stored_leaves or addresses.cluster_ip != tenant.service_address:
        _store_leaves(current, leaves, addresses.cluster_ip)
    secrets = render_secrets(blueprint, addresses, identity, leaves, datastore.ca.certificate)
    files, kubeadm_config = files_of(tenant, current.vault), render_kubeadm_config(blueprint, addresses)
    old_files = write_mounted(current, [*secrets.values(), kubeadm_config, *render_files(blueprint, files)])
    found.secrets, found.kubeadm_config = secrets, kubeadm_config

    storage = found.verdicts[DATASTORE_READY] = _provision_storage(current, datastore, leaves)
    cluster.apply(render_network_policy(blueprint, datastore.peers(), tenant.plan_egress_cidrs))
    checksum = files_checksum(blueprint, files, identity.datastore_password)
    deployment = found.deployment = alive(cluster.apply(render_deployment(blueprint, addresses, secrets, checksum)))
    write_or_remove(current, kinds.DISRUPTION_BUDGET, render_disruption_budget(blueprint))
    route_fault = write_route(current, blueprint)

    pods = cluster.items(kinds.POD, tenant.namespace, tenant_selector(tenant.id))
    ready = rollout_verdict(deployment, list(pods.values()))
    if ready.holds:
        for file in old_files:
            cluster.delete(file)
    elif deployment["spec"]["replicas"]:
        ready = missing_file(current, blueprint, files) or ready
    # Also in the middle of a rollout, so that a stuck one cannot hold up a revocation.
    if deployment.get("status", {}).get("readyReplicas") and deployment["spec"]["replicas"]:
        access = ensure_access(current, Door(blueprint.url(addresses.cluster_ip), identity.ca_bundle, leaves))
        ready = access if ready.holds else ready
    if ready.holds and not deployment["spec"]["replicas"]:
        found.asleep = True
        return Verdict(False, "Sleeping", "The tenant has no replicas. Scale it up to wake it.")
    if ready.holds:
        return address_fault or route_fault or ready
    return ready if storage.holds else storage


def serve_credentials_first(current: Pass) -> None:
    tenant = current.tenant
    if tenant.service_url and tenant.ready_replicas:
        identity, leaves = _open_keys(current)
        serve_waiting_callers(current, Door(tenant.service_url, identity.ca_bundle, leaves))


def _blueprint(current: Pass) -> Blueprint:
    found = current.found
    if current.tenant.render_revision > RENDER_REVISION:
        raise NotYetError("WorkerOutdated", "A newer Planeyard made this tenant. Upgrade the workers.", watched=False)
    # One applied with kubectl has been read already.
    resource = found.resource = found.resource or write_resource(current)
    tenant, store, spec = current.tenant, current.tenant.datastore, spec_of(current.tenant)
    dormant = ", ".join(dormant_fields(spec))
    note = Verdict(False, "NotImplemented", f"These fields are stored, but have no effect: {dormant}.")
    found.verdicts[FIELDS_IN_EFFECT] = note if dormant else None
    return Blueprint(
        tenant_id=tenant.id,
        namespace=tenant.namespace,
        name=tenant.resource_name,
        spec=spec,
        owner=owner_reference(resource),
        storage=Storage(store.name, store.driver, tuple(store.endpoints), tenant.storage_name),
        pod_security=pod_security_of(tenant),
        node_ports=tenant.node_ports,
    )


def _open_keys(current: Pass) -> tuple[Identity, Leaves]:
    tenant_id, keys, vault = current.tenant.id, current.keys, current.vault
    if keys is None:
        message = "The tenant's keys are missing from the database. Restore them from a backup."
        raise NotYetError("IdentityMissing", message, watched=False)
    leaves = vault.open(LEAVES, tenant_id, keys.sealed_leaves) if keys.sealed_leaves else {}
    return vault.open(IDENTITY, tenant_id, keys.sealed_identity), leaves


def _store_leaves(current: Pass, leaves: Leaves, address: str) -> None:
    """Before they are used, so that a lost Secret comes back the same and restarts nothing."""
    tenant_id = current.tenant.id
    with current.lease.transaction() as session:
        sealed = current.vault.seal(LEAVES, tenant_id, leaves)
        session.execute(update(TenantKeysRow).filter_by(tenant_id=tenant_id).values(sealed_leaves=sealed))
        session.execute(update(TenantRow).filter_by(id=tenant_id).values(service_address=address))


def _provision_storage(current: Pass, datastore: OpenDataStore, leaves: Leaves) -> Verdict:
    """No pod starts before its login is proven. After that, a store that is down does not stop repairs."""
    tenant = current.tenant
    try:
        datastore.driver.provision(tenant.storage_name, current.lease.hold)
    except DataStoreError as error:
        if tenant.storage_ready_at is None:
            raise
        current.found.retry = True
        return Verdict(False, error.reason, str(error))
    if tenant.storage_ready_at is None:
        datastore.driver.require_confined(tenant.storage_name, leaves[LeafName.DATASTORE].pair)
        with current.lease.transaction() as session:
            session.execute(update(TenantRow).filter_by(id=tenant.id).values(storage_ready_at=current.now))
    return Verdict(True, "Provisioned", "The tenant has its own login and key prefix.")
