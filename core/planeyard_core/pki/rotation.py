"""The steps by which a new key takes an old one's place. Pods are replaced after each, so none ever meets a stranger.

trust_new -> sign_with_new -> (clients move over) -> drop_old -> finished
"""

import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from planeyard_core.pki.certificates import KeyPair, cross_signed, new_ca, public_key_pin
from planeyard_core.pki.identity import Identity, KeyTarget, Overlap
from planeyard_core.pki.spare_keys import SPARE_KEYS

_LISTS = {KeyTarget.CA: ("cas", "front_proxy_cas"), KeyTarget.SERVICE_ACCOUNT_KEY: ("service_account_keys",)}
EXPIRES_SOON = timedelta(days=365)


def trust_new(identity: Identity, target: KeyTarget, now: datetime) -> Identity:
    identity = replace(identity, overlaps=identity.overlaps | {target: Overlap(started_at=now)})
    if target == KeyTarget.SERVICE_ACCOUNT_KEY:
        return replace(identity, service_account_keys=(*identity.service_account_keys, SPARE_KEYS.take()))
    # Some TLS libraries take a cross-certificate for a root if both CAs have one name.
    suffix = secrets.token_hex(4)
    return replace(
        identity,
        cas=(*identity.cas, cross_signed(new_ca(f"kubernetes-{suffix}", now), identity.cas[0], now)),
        front_proxy_cas=(*identity.front_proxy_cas, new_ca(f"front-proxy-ca-{suffix}", now)),
    )


def sign_with_new(identity: Identity, target: KeyTarget) -> Identity:
    return _sliced(advanced(identity, target, is_switched=True), target, slice(None, None, -1))


def advanced(identity: Identity, target: KeyTarget, **progress: Any) -> Identity:
    return replace(identity, overlaps=identity.overlaps | {target: replace(identity.overlaps[target], **progress)})


def drop_old(identity: Identity, target: KeyTarget) -> Identity:
    return _sliced(identity, target, slice(1))


def finished(identity: Identity, target: KeyTarget) -> Identity:
    return replace(identity, overlaps={other: one for other, one in identity.overlaps.items() if other != target})


def _sliced(identity: Identity, target: KeyTarget, part: slice) -> Identity:
    return replace(identity, **{name: getattr(identity, name)[part] for name in _LISTS[target]})


def key_ids(identity: Identity, target: KeyTarget) -> list[str]:
    """Returns a public name for each trusted key, that of the one which signs first."""
    if target == KeyTarget.CA:
        return [public_key_pin(ca.certificate) for ca in identity.cas]
    return [key.key_id for key in identity.service_account_keys]


def without_retired(identity: Identity, retired: Collection[str], now: datetime) -> Identity:
    """Returns the keys of a backup without those that a rotation has dropped since. New ones stand in where needed."""
    for target in KeyTarget:
        while any(key_id in retired for key_id in key_ids(identity, target)):
            if len(key_ids(identity, target)) == 1:
                identity = trust_new(identity, target, now)
            if not identity.overlaps[target].is_switched:
                identity = sign_with_new(identity, target)
            identity = finished(drop_old(identity, target), target)
    return identity


def is_near_its_end(ca: KeyPair, now: datetime) -> bool:
    """A CA that someone has brought may last only months, and must not count as old from its first day."""
    return ca.expires_at - now < min(EXPIRES_SOON, ca.lifetime / 3)
