"""Sees to it that the API servers load changed OIDC settings, and says whether they have.

An API server keeps its former settings for as long as it cannot reach the new issuer, so a written file proves nothing.
"""

import hashlib
from contextlib import suppress
from datetime import timedelta

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect
from planeyard_worker.controllers.control_plane.inside.replicas import holds_on_every_replica
from planeyard_worker.controllers.control_plane.state import AUTHENTICATION_PENDING, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render.authentication import admin_groups, authentication_config, has_authentication_config
from planeyard_worker.render.tenant_objects import parts
from planeyard_worker.runtime.result import DONE, Result

_ADMINS = "planeyard:oidc-admins"
_NUDGE = "planeyard.io/authentication"
# Kubernetes has this metric from 1.34 on.
_LOADED = rb'\napiserver_authentication_config_controller_last_config_info\{[^\n]*\bhash="sha256:([0-9a-f]{64})"'
_FIRST_MINOR_WITH_METRIC = 34
_IN_USE = ConditionState(True, "Loaded", "The API server has its OIDC settings.")
_PENDING = ConditionState(
    False,
    AUTHENTICATION_PENDING,
    "The API server still has its former OIDC settings. If this lasts, it cannot use the new issuer: check issuerUrl "
    "and caBundle, and read the log of kube-apiserver.",
)


def confirm_authentication(current: Pass, api: TenantApi) -> Result:
    blueprint, inside = current.blueprint, current.observed.inside
    digest = hashlib.sha256(authentication_config(blueprint).encode()).hexdigest()
    wanted = digest if blueprint.spec.oidc else None
    if wanted != current.plane.loaded_authentication:
        if api.url in inside.unreachable or not (current.observed.is_rolled_out and _is_loaded(current, api, digest)):
            inside.authentication = _PENDING
            return Result(again_in=timedelta(seconds=1 if current.is_operation_under_way else 30))
        current.note(loaded_authentication=wanted)
    inside.authentication = _IN_USE if wanted else None
    return DONE


def admins_binding(current: Pass, client: KubeClient) -> list[Document]:
    """No group is added while the former issuer is still trusted, since that may have other people in it."""
    groups = admin_groups(current.blueprint)
    if groups and current.observed.inside.authentication == _PENDING:
        live = client.get(kinds.CLUSTER_ROLE_BINDING.path(None, _ADMINS)) or {}
        groups = [name for name in groups if parts.group(name) in live.get("subjects", ())]
    binding = parts.binding(_ADMINS, "cluster-admin", [parts.group(name) for name in groups])
    # This label has it removed once it is no longer needed, as an addon's objects are.
    return [parts.labelled(binding, {parts.ADDON_LABEL: "oidc"})] if groups else []


def _is_loaded(current: Pass, api: TenantApi, digest: str) -> bool:
    spec = current.blueprint.spec
    with suppress(KubeError), connect(current, api) as client:
        # A kubelet updates a pod's files only about once a minute, unless the pod has changed.
        for pod in current.observed.pods:
            if pod["metadata"].get("annotations", {}).get(_NUDGE) != digest and not pod_state(pod).leaving:
                current.cluster.patch(pod, {"metadata": {"annotations": {_NUDGE: digest}}})
        if spec.kubernetes.minor < _FIRST_MINOR_WITH_METRIC or not has_authentication_config(spec):
            return True

        def has_it(replica: KubeClient) -> bool:
            return set(replica.find_in_metrics(_LOADED)) == {digest.encode()}

        return has_it(client) and holds_on_every_replica(client, api.replica_urls, has_it)
    return False
