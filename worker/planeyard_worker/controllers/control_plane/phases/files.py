"""Writes the Secrets and the ConfigMaps that the pods mount, and removes those that they no longer do."""

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.spec.files import files_used, is_provided
from planeyard_core.spec.reserved import EGRESS_CONFIG
from planeyard_worker.components.registry import render_config_maps, render_secrets
from planeyard_worker.controllers.control_plane.objects import owned_objects
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.render.blueprint import COMPONENT_LABEL
from planeyard_worker.render.files import FILE_COMPONENT, render_files
from planeyard_worker.render.secrets import Part, checksum_annotation, texts_of
from planeyard_worker.runtime.result import DONE, Result

_OPTIONAL = (
    FILE_COMPONENT,
    EGRESS_CONFIG,
    Part.KONNECTIVITY_CERTIFICATE,
    Part.KONNECTIVITY_KUBECONFIG,
    Part.PROXY_CERTIFICATE,
)


def write_mounted_files(current: Pass) -> Result:
    blueprint, addresses = current.blueprint, current.addresses
    secrets, config_maps = render_secrets(blueprint, addresses, current.keys), render_config_maps(blueprint, addresses)
    current.observed.secrets, current.observed.config_maps = secrets, config_maps
    if current.keeps_kamaji_pods:
        current.observed.secrets = {part: _as_kamaji_left_it(current, ours) for part, ours in secrets.items()}
        return DONE
    listed = (*current.live_secrets.values(), *owned_objects(current, kinds.CONFIG_MAP).values())
    unmatched = {kinds.path_of(live): live for live in listed}
    ours = (*secrets.values(), *config_maps.values())
    current.cluster.apply_all([(manifest, unmatched.pop(kinds.path_of(manifest), None)) for manifest in ours])
    # The caller's files can be large, so each has a request and a deadline of its own.
    for manifest in render_files(blueprint, current.files):
        live = unmatched.pop(kinds.path_of(manifest), None)
        # A Secret cannot change its type, as it has to when it enters or leaves `imagePullSecrets`.
        if live and live.get("type", "Opaque") != manifest.get("type", "Opaque"):
            current.cluster.delete(live)
            live = None
        current.cluster.apply_over(manifest, live)
    current.unused_files = [
        live for live in unmatched.values() if live["metadata"]["labels"].get(COMPONENT_LABEL) in _OPTIONAL
    ]
    return DONE


def _as_kamaji_left_it(current: Pass, ours: Document) -> Document:
    """Returns the Secret whose checksum the status is to show."""
    live = current.live_secrets.get(ours["metadata"]["name"])
    if live is None:
        return ours
    annotations = checksum_annotation(texts_of(live)) | live["metadata"].get("annotations", {})
    return live | {"metadata": live["metadata"] | {"annotations": annotations}}


def remove_unused_files(current: Pass) -> Result:
    """Removes them only once the rollout is complete, since old pods may still mount them."""
    if current.observed.is_rolled_out:
        for file in current.unused_files:
            current.cluster.delete(file)
    return DONE


def missing_file(current: Pass) -> ConditionState | None:
    """Looks for a missing Secret or ConfigMap that the pods wait for. The kubelet reports that only in an event."""
    blueprint, files = current.blueprint, current.files
    for kind, name, optional in files_used(blueprint.spec):
        if optional or files.has(kind, name) or is_provided(kind, name, blueprint.name):
            continue
        path = (kinds.SECRET if kind == "Secret" else kinds.CONFIG_MAP).path(blueprint.namespace, name)
        if not current.cluster.exists(path):
            message = f"The pods need the {kind} {name}. Add it to files, or create it in {blueprint.namespace}."
            return ConditionState(False, "FileMissing", message)
    return None
