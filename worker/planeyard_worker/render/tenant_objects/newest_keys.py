"""Tells a tenant's nodes which keys to move to. The command that moves a node reads this, and marks the node."""

from collections.abc import Iterable, Iterator

from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge, nested
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import key_ids
from planeyard_core.spec import reserved
from planeyard_worker.render.tenant_objects import parts

MOVED_ANNOTATION = "planeyard.io/keys"
_NAME = "planeyard-keys"


def render_newest_keys(identity: Identity, *, has_retired_keys: bool) -> list[Document]:
    """Returns nothing for a tenant that has never rotated, and nothing while a rotation is still starting."""
    has_rotated = identity.overlaps or has_retired_keys
    if not has_rotated or not all(overlap.in_use_since for overlap in identity.overlaps.values()):
        return []
    data = {
        "ca.crt": "".join(dict.fromkeys(ca.certificate for ca in (identity.cas[0], identity.issuer))),
        "keys": ",".join(key_ids(identity, target)[0] for target in KeyTarget),
    }
    objects = parts.readable(parts.config_map(_NAME, data), _NAME, [parts.group("system:nodes")])
    # This label has them removed once they are no longer needed, as those of an addon are.
    return [parts.labelled(item, {parts.ADDON_LABEL: _NAME}) for item in objects]


def restarted_for(ca_pin: str | None, objects: Iterable[Document]) -> Iterator[Document]:
    """Has the addons' pods replaced for a new CA, since a program reads its CA only when it starts.

    The proxy on the nodes has the CA in its own configuration, and follows that.
    """
    restart = nested("spec.template.metadata.annotations", {"planeyard.io/ca": ca_pin})
    for item in objects:
        is_addon = "template" in item.get("spec", {}) and item["metadata"]["name"] != reserved.PROXY
        yield merge(item, restart) if ca_pin and is_addon else item
