"""Takes over what Kamaji has put inside a tenant, and leaves alone what would restart a pod there too early."""

from collections.abc import Sequence
from functools import partial

from planeyard_core.models.base import Document
from planeyard_worker.controllers.control_plane.inside.inventory import Inventory
from planeyard_worker.controllers.control_plane.inside.steps import first_fault
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.ownership import we_own
from planeyard_worker.render.tenant_objects.parts import ADDON_LABEL

_WEBHOOKS = ("kamaji-freeze", "kamaji-write-permissions")
# The API server in Kamaji's pod writes these itself.
_ENDPOINTS = (kinds.ENDPOINTS.name, kinds.ENDPOINT_SLICE.name)
_FOR_PODS = (kinds.DEPLOYMENT.name, kinds.DAEMON_SET.name, kinds.CONFIG_MAP.name)


def remove_kamaji_webhooks(current: Pass, client: KubeClient) -> KubeError | None:
    """Kamaji served them, and they refuse whatever they match while nothing answers."""

    def remove(name: str) -> None:
        if live := client.get(kinds.VALIDATING_WEBHOOKS.path(None, name)):
            Applier(client).delete(live)

    return first_fault(partial(remove, name) for name in _WEBHOOKS) if current.plane.kamaji_pods else None


def beside_kamaji_pods(wanted: Sequence[Document], present: Inventory) -> list[Document]:
    """Returns the manifests without what would change a pod of Kamaji's addons. Those objects only get our labels."""

    def is_left(manifest: Document) -> bool:
        live = present.get(kinds.path_of(manifest))
        is_for_pods = manifest["kind"] in _FOR_PODS and ADDON_LABEL in manifest["metadata"]["labels"]
        return is_for_pods and live is not None and not we_own(live, "spec") and not we_own(live, "data")

    return [
        {key: manifest[key] for key in ("apiVersion", "kind", "metadata")} if is_left(manifest) else manifest
        for manifest in wanted
        if manifest["kind"] not in _ENDPOINTS
    ]
