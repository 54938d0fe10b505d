"""Objects that come and go with the spec. Only one that bears the tenant's id is ever removed."""

from collections.abc import Sequence

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.spec.files import Files, files_used, is_provided
from planeyard_core.spec.reserved import EGRESS_CONFIG
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import NotOursError
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.blueprint import COMPONENT_LABEL, Blueprint, tenant_of, tenant_selector
from planeyard_worker.render.files import FILE_COMPONENT
from planeyard_worker.render.secrets import Part

_OPTIONAL = (FILE_COMPONENT, EGRESS_CONFIG, Part.KONNECTIVITY_CERTIFICATE, Part.KONNECTIVITY_KUBECONFIG)


def write_or_remove(current: Pass, kind: kinds.Kind, manifest: Document | None, name: str = "") -> Document | None:
    """Unless given, the name is the tenant's."""
    tenant, cluster = current.tenant, current.cluster
    live = cluster.get(kind.path(tenant.control_plane.namespace, name or tenant.control_plane.resource_name))
    if manifest:
        return cluster.apply_over(manifest, live)
    if live and tenant_of(live) == str(tenant.id):
        cluster.delete(live)
    return None


def ours(current: Pass, kind: kinds.Kind) -> dict[str, Document]:
    return current.cluster.items(kind, current.tenant.control_plane.namespace, tenant_selector(current.tenant.id))


def write_mounted(current: Pass, manifests: Sequence[Document], live_secrets: dict[str, Document]) -> list[Document]:
    """Writes Secrets and ConfigMaps. Returns those that are no longer wanted, which old pods may still need."""
    unwanted: list[Document] = []
    for kind, listed in ((kinds.SECRET, live_secrets), (kinds.CONFIG_MAP, ours(current, kinds.CONFIG_MAP))):
        wanted = {item["metadata"]["name"]: item for item in manifests if item["kind"] == kind.name}
        current.cluster.apply_all(wanted.values(), listed)
        files = (live for live in listed.values() if live["metadata"]["labels"].get(COMPONENT_LABEL) in _OPTIONAL)
        unwanted += [live for live in files if live["metadata"]["name"] not in wanted]
    return unwanted


def missing_file(current: Pass, blueprint: Blueprint, files: Files) -> ConditionState | None:
    """The kubelet tells of this only in an event."""
    for kind, name, optional in files_used(blueprint.spec):
        if optional or files.has(kind, name) or is_provided(kind, name, blueprint.name):
            continue
        path = (kinds.SECRET if kind == "Secret" else kinds.CONFIG_MAP).path(blueprint.namespace, name)
        if not current.cluster.exists(path):
            message = f"The pods need the {kind} {name}. Add it to files, or create it in {blueprint.namespace}."
            return ConditionState(False, "FileMissing", message)
    return None


def name_taken(error: NotOursError) -> ConditionState:
    return ConditionState(False, "NameTaken", f"Someone else owns {error}. Remove it, or give the tenant another name.")
