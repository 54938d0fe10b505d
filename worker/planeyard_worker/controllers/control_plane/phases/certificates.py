"""Issues a control plane's certificates when their names change, when they near expiry, and when someone asks."""

from collections.abc import Iterable

from planeyard_core.control_planes.keys import open_keys, store_leaves
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Keys, refresh_leaves
from planeyard_core.spec.resource import is_paused
from planeyard_worker.components.registry import wanted_leaves
from planeyard_worker.controllers.control_plane.objects import owned_objects
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.events import Event
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.secrets import ROTATE_ANNOTATION, Part
from planeyard_worker.runtime.result import DONE, Result

_HELD_BY = {
    Part.API_SERVER: (LeafName.API_SERVER,),
    Part.KUBELET_CLIENT: (LeafName.KUBELET_CLIENT,),
    Part.FRONT_PROXY_CLIENT: (LeafName.FRONT_PROXY_CLIENT,),
    Part.ADMIN_KUBECONFIG: (LeafName.ADMIN, LeafName.SUPER_ADMIN),
    Part.CONTROLLER_MANAGER_KUBECONFIG: (LeafName.CONTROLLER_MANAGER,),
    Part.SCHEDULER_KUBECONFIG: (LeafName.SCHEDULER,),
    Part.DATASTORE_CERTIFICATE: (LeafName.DATASTORE,),
    Part.KONNECTIVITY_CERTIFICATE: (LeafName.KONNECTIVITY,),
    Part.KONNECTIVITY_KUBECONFIG: (LeafName.KONNECTIVITY,),
    Part.API_SERVER_CONFIG: (LeafName.AUDIT_WEBHOOK,),
    Part.PROXY_CERTIFICATE: (LeafName.PROXY,),
}


def issue_certificates(current: Pass) -> Result:
    plane, blueprint, addresses = current.plane, current.blueprint, current.addresses
    assert current.sealed_keys
    identity, stored = open_keys(current.sealed_keys, current.vault)
    secrets = current.live_secrets = owned_objects(current, kinds.SECRET)
    live = {part: secret for part in Part if (secret := secrets.get(blueprint.name_of(part)))}
    asking = [part for part, secret in live.items() if _annotation(secret) == ""]
    kept = {name: leaf for name, leaf in stored.items() if name not in _leaves_in(asking)}
    ageless = _leaves_in(part for part, secret in live.items() if is_paused(secret))
    leaves = refresh_leaves(kept, wanted_leaves(blueprint, addresses, identity), current.now, plane.rotation, ageless)
    if leaves != stored:
        # They are stored before they are used, so that a lost Secret comes back the same and restarts nothing.
        with current.lease.transaction() as session:
            store_leaves(session, current.vault, plane.id, leaves)
    for part in asking:
        _answer(current, live[part], is_done=bool(_leaves_in([part]) & leaves.keys()))
    current.observed.keys = Keys(identity, leaves)
    return DONE


def _annotation(secret: Document) -> object:
    return secret["metadata"].get("annotations", {}).get(ROTATE_ANNOTATION)


def _leaves_in(parts: Iterable[Part]) -> set[str]:
    return {name for part in parts for name in _HELD_BY.get(part, ())}


def _answer(current: Pass, secret: Document, *, is_done: bool) -> None:
    value = f"{current.now:%Y-%m-%dT%H:%M:%SZ}" if is_done else "refused"
    current.cluster.patch(secret, {"metadata": {"annotations": {ROTATE_ANNOTATION: value}}})
    if not is_done:
        advice = "A CA or the service-account key is replaced in two phases, with `planeyard tenants rotate --target`."
        message = f"{secret['metadata']['name']} holds no certificate that is renewed. {advice}"
        current.observed.events.append(Event("RotationRefused", message, warning=True))
