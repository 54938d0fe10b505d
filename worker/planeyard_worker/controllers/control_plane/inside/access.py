"""Reconciles what is inside the tenant, such as the write block, the bindings, the addons and the join tokens."""

from contextlib import suppress
from dataclasses import replace

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.models.base import Document
from planeyard_core.workflows.schemas import WorkflowKind
from planeyard_worker.components.registry import render_tenant_objects
from planeyard_worker.controllers.control_plane.inside.authentication import admins_binding, confirm_authentication
from planeyard_worker.controllers.control_plane.inside.availability import ask_if_serving
from planeyard_worker.controllers.control_plane.inside.bindings import Bindings
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect, known_api
from planeyard_worker.controllers.control_plane.inside.encryption import encrypt_secrets
from planeyard_worker.controllers.control_plane.inside.faults import explain
from planeyard_worker.controllers.control_plane.inside.join_tokens import JoinTokens
from planeyard_worker.controllers.control_plane.inside.kamaji import remove_kamaji_webhooks
from planeyard_worker.controllers.control_plane.inside.leaders import free_dead_leaders
from planeyard_worker.controllers.control_plane.inside.manifests import reconcile_manifests
from planeyard_worker.controllers.control_plane.inside.objects import reconcile_objects
from planeyard_worker.controllers.control_plane.inside.old_keys import (
    nodes_on_old_keys,
    remove_inherited_tokens,
    remove_retired_keys,
    rotated_ca_for_addons,
)
from planeyard_worker.controllers.control_plane.inside.proxies import count_ready_proxies, is_proxy_pending
from planeyard_worker.controllers.control_plane.inside.replicas import holds_on_every_replica, replica_urls
from planeyard_worker.controllers.control_plane.inside.write_block import reconcile_write_block
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, Pass
from planeyard_worker.controllers.control_plane.status.rows import record_grants
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError, UnreachableError
from planeyard_worker.kube.kinds import NODE
from planeyard_worker.kube.nodes import count_nodes
from planeyard_worker.kube.pods import ready_replicas
from planeyard_worker.render.addresses import node_proxy_of
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.tenant_objects.newest_keys import render_newest_keys, restarted_for
from planeyard_worker.runtime.result import DONE, FAILED, Result


def serve_waiting_callers(current: Pass) -> Result:
    """Grants and revokes credentials first, so that neither waits for the management cluster or fails with it."""
    plane, is_awaited = current.plane, any(row.revoked_at or not row.bound_at for row in current.grants)
    if not is_awaited or plane.inheritance or plane.phase == Phase.DELETING or not (api := known_api(current)):
        return DONE
    # A fault is met again, and reported, by `reconcile_inside`.
    with suppress(KubeError), connect(current, api) as client:
        if not isinstance(Bindings(current, api, client).reconcile_requested(), UnreachableError):
            JoinTokens(current, client).reconcile(can_join=plane.first_ready_at is not None)
    with current.lease.transaction() as session:
        record_grants(session, current)
    return _result_of_grants(current)


def reconcile_inside(current: Pass) -> Result:
    """This runs in the middle of a rollout too, so that a stuck one cannot hold up a revocation."""
    observed, inside, keys = current.observed, current.observed.inside, current.keys
    # While it arrives, nothing may tell its nodes of a side that it could still go back from.
    if (
        not (observed.wants_pods and ready_replicas(observed.deployment))
        or current.plane.is_rehearsal
        or current.is_arriving
    ):
        return DONE
    assert observed.way_in
    api = TenantApi(*observed.way_in, keys.identity.ca_bundle, keys.leaves, replica_urls(current))
    # This and the manifests have clients of their own, so that neither uses up the time of the rest.
    result = confirm_authentication(current, api)
    try:
        with connect(current, api) as client:
            if not ask_if_serving(current, api, client):
                return FAILED
            inside.error = (
                remove_inherited_tokens(current, client)
                or _reconcile_parts(current, api, client)
                or _try_admin(current, api)
            )
    except KubeError as error:
        inside.error = error
    if inside.error:
        inside.cause = explain(current, api, inside.error)
    inside.was_reconciled = True
    result |= reconcile_manifests(current, api) | encrypt_secrets(current, api)
    return result | _result_of_grants(current) | (FAILED if inside.error else DONE)


def _result_of_grants(current: Pass) -> Result:
    inside = current.observed.inside
    return LOOK_AGAIN if inside.is_admin_unconfirmed or inside.unconfirmed - inside.bound - inside.unbound else DONE


def _reconcile_parts(current: Pass, api: TenantApi, client: KubeClient) -> KubeError | None:
    """The write block comes first, since the tenant's admin can make each other step use up the pass's time."""
    inside = current.observed.inside
    faults = [
        reconcile_write_block(current, client) or remove_kamaji_webhooks(current, client),
        Bindings(current, api, client).reconcile_all(),
        _reconcile_rendered(current, api, client),
    ]
    faults.append(JoinTokens(current, client).reconcile(can_join=bool(inside.objects or current.plane.first_ready_at)))
    faults.append(remove_retired_keys(current, client))
    # During a relocation the leader may be a pod of the other cluster.
    if not (current.workflow and current.workflow.kind == WorkflowKind.RELOCATE):
        with suppress(KubeError):
            free_dead_leaders(current, client, current.observed.pods)
    with suppress(KubeError):
        inside.nodes = count_nodes(client)
        if node_proxy_of(current.blueprint, current.addresses):
            inside.ready_proxies = count_ready_proxies(client)
        inside.on_old_keys = nodes_on_old_keys(client, current.keys.identity, current.now)
    return next(filter(None, faults), None)


def _reconcile_rendered(current: Pass, api: TenantApi, client: KubeClient) -> KubeError | None:
    observed = current.observed
    try:
        observed.addresses = replace(current.addresses, is_proxy_pending=is_proxy_pending(current, client))
        admins, addons_ca = admins_binding(current, client), rotated_ca_for_addons(current, client)
    except KubeError as error:
        return error
    serving = None if observed.is_rolled_out else current.plane.running_version
    objects = render_tenant_objects(current.blueprint, observed.addresses, api.ca_bundle, serving)
    newest_keys = render_newest_keys(current.keys.identity, has_retired_keys=bool(current.plane.retired_keys))
    return reconcile_objects(current, client, [*restarted_for(addons_ca, objects), *admins, *newest_keys])


def _try_admin(current: Pass, api: TenantApi) -> KubeError | None:
    observed = current.observed
    with connect(current, api, LeafName.ADMIN) as admin:
        try:
            _list_nodes(admin)
        except KubeError as error:
            return error
        if observed.is_rolled_out and current.plane.is_starting:
            try:
                holds_on_every_replica(admin, api.replica_urls, _list_nodes)
            except RefusedError:
                observed.inside.is_admin_unconfirmed = True
    return None


def _list_nodes(client: KubeClient) -> Document:
    return client.call("GET", NODE.path(), query={"limit": "1"})
