"""A pass over a living tenant: row -> TenantControlPlane -> its objects -> what is inside the tenant.

It serves creation, change and repair alike. Each step writes only what differs.
"""

from functools import partial

from planeyard_core.control_planes.effective import files_of, is_stopped_by_provider
from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import WITHIN_QUOTA, ConditionState
from planeyard_core.pki.identity import Identity, Keys, Leaves
from planeyard_core.spec.reserved import EGRESS_CONFIG
from planeyard_worker.components.kubeadm import KUBEADM_CONFIG
from planeyard_worker.components.pod_template import render_pod_template
from planeyard_worker.components.registry import render_config_maps, render_secrets, render_tenant_objects
from planeyard_worker.drivers.errors import WRITES_REFUSED
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.access import ensure_access
from planeyard_worker.reconciler.blocked_probes import notice_blocked_probes
from planeyard_worker.reconciler.blueprints import blueprint_of, storage_of
from planeyard_worker.reconciler.certificates import settle_leaves
from planeyard_worker.reconciler.door import Door
from planeyard_worker.reconciler.draining import Port, api_server_port
from planeyard_worker.reconciler.objects import missing_file, ours, write_mounted, write_or_remove
from planeyard_worker.reconciler.own_resource import write_resource
from planeyard_worker.reconciler.rollout import rollout_verdict
from planeyard_worker.reconciler.routes import write_route
from planeyard_worker.reconciler.service import write_service
from planeyard_worker.reconciler.state import NotYetError, Pass, alive
from planeyard_worker.reconciler.storage import claim_names, open_datastore, provision_storage
from planeyard_worker.reconciler.transfer import judge_placement, keep_pods_off, stop_pods, transferring
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.deployment import render_deployment, render_disruption_budget
from planeyard_worker.render.files import files_checksum, render_files
from planeyard_worker.render.network_policy import render_network_policy
from planeyard_worker.render.resource import owner_reference


def provision(current: Pass) -> ConditionState:
    found, owner = current.found, _owner(current)
    judge_placement(current)
    keep_pods_off(current)
    if is_stopped_by_provider(current.tenant.control_plane):
        stop_pods(current)
    ready = _converge(current, owner)
    return (
        transferring(current.transfer) if current.transfer and (ready.holds or found.asleep or found.stopped) else ready
    )


def _converge(current: Pass, owner: Document) -> ConditionState:
    cluster, found = current.cluster, current.found
    identity, stored_leaves = _open_keys(current)
    tenant, datastore = current.tenant, open_datastore(current)
    blueprint = found.blueprint = blueprint_of(tenant, datastore.access, owner)
    claim_names(current, datastore, storage_of(tenant, blueprint))
    addresses, address_fault = write_service(current, blueprint)
    found.addresses = addresses

    live_secrets = ours(current, kinds.SECRET)
    leaves = settle_leaves(current, blueprint, addresses, (identity, stored_leaves), live_secrets)
    secrets = render_secrets(blueprint, addresses, Keys(identity, leaves))
    files, config_maps = files_of(tenant.control_plane, current.vault), render_config_maps(blueprint, addresses)
    kubeadm_config, egress = config_maps[KUBEADM_CONFIG], config_maps.get(EGRESS_CONFIG)
    mounted = [*secrets.values(), *config_maps.values(), *render_files(blueprint, files)]
    old_files = write_mounted(current, mounted, live_secrets)
    found.secrets, found.kubeadm_config, found.egress_config = secrets, kubeadm_config, egress

    storage = provision_storage(current, datastore, storage_of(tenant, blueprint, (identity, leaves)))
    cluster.apply(render_network_policy(blueprint, datastore.peers(), tenant.control_plane.plan_egress_cidrs))
    checksum = files_checksum(blueprint, files, identity.datastore_password)
    deployment = found.deployment = alive(
        cluster.apply(render_deployment(blueprint, render_pod_template(blueprint, addresses, secrets, checksum)))
    )
    write_or_remove(current, kinds.DISRUPTION_BUDGET, render_disruption_budget(blueprint))
    route_fault = write_route(current, blueprint)

    pods = list(ours(current, kinds.POD).values())
    ready = rollout_verdict(deployment, pods, partial(_has_drained, current))
    if ready.holds:
        found.version = blueprint.spec.kubernetes.version if deployment["spec"]["replicas"] else None
        for file in old_files:
            cluster.delete(file)
    elif deployment["spec"]["replicas"]:
        ready = missing_file(current, blueprint, files) or ready
        notice_blocked_probes(current, blueprint, identity.ca_bundle, leaves[LeafName.SUPER_ADMIN].pair, pods)
    # Also in the middle of a rollout, so that a stuck one cannot hold up a revocation.
    if deployment.get("status", {}).get("readyReplicas") and deployment["spec"]["replicas"]:
        door = Door(blueprint.url(addresses.cluster_ip), identity.ca_bundle, leaves)
        serving = None if ready.holds else tenant.control_plane.running_version
        access = ensure_access(
            current, door, render_tenant_objects(blueprint, addresses, identity.ca_bundle, serving), pods
        )
        ready = access if ready.holds else ready
    if ready.holds and not deployment["spec"]["replicas"]:
        return _at_rest(current)
    if ready.holds and storage.reason not in WRITES_REFUSED:
        return address_fault or route_fault or ready
    return ready if storage.holds else storage


def _has_drained(current: Pass, pod: Document) -> bool:
    # An earlier pass has found so, and the pod may since have lost its address.
    if current.tenant.control_plane.phase == Phase.READY:
        return True
    port = api_server_port(pod)
    current.found.look_again |= port == Port.OPEN
    return port == Port.CLOSED


def _at_rest(current: Pass) -> ConditionState:
    tenant, found = current.tenant, current.found
    found.stopped = is_stopped_by_provider(tenant.control_plane)
    found.asleep = not found.stopped
    if tenant.suspension is not None:
        return ConditionState(False, "Suspended", f"The provider has suspended the tenant. {tenant.suspension}".strip())
    if found.stopped and (cause := found.verdicts[WITHIN_QUOTA]):
        return cause
    return ConditionState(
        False, "Sleeping", "The tenant has no pods. Wake it" + ("." if tenant.asleep else ", or scale it up.")
    )


def _owner(current: Pass) -> Document:
    # One applied with kubectl has been read already.
    resource = current.found.resource = current.found.resource or write_resource(current)
    return owner_reference(resource)


def _open_keys(current: Pass) -> tuple[Identity, Leaves]:
    if current.keys is None:
        message = "The tenant's keys are missing from the database. Restore them from a backup."
        raise NotYetError("IdentityMissing", message, watched=False)
    return open_keys(current.keys, current.vault)
