"""The part of a pass that goes inside the tenant: the admin binding, and one binding for each credential."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import TENANT_OBJECTS_READY, Verdict
from planeyard_core.models.credential import CREDENTIAL_PREFIX, credential_username
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.store.tables import CredentialRow
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import KubeError, RefusedError, UnreachableError
from planeyard_worker.kube.kinds import ACCESS_REVIEW, CLUSTER_ROLE_BINDING, NAMESPACE, NODE, path_of
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.access import ACCESS_LABEL, admin_binding, credential_binding, credential_review
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName

_READY = Verdict(True, "Ready", "The control plane answers through its Service.")


def ensure_access(current: Pass, blueprint: Blueprint, address: str, identity: Identity, leaves: Leaves) -> Verdict:
    """Whether the tenant is usable. Its owner can break what is inside it, so only the first Ready waits for that."""

    def dial(login: LeafName) -> AbstractContextManager[KubeClient]:
        current.lease.hold()
        return tenant_client(blueprint.url(address), blueprint.service_name, identity.ca_bundle, leaves[login].pair)

    def try_admin() -> None:
        with dial(LeafName.ADMIN) as admin:
            admin.call("GET", NODE.path(), query={"limit": "1"})

    found = current.found
    with dial(LeafName.SUPER_ADMIN) as client:
        try:
            client.call("GET", NAMESPACE.path(), query={"limit": "1"})
        except KubeError as error:
            found.retry = True
            message = f"The API server cannot be used at {blueprint.url(address)}: {error}."
            return Verdict(False, "ApiServerUnreachable", message)
        fault = _first_fault([*_binding_steps(current, client), try_admin])

    if fault is None:
        found.verdicts[TENANT_OBJECTS_READY] = Verdict(True, "Applied", "The tenant's bindings are in place.")
        return _READY
    found.retry = True
    message = f"The tenant does not take its bindings; check its admission webhooks and policies. Cause: {fault}"
    blocked = found.verdicts[TENANT_OBJECTS_READY] = Verdict(False, "TenantObjectsBlocked", message)
    return _READY if current.tenant.first_ready_at else blocked


def _first_fault(steps: list[Callable[[], None]]) -> KubeError | None:
    """A refused step does not hold up the others. A silent tenant does, or it would cost a timeout each."""
    faults: list[KubeError] = []
    for step in steps:
        try:
            step()
        except KubeError as error:
            faults.append(error)
            if isinstance(error, UnreachableError):
                break
    return next(iter(faults), None)


def _binding_steps(current: Pass, client: KubeClient) -> list[Callable[[], None]]:
    """Revocations come first."""
    tenant = Applier(client, current.lease.hold)
    live: dict[str, Document] = {}
    active = [row for row in current.credentials if not row.revoked_at and row.expires_at > current.now]
    ended = [row for row in current.credentials if row not in active]

    def unbind(row: CredentialRow) -> None:
        # By name, since its holder could have taken our label off.
        if binding := tenant.get(CLUSTER_ROLE_BINDING.path(None, credential_username(row.id))):
            tenant.delete(binding)
            if tenant.get(path_of(binding)):
                raise RefusedError(409, f"a finalizer keeps the binding {binding['metadata']['name']}")
        current.found.unbound.append(row.id)

    def prune() -> None:
        live.update(tenant.items(CLUSTER_ROLE_BINDING, None, ACCESS_LABEL))
        wanted = {credential_username(row.id) for row in active}
        for name, binding in live.items():
            if name.startswith(CREDENTIAL_PREFIX) and name not in wanted:
                tenant.delete(binding)

    def bind(manifest: Document) -> None:
        binding = live.get(manifest["metadata"]["name"]) or tenant.get(path_of(manifest))
        # A binding's role cannot be edited.
        if binding and binding["roleRef"] != manifest["roleRef"]:
            tenant.delete(binding)
            binding = None
        tenant.apply_over(manifest, binding)

    def grant(row: CredentialRow) -> None:
        bind(credential_binding(row.id, row.role))
        if row.bound_at is None:
            # The authorizer reads from a cache, and a new cluster fills the `view` role only after a moment.
            if client.call("POST", ACCESS_REVIEW.path(), credential_review(row.id))["status"]["allowed"]:
                current.found.bound.append(row.id)
            else:
                current.found.retry = True

    return [
        *(partial(unbind, row) for row in ended),
        prune,
        partial(bind, admin_binding()),
        *(partial(grant, row) for row in active),
    ]
