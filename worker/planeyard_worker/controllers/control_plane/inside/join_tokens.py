"""Writes join tokens into a tenant, once each: one that the tenant's admin deletes stays deleted."""

from functools import partial

from planeyard_core.credentials.tables import JOIN_SECRET, JoinTokenRow
from planeyard_worker.components.kubeadm import CLUSTER_INFO
from planeyard_worker.controllers.control_plane.inside.steps import first_fault
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError, RefusedError
from planeyard_worker.kube.kinds import CONFIG_MAP, SECRET
from planeyard_worker.render.tenant_objects.join_token import render_token, secret_name, signature, signature_key
from planeyard_worker.render.tenant_objects.parts import PUBLIC, SYSTEM

_TRIES = 3


class JoinTokens:
    def __init__(self, current: Pass, client: KubeClient) -> None:
        self._current = current
        self._tenant = Applier(client)

    def reconcile(self, *, can_join: bool) -> KubeError | None:
        """Revokes ended tokens. New ones are written only if `can_join`, that is, once what joining needs is there."""
        observed, (active, ended) = self._current.observed.inside, self._current.grants_of(JoinTokenRow)
        revocations = [partial(self._revoke, row) for row in ended if row.id not in observed.unbound]
        new = [partial(self._grant, row) for row in active if not row.bound_at and row.id not in observed.bound]
        return first_fault([*revocations, *(new if can_join else ())])

    def _revoke(self, row: JoinTokenRow) -> None:
        path = SECRET.path(SYSTEM, secret_name(row.token_id))
        if secret := self._tenant.get(path):
            # The API server takes no token whose Secret is being deleted, so a finalizer cannot keep it alive.
            self._tenant.delete(secret)
        self._set_signature(row, None)
        self._current.observed.inside.unbound.add(row.id)

    def _grant(self, row: JoinTokenRow) -> None:
        assert row.sealed_secret
        secret = self._current.vault.open(JOIN_SECRET, row.id, row.sealed_secret)
        self._tenant.apply_over(render_token(row.token_id, secret, row.expires_at), None)
        self._set_signature(row, secret)
        self._current.observed.inside.bound.add(row.id)

    def _set_signature(self, row: JoinTokenRow, secret: str | None) -> None:
        """Signs `cluster-info` with the token, or removes the signature if `secret` is None.

        The controller manager would do this too, but after a rollout it leads only some 15 s later.
        """
        key = signature_key(row.token_id)
        for tries_left in reversed(range(_TRIES)):
            live = self._tenant.get(CONFIG_MAP.path(PUBLIC, CLUSTER_INFO))
            data = live.get("data", {}) if live else {}
            if secret and "kubeconfig" not in data:
                raise RefusedError(404, f"the ConfigMap {CLUSTER_INFO} is missing")
            wanted = signature(data["kubeconfig"], row.token_id, secret) if secret else None
            try:
                if live and data.get(key) != wanted:
                    self._tenant.patch(live, {"data": {key: wanted}})
                return
            except RefusedError as error:
                if error.status != 409 or not tries_left:
                    raise
