"""Says for how long an adopted control plane keeps the pods, the Secrets and the addons that Kamaji has made."""

import hashlib
import json
from datetime import datetime, timedelta

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.models.base import Document, Model
from planeyard_core.models.merge import merge, nested
from planeyard_core.pki.certificates import LEAF_LIFETIME
from planeyard_core.pki.identity import RENEW_BEFORE_EXPIRY, Identity, KeyTarget
from planeyard_core.pki.rotation import key_ids
from planeyard_core.spec.merging.layers import REPLICAS

# Kamaji's certificates are not renewed, so its pods are replaced this long before the first of them expires.
_REPLACED_BEFORE_EXPIRY = timedelta(days=7)


class KamajiPods(Model):
    is_kept: bool
    """Once this is false, they are being replaced."""
    secrets: list[str]
    """These are the names of the Secrets that Kamaji had made."""
    expiries: dict[str, datetime]
    """This has the end of each of Kamaji's certificates."""
    adopted_at: datetime
    settings: str = ""
    """This is `settings_digest` from the time of the adoption."""
    inputs: str | None = None
    """This is a digest of what else pods depend on, such as the address, from the first pass after the adoption."""

    @property
    def kept_until(self) -> datetime:
        # The certificates that were issued for our own pods at the adoption are inputs too, and are then renewed.
        renewal = self.adopted_at + LEAF_LIFETIME - RENEW_BEFORE_EXPIRY - timedelta(days=1)
        return min(renewal, min(self.expiries.values()) - _REPLACED_BEFORE_EXPIRY)

    def stored(self, **changes: object) -> Document:
        return self.model_copy(update=changes).model_dump(mode="json")


def kamaji_pods_of(plane: ControlPlaneRow) -> KamajiPods | None:
    return KamajiPods.model_validate(plane.kamaji_pods) if plane.kamaji_pods else None


def keeps_kamaji_pods(plane: ControlPlaneRow) -> bool:
    return bool(plane.kamaji_pods and plane.kamaji_pods["isKept"])


def kept_spec(plane: ControlPlaneRow) -> Document:
    """Returns the part of the spec whose change ends the time of Kamaji's pods."""
    spec = spec_of(plane)
    # Kamaji gives konnectivity's server the number of replicas as a flag.
    free = ("writePermissions", "controlPlane.deployment.strategy", *(() if spec.konnectivity else (REPLICAS,)))
    return _without_false(merge(spec.document(), *(nested(path, None) for path in free)))


def settings_digest(plane: ControlPlaneRow, identity: Identity) -> str:
    keys = [key_ids(identity, target) for target in KeyTarget]
    settings = [kept_spec(plane), keys, plane.rotation, bool(plane.refreshed_at), plane.storage_name]
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def _without_false(document: Document) -> Document:
    """Kamaji's CRD filled in `false` where a Go client writes nothing, and ours does not."""
    return {
        key: _without_false(value) if isinstance(value, dict) else value
        for key, value in document.items()
        if value is not False
    }
