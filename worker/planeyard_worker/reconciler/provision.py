"""A pass over a living tenant: row -> TenantControlPlane -> its objects -> what is inside the tenant.

It serves creation, change and repair alike. Each step writes only what differs.
"""

from sqlalchemy import update

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import FIELDS_IN_EFFECT, WITHIN_QUOTA, Verdict
from planeyard_core.models.spec.dormant import dormant_fields
from planeyard_core.models.spec.layers import RENDER_REVISION
from planeyard_core.pki.identity import Identity, Leaves, refresh_leaves
from planeyard_core.services.tenant_rows import files_of
from planeyard_core.store.tables import TenantKeysRow, TenantRow
from planeyard_core.store.vault import LEAVES
from planeyard_worker.addons.everything import render_inside
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.access import Door, ensure_access, serve_waiting_callers
from planeyard_worker.reconciler.blueprints import blueprint_of, open_keys, storage_of
from planeyard_worker.reconciler.objects import missing_file, write_mounted, write_or_remove
from planeyard_worker.reconciler.own_resource import write_resource
from planeyard_worker.reconciler.rollout import rollout_verdict
from planeyard_worker.reconciler.routes import write_route
from planeyard_worker.reconciler.service import write_service
from planeyard_worker.reconciler.state import NotYetError, Pass, alive
from planeyard_worker.reconciler.storage import claim_names, open_datastore, provision_storage
from planeyard_worker.render.blueprint import Blueprint, tenant_selector
from planeyard_worker.render.certificates import wanted_leaves
from planeyard_worker.render.deployment import render_deployment, render_disruption_budget
from planeyard_worker.render.files import files_checksum, render_files
from planeyard_worker.render.konnectivity import render_egress_config
from planeyard_worker.render.kubeadm import render_kubeadm_config
from planeyard_worker.render.network_policy import render_network_policy
from planeyard_worker.render.resource import owner_reference
from planeyard_worker.render.secrets import render_secrets


def provision(current: Pass) -> Verdict:
    cluster, found = current.cluster, current.found
    identity, stored_leaves = _open_keys(current)
    owner = _owner(current)
    tenant, datastore = current.tenant, open_datastore(current)
    blueprint = found.blueprint = blueprint_of(tenant, datastore.access, owner)
    found.verdicts[FIELDS_IN_EFFECT] = _dormant_fields(blueprint)
    claim_names(current, datastore, storage_of(tenant, blueprint))
    addresses, address_fault = write_service(current, blueprint)
    found.addresses = addresses

    leaves = refresh_leaves(stored_leaves, wanted_leaves(blueprint, addresses, identity), current.now)
    if leaves != stored_leaves or addresses.cluster_ip != tenant.service_address:
        _store_leaves(current, leaves, addresses.cluster_ip)
    secrets = render_secrets(blueprint, addresses, identity, leaves)
    files, kubeadm_config = files_of(tenant, current.vault), render_kubeadm_config(blueprint, addresses)
    egress = render_egress_config(blueprint)
    mounted = [*secrets.values(), kubeadm_config, *render_files(blueprint, files), *([egress] if egress else [])]
    old_files = write_mounted(current, mounted)
    found.secrets, found.kubeadm_config, found.egress_config = secrets, kubeadm_config, egress

    storage = provision_storage(current, datastore, storage_of(tenant, blueprint, (identity, leaves)))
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
        door = Door(blueprint.url(addresses.cluster_ip), identity.ca_bundle, leaves)
        serving = None if ready.holds else tenant.running_version
        access = ensure_access(current, door, render_inside(blueprint, addresses, identity.ca_bundle, serving))
        ready = access if ready.holds else ready
    if ready.holds and not deployment["spec"]["replicas"]:
        if blueprint.stopped and (cause := found.verdicts[WITHIN_QUOTA]):
            found.stopped = True
            return cause
        found.asleep = True
        return Verdict(False, "Sleeping", "The tenant has no replicas. Scale it up to wake it.")
    if ready.holds:
        return address_fault or route_fault or ready
    return ready if storage.holds else storage


def serve_credentials_first(current: Pass) -> None:
    if door := known_door(current):
        serve_waiting_callers(current, door)


def known_door(current: Pass) -> Door | None:
    """As the last pass left it."""
    tenant = current.tenant
    if not (tenant.service_url and tenant.ready_replicas):
        return None
    identity, leaves = _open_keys(current)
    return Door(tenant.service_url, identity.ca_bundle, leaves)


def _owner(current: Pass) -> Document:
    if current.tenant.render_revision > RENDER_REVISION:
        raise NotYetError("WorkerOutdated", "A newer Planeyard made this tenant. Upgrade the workers.", watched=False)
    # One applied with kubectl has been read already.
    resource = current.found.resource = current.found.resource or write_resource(current)
    return owner_reference(resource)


def _dormant_fields(blueprint: Blueprint) -> Verdict | None:
    fields = ", ".join(dormant_fields(blueprint.spec))
    return (
        Verdict(False, "NotImplemented", f"These fields are stored, but have no effect: {fields}.") if fields else None
    )


def _open_keys(current: Pass) -> tuple[Identity, Leaves]:
    if current.keys is None:
        message = "The tenant's keys are missing from the database. Restore them from a backup."
        raise NotYetError("IdentityMissing", message, watched=False)
    return open_keys(current.keys, current.vault)


def _store_leaves(current: Pass, leaves: Leaves, address: str) -> None:
    """Before they are used, so that a lost Secret comes back the same and restarts nothing."""
    tenant_id = current.tenant.id
    with current.lease.transaction() as session:
        sealed = current.vault.seal(LEAVES, tenant_id, leaves)
        session.execute(update(TenantKeysRow).filter_by(tenant_id=tenant_id).values(sealed_leaves=sealed))
        session.execute(update(TenantRow).filter_by(id=tenant_id).values(service_address=address))
