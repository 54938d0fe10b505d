"""Tells a tenant's nodes which keys to move to. The command that moves a node reads this, and marks the node."""

from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import key_ids
from planeyard_worker.render.tenant_objects import parts

MOVED_ANNOTATION = "planeyard.io/keys"
_NAME = "planeyard-keys"


def render_newest_keys(identity: Identity) -> list[Document]:
    """Returns nothing for a tenant that has never rotated, and nothing while a rotation is still starting."""
    has_rotated = identity.overlaps or identity.cas[0].chain
    if not has_rotated or not all(overlap.in_use_since for overlap in identity.overlaps.values()):
        return []
    data = {
        "ca.crt": "".join(dict.fromkeys(ca.certificate for ca in (identity.cas[0], identity.issuer))),
        "keys": ",".join(key_ids(identity, target)[0] for target in KeyTarget),
    }
    objects = parts.readable(parts.config_map(_NAME, data), _NAME, [parts.group("system:nodes")])
    # This label has them removed once they are no longer needed, as those of an addon are.
    return [parts.labelled(item, {parts.ADDON_LABEL: _NAME}) for item in objects]
