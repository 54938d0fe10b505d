"""Finds what in a tenant still depends on an old key, and takes a retired key out of the objects that hold it."""

import json
from base64 import b64decode, urlsafe_b64decode
from contextlib import suppress
from datetime import datetime, timedelta

from planeyard_core.models.merge import at_path
from planeyard_core.pki.certificates import public_key_pin
from planeyard_core.pki.identity import Identity, KeyTarget
from planeyard_core.pki.rotation import key_ids
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import CONFIG_MAP, SECRET
from planeyard_worker.kube.nodes import node_metadata
from planeyard_worker.render.tenant_objects.newest_keys import MOVED_ANNOTATION
from planeyard_worker.render.tenant_objects.parts import SYSTEM

# A kubelet renews a pod's token once it is 48 minutes old, and a client reads the file again within a minute.
_TOKENS_RENEWED_AFTER = timedelta(hours=1)
_EXTENSION_TRUST = CONFIG_MAP.path(SYSTEM, "extension-apiserver-authentication")


def nodes_on_old_keys(client: KubeClient, identity: Identity, now: datetime) -> dict[KeyTarget, list[str]]:
    """A node depends on the old key if it joined before the new one was in use, and has not been moved since."""
    started = {target: overlap.in_use_since for target, overlap in identity.overlaps.items() if overlap.in_use_since}
    found: dict[KeyTarget, list[str]] = {target: [] for target in started}
    if (since := started.get(KeyTarget.SERVICE_ACCOUNT_KEY)) and now > since + _TOKENS_RENEWED_AFTER:
        del started[KeyTarget.SERVICE_ACCOUNT_KEY]
    newest = {target: key_ids(identity, target)[0] for target in started}
    for node in node_metadata(client) if started else ():
        moved_to = node.get("annotations", {}).get(MOVED_ANNOTATION, "").split(",")
        for target, since in started.items():
            if datetime.fromisoformat(node["creationTimestamp"]) <= since and newest[target] not in moved_to:
                found[target].append(node["name"])
    return found


def rotated_ca_for_addons(current: Pass, client: KubeClient) -> str | None:
    """Returns the pin of the newest CA that a pod would be given now, unless that is the tenant's first."""
    identity = current.keys.identity
    retired = any(key_id.startswith("sha256:") for key_id in current.plane.retired_keys)
    if not (retired or KeyTarget.CA in identity.overlaps):
        return None
    published = (client.get(CONFIG_MAP.path(SYSTEM, "kube-root-ca.crt")) or {}).get("data", {}).get("ca.crt", "")
    overlap = identity.overlaps.get(KeyTarget.CA)
    oldest_first = identity.cas[::-1] if overlap and overlap.is_switched else identity.cas
    rotated = oldest_first if retired else oldest_first[1:]
    return next((public_key_pin(ca.certificate) for ca in reversed(rotated) if ca.certificate in published), None)


def remove_inherited_tokens(current: Pass, client: KubeClient) -> KubeError | None:
    """A clone's tokens were signed by its original, and are emptied before anyone gets a credential for the clone."""
    if not current.plane.inheritance:
        return None
    try:
        _empty_foreign_tokens(client, current.keys.identity, is_clone=True)
    except KubeError as error:
        return error
    current.note(inheritance=None)
    return None


def remove_retired_keys(current: Pass, client: KubeClient) -> KubeError | None:
    """This waits for the last pod from before the rotation to go, which would write its keys back."""
    if not (current.plane.has_retired_keys_inside and current.observed.is_rolled_out) or current.workflow:
        return None
    try:
        _empty_foreign_tokens(client, current.keys.identity, is_clone=False)
        _narrow_extension_trust(Applier(client), current.keys.identity)
    except KubeError as error:
        return error
    current.note(has_retired_keys_inside=False)
    return None


def _empty_foreign_tokens(client: KubeClient, identity: Identity, *, is_clone: bool) -> None:
    """Empties each long-lived token that no trusted key has signed. The controller manager fills it again."""
    inside, trusted = Applier(client), key_ids(identity, KeyTarget.SERVICE_ACCOUNT_KEY)
    for item in client.all_items(SECRET, fields="type=kubernetes.io/service-account-token"):
        secret, token = item | {"kind": SECRET.name}, item.get("data", {}).get("token")
        if token and _signer_of(token) not in trusted:
            if not secret.get("immutable"):
                inside.patch(secret, {"data": {"token": None}})
            elif is_clone:
                inside.delete(secret)


def _signer_of(encoded: str) -> object:
    # The tenant's admin can put anything into the Secret.
    with suppress(ValueError, RecursionError):
        return at_path(json.loads(urlsafe_b64decode(b64decode(encoded).partition(b".")[0] + b"==")), "kid")
    return None


def _narrow_extension_trust(inside: Applier, identity: Identity) -> None:
    """Aggregated API servers trust the CAs in this ConfigMap. The API server only ever adds to them."""
    wanted = {"client-ca-file": identity.ca_bundle, "requestheader-client-ca-file": identity.front_proxy_bundle}
    if (live := inside.get(_EXTENSION_TRUST)) and not wanted.items() <= live.get("data", {}).items():
        inside.patch(live, {"data": wanted})
