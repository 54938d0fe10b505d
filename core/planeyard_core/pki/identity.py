"""Defines a control plane's identity, which only a rotation changes, and the leaf certificates issued with it."""

import secrets
from base64 import b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple, Self

from planeyard_core.pki.certificates import KeyPair, SigningKey, Subject, issue, new_ca
from planeyard_core.pki.spare_keys import SPARE_KEYS

RENEW_BEFORE_EXPIRY = timedelta(days=90)
# Among the encryption keys this stands for no encryption, which is how Kamaji stores Secrets.
UNENCRYPTED = ""
# A leaf with this fingerprint was read from a Secret, and is taken to be what is wanted.
AS_FOUND = ""


def new_encryption_key() -> str:
    return b64encode(secrets.token_bytes(32)).decode()


class KeyTarget(StrEnum):
    """Names what can be rotated. The front-proxy CA goes with the CA."""

    CA = "ca"
    SERVICE_ACCOUNT_KEY = "serviceAccountKey"


@dataclass(frozen=True)
class Overlap:
    """Says how far a rotation has got, during which an old and a new key are both trusted."""

    started_at: datetime
    is_switched: bool = False
    """The new key is the one that signs."""
    in_use_since: datetime | None = None
    """Since then no pod of the control plane has signed with the old key."""
    is_ending: bool = False
    """Its completion has been asked for."""


@dataclass(frozen=True)
class Identity:
    """Holds the lasting keys. The first entry of each list signs, and a second is trusted too during a rotation."""

    cas: tuple[KeyPair, ...]
    front_proxy_cas: tuple[KeyPair, ...]
    service_account_keys: tuple[SigningKey, ...]
    datastore_password: str = field(repr=False)
    encryption_keys: tuple[str, ...] = field(repr=False)
    """These keys, in base64, encrypt the tenant's Secrets at rest."""
    overlaps: dict[KeyTarget, Overlap] = field(default_factory=dict)

    @classmethod
    def generate(cls, now: datetime) -> Self:
        return cls(
            cas=(new_ca("kubernetes", now),),
            front_proxy_cas=(new_ca("front-proxy-ca", now),),
            service_account_keys=(SPARE_KEYS.take(),),
            datastore_password=secrets.token_hex(24),
            encryption_keys=(new_encryption_key(),),
        )

    def also_reading(self, encryption_keys: tuple[str, ...]) -> Self:
        """Returns a copy that can also decrypt with these keys, for a clone that gets another tenant's Secrets."""
        return replace(self, encryption_keys=(*self.encryption_keys, *encryption_keys))

    @property
    def writes_unencrypted(self) -> bool:
        return self.encryption_keys[0] == UNENCRYPTED

    def encrypting(self) -> Self:
        """Returns a copy that encrypts. It still reads what is not encrypted, which an old backup can bring back."""
        return replace(self, encryption_keys=(*filter(None, self.encryption_keys), UNENCRYPTED))

    @property
    def ca_bundle(self) -> str:
        return "".join(ca.certificate for ca in self.cas)

    @property
    def front_proxy_bundle(self) -> str:
        return "".join(ca.certificate for ca in self.front_proxy_cas)

    @property
    def public_signing_keys(self) -> str:
        return "".join(key.public_key for key in self.service_account_keys)

    @property
    def issuer(self) -> KeyPair:
        """Returns the CA of the control plane's own certificates, which nodes and old clients have to accept.

        That stays the old one until a rotation ends if the old one could not cross-sign the new.
        """
        overlap = self.overlaps.get(KeyTarget.CA)
        is_unknown_to_clients = overlap and overlap.is_switched and not (overlap.is_ending or self.cas[0].chain)
        return self.cas[1] if is_unknown_to_clients else self.cas[0]


@dataclass(frozen=True)
class Leaf:
    pair: KeyPair
    fingerprint: str
    rotation: int = 0
    """This many rotations of the control plane had been asked for when the leaf was issued."""


Leaves = dict[str, Leaf]


def refresh_leaves(
    current: Leaves,
    wanted: Mapping[str, tuple[KeyPair, Subject]],
    now: datetime,
    rotation: int = 0,
    ageless: Collection[str] = (),
) -> Leaves:
    """Issues the missing leaves.

    A leaf is kept if it has the wanted issuer, subject and rotation, and is either far from expiry or named in
    `ageless`.
    """
    leaves = {}
    for name, (issuer, subject) in wanted.items():
        leaf, fingerprint = current.get(name), subject.fingerprint(issuer)
        if leaf and leaf.fingerprint == AS_FOUND:
            leaf = replace(leaf, fingerprint=fingerprint)
        is_old = leaf and name not in ageless and leaf.pair.expires_at - now < RENEW_BEFORE_EXPIRY
        if not leaf or (leaf.fingerprint, leaf.rotation) != (fingerprint, rotation) or is_old:
            leaf = Leaf(issue(issuer, subject, now), fingerprint, rotation)
        leaves[name] = leaf
    return leaves


class Keys(NamedTuple):
    """Holds a control plane's lasting keys, and the certificates that have been issued with them."""

    identity: Identity
    leaves: Leaves
