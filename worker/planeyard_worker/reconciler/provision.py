"""A pass over a living tenant: row -> TenantControlPlane -> its objects -> rights inside the tenant.

It serves creation, change and repair alike. Each step writes only what differs.
"""

from sqlalchemy import update

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import DATASTORE_READY, Verdict
from planeyard_core.models.spec import TenantControlPlaneSpec
from planeyard_core.models.spec_rules import RENDER_REVISION
from planeyard_core.pki.identity import Identity, Leaves, refresh_leaves
from planeyard_core.services.tenant_rows import spec_of
from planeyard_core.store.tables import TenantKeysRow, TenantRow
from planeyard_core.store.vault import IDENTITY, LEAVES
from planeyard_worker.datastores.errors import DataStoreError
from planeyard_worker.datastores.pool import OpenDataStore
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.reconciler.access import Door, ensure_access, serve_waiting_callers
from planeyard_worker.reconciler.rollout import rollout_verdict
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.render.blueprint import Blueprint, Storage, tenant_selector
from planeyard_worker.render.certificates import LeafName, wanted_leaves
from planeyard_worker.render.deployment import render_deployment
from planeyard_worker.render.network_policy import render_network_policy
from planeyard_worker.render.resource import owner_reference, render_namespace, render_resource
from planeyard_worker.render.secrets import render_secrets
from planeyard_worker.render.service import render_service

_TRIES_FOR_OLD_ADDRESS = 5


def provision(current: Pass) -> Verdict:
    tenant, cluster, found = current.tenant, current.cluster, current.found
    identity, stored_leaves = _open_keys(current)
    if tenant.endpoint and tenant.ready_replicas:
        serve_waiting_callers(current, Door(tenant.endpoint, identity.ca_bundle, stored_leaves))

    blueprint = found.blueprint = _write_resource(current)
    address = found.address = _write_service(current, blueprint)

    datastore = current.datastores.open(tenant.datastore)
    leaves = refresh_leaves(stored_leaves, wanted_leaves(blueprint, address, identity, datastore.ca), current.now)
    if leaves != stored_leaves or address != tenant.service_address:
        _store_leaves(current, leaves, address)
    secrets = render_secrets(blueprint, address, identity, leaves, datastore.ca.certificate)
    cluster.apply_all(secrets.values(), cluster.items(kinds.SECRET, tenant.namespace, tenant_selector(tenant.id)))
    found.secrets = secrets

    storage = found.verdicts[DATASTORE_READY] = _provision_storage(current, datastore, leaves)
    cluster.apply(render_network_policy(blueprint, datastore.peers(), tenant.plan_egress_cidrs))
    deployment = found.deployment = _alive(cluster.apply(render_deployment(blueprint, address, secrets)))

    pods = cluster.items(kinds.POD, tenant.namespace, tenant_selector(tenant.id))
    ready = rollout_verdict(deployment, list(pods.values()))
    # Also in the middle of a rollout, so that a stuck one cannot hold up a revocation.
    if deployment.get("status", {}).get("readyReplicas") and deployment["spec"]["replicas"]:
        access = ensure_access(current, Door(blueprint.url(address), identity.ca_bundle, leaves))
        ready = access if ready.holds else ready
    if ready.holds and not deployment["spec"]["replicas"]:
        found.asleep = True
        return Verdict(False, "Sleeping", "The tenant has no replicas. Scale it up to wake it.")
    return ready if ready.holds or storage.holds else storage


def _write_resource(current: Pass) -> Blueprint:
    tenant, cluster = current.tenant, current.cluster
    if tenant.render_revision > RENDER_REVISION:
        raise NotYetError("WorkerOutdated", "A newer Planeyard made this tenant. Upgrade the workers.", watched=False)
    _alive(cluster.apply(render_namespace(tenant.id, tenant.namespace)))
    manifest = render_resource(tenant.id, tenant.namespace, tenant.resource_name, spec_of(tenant))
    try:
        resource = _alive(cluster.apply(manifest))
    except RefusedError as error:
        if error.status != 404 or tenant.namespace in str(error):
            raise
        message = "The management cluster lacks the CRD. Run `planeyard admin crds | kubectl apply -f -`."
        raise NotYetError("CrdMissing", message, watched=False) from error
    resource = current.found.resource = cluster.replace(resource, "spec", manifest["spec"])
    store = tenant.datastore
    return Blueprint(
        tenant_id=tenant.id,
        namespace=tenant.namespace,
        name=tenant.resource_name,
        spec=TenantControlPlaneSpec.parse(resource["spec"], "spec"),
        owner=owner_reference(resource),
        storage=Storage(store.name, store.driver, tuple(store.endpoints), tenant.storage_name),
    )


def _write_service(current: Pass, blueprint: Blueprint) -> str:
    """A lost Service gets its old address back if it can, so that kubeconfigs keep working."""
    cluster = current.cluster
    live = cluster.get(kinds.SERVICE.path(blueprint.namespace, blueprint.name))
    address = live["spec"]["clusterIP"] if live else current.tenant.service_address
    try:
        service = cluster.apply_over(render_service(blueprint, address), live)
    except RefusedError as error:
        if live or "spec.clusterIP" not in str(error):
            raise
        # The server frees an address a moment after its Service has gone, so insist for a few passes.
        if current.lease.claim.attempts < _TRIES_FOR_OLD_ADDRESS:
            raise NotYetError("AddressTaken", f"Waiting for the address {address}.", watched=False) from error
        service = cluster.apply_over(render_service(blueprint, None), None)
    address = str(_alive(service)["spec"]["clusterIP"])
    # From here on the address is part of the manifest; adding it now leaves the next pass nothing to write.
    cluster.apply_over(render_service(blueprint, address), service)
    return address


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


def _alive(live: Document) -> Document:
    if "deletionTimestamp" in live["metadata"]:
        name = f"{live['kind']} {live['metadata']['name']}"
        raise NotYetError("Recreating", f"The {name} is being deleted, and will be made again once it has gone.")
    return live
