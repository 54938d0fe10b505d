"""Issues a tenant's certificates when their names change, when they near expiry, and when someone asks."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

from sqlalchemy import update

from planeyard_core.control_planes.schemas import CertificateStatus
from planeyard_core.control_planes.tables import LEAVES, ControlPlaneRow, KeysRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import AUTHORITIES_VALID, ConditionState
from planeyard_core.pki.identity import Identity, Leaves, refresh_leaves
from planeyard_core.spec.resource import is_paused
from planeyard_core.tenants.schemas import CA_ROTATION_REFUSED
from planeyard_worker.components.registry import wanted_leaves
from planeyard_worker.kube.events import Event
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.secrets import Part

ROTATE_ANNOTATION = "certs.kamaji.clastix.io/rotate"

_WARN_BEFORE_CA_EXPIRY = timedelta(days=365)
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
}


def settle_leaves(
    current: Pass,
    blueprint: Blueprint,
    addresses: Addresses,
    keys: tuple[Identity, Leaves],
    secrets: Mapping[str, Document],
) -> Leaves:
    """`secrets` are the tenant's, by name, as they are on the cluster."""
    tenant, (identity, stored) = current.tenant, keys
    live = {part: secret for part in Part if (secret := secrets.get(blueprint.name_of(part)))}
    asking = [part for part, secret in live.items() if _annotation(secret) == ""]
    kept = {name: leaf for name, leaf in stored.items() if name not in _leaves_in(asking)}
    ageless = _leaves_in(part for part, secret in live.items() if is_paused(secret))
    leaves = refresh_leaves(
        kept, wanted_leaves(blueprint, addresses, identity), current.now, tenant.control_plane.rotation, ageless
    )
    if leaves != stored or addresses.cluster_ip != tenant.control_plane.service_address:
        _store(current, leaves, addresses.cluster_ip)
    for part in asking:
        _answer(current, live[part], is_done=bool(_leaves_in([part]) & leaves.keys()))
    _report_expiry(current, identity, leaves)
    return leaves


def _annotation(secret: Document) -> object:
    return secret["metadata"].get("annotations", {}).get(ROTATE_ANNOTATION)


def _leaves_in(parts: Iterable[Part]) -> set[str]:
    return {name for part in parts for name in _HELD_BY.get(part, ())}


def _store(current: Pass, leaves: Leaves, address: str) -> None:
    """Before they are used, so that a lost Secret comes back the same and restarts nothing."""
    tenant_id = current.tenant.id
    with current.lease.transaction() as session:
        sealed = current.vault.seal(LEAVES, tenant_id, leaves)
        session.execute(update(KeysRow).filter_by(control_plane_id=tenant_id).values(sealed_leaves=sealed))
        session.execute(update(ControlPlaneRow).filter_by(id=tenant_id).values(service_address=address))


def _answer(current: Pass, secret: Document, *, is_done: bool) -> None:
    value = f"{current.now:%Y-%m-%dT%H:%M:%SZ}" if is_done else "refused"
    current.cluster.patch(secret, {"metadata": {"annotations": {ROTATE_ANNOTATION: value}}})
    if not is_done:
        message = f"{secret['metadata']['name']} holds no certificate that is renewed, and {CA_ROTATION_REFUSED}."
        current.found.events.append(Event("RotationRefused", message, warning=True))


def _report_expiry(current: Pass, identity: Identity, leaves: Leaves) -> None:
    authorities = {"ca": identity.cas[0].expires_at, "front-proxy-ca": identity.front_proxy_cas[0].expires_at}
    dates = authorities | {name: leaves[name].pair.expires_at for name in sorted(leaves)}
    current.found.certificates = [CertificateStatus(name=name, expires_at=at).document() for name, at in dates.items()]
    name, soonest = min(authorities.items(), key=lambda entry: entry[1])
    message = f"The tenant's {name} expires on {soonest:%Y-%m-%d}, and cannot be rotated. Clone the tenant before then."
    is_near = soonest - current.now < _WARN_BEFORE_CA_EXPIRY
    current.found.verdicts[AUTHORITIES_VALID] = ConditionState(False, "CaExpiring", message) if is_near else None
