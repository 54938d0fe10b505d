"""The bindings inside a tenant: one for its admin kubeconfig, and one for each credential."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial

from planeyard_core.credentials.schemas import CREDENTIAL_PREFIX, CredentialRole, credential_username
from planeyard_core.credentials.tables import CredentialRow
from planeyard_core.models.base import Document
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi
from planeyard_worker.controllers.control_plane.inside.replicas import holds_on_every_replica
from planeyard_worker.controllers.control_plane.inside.steps import first_fault
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError
from planeyard_worker.kube.kinds import ACCESS_REVIEW, CLUSTER_ROLE_BINDING, path_of
from planeyard_worker.render.tenant_objects.bindings import (
    ACCESS_LABEL,
    admin_binding,
    credential_binding,
    credential_review,
    monitoring_role,
)

# After this long, a replica that still shows a revoked binding is not waited for, or it could keep the workers busy.
_LONGEST_LAG = timedelta(seconds=5)


class Bindings:
    """Writes and removes bindings, revocations first. Both public methods return the first error, if any."""

    def __init__(self, current: Pass, api: TenantApi, client: KubeClient) -> None:
        self._observed = current.observed.inside
        self._now = current.now
        self._client = client
        self._on_every_replica = partial(holds_on_every_replica, client, api.replica_urls)
        self._tenant = Applier(client)
        self._listed: dict[str, Document] = {}
        self._active, self._ended = current.grants_of(CredentialRow)

    def reconcile_requested(self) -> KubeError | None:
        new = (row for row in self._active if row.bound_at is None)
        return first_fault([*self._each(self._revoke, self._ended), *self._each(self._grant, new)])

    def reconcile_all(self) -> KubeError | None:
        shared: list[Callable[[], None]] = [self._prune, partial(self._bind, admin_binding())]
        return first_fault([*self._each(self._revoke, self._ended), *shared, *self._each(self._grant, self._active)])

    @staticmethod
    def _each(step: Callable[[CredentialRow], None], rows: Iterable[CredentialRow]) -> list[Callable[[], None]]:
        return [partial(step, row) for row in rows]

    def _revoke(self, row: CredentialRow) -> None:
        # It is fetched by name, since its holder could have removed our label or added a finalizer.
        path = CLUSTER_ROLE_BINDING.path(None, credential_username(row.id))
        if binding := self._tenant.get(path):
            if binding["metadata"].get("finalizers"):
                self._tenant.patch(binding, {"metadata": {"finalizers": None}, "subjects": None})
            self._tenant.delete(binding)
            if self._tenant.get(path):
                raise RefusedError(409, f"a finalizer keeps the binding {credential_username(row.id)}")
        is_recent = row.revoked_at and self._now - row.revoked_at < _LONGEST_LAG
        if is_recent and not self._on_every_replica(lambda replica: not replica.is_cached(path)):
            self._observed.unconfirmed.add(row.id)
        else:
            self._observed.unbound.add(row.id)

    def _prune(self) -> None:
        self._listed = self._tenant.items(CLUSTER_ROLE_BINDING, None, ACCESS_LABEL)
        wanted = {credential_username(row.id) for row in self._active}
        for name, binding in self._listed.items():
            if name.startswith(CREDENTIAL_PREFIX) and name not in wanted:
                self._tenant.delete(binding)

    def _bind(self, manifest: Document) -> None:
        binding = self._listed.get(manifest["metadata"]["name"]) or self._tenant.get(path_of(manifest))
        # A binding's role cannot be edited.
        if binding and binding["roleRef"] != manifest["roleRef"]:
            self._tenant.delete(binding)
            binding = None
        self._tenant.apply_over(manifest, binding)

    def _grant(self, row: CredentialRow) -> None:
        def is_allowed(client: KubeClient) -> object:
            return client.call("POST", ACCESS_REVIEW.path(), credential_review(row.id, row.role))["status"]["allowed"]

        if row.role == CredentialRole.MONITORING:
            self._tenant.apply(monitoring_role())
        self._bind(credential_binding(row.id, row.role))
        if row.bound_at is None and row.id not in self._observed.bound:
            # The authorizer reads from a cache, and a new cluster fills the `view` role only after a moment.
            if is_allowed(self._client) and self._on_every_replica(is_allowed):
                self._observed.bound.add(row.id)
            else:
                self._observed.unconfirmed.add(row.id)
