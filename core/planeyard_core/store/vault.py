"""Encryption at rest: AES-256-GCM under a master key.

A sealed value is a format byte, the first 4 bytes of the key's SHA-256, a 12-byte nonce and the ciphertext.
It is bound to the place where it is stored, so a value copied to another row does not open.
"""

import base64
import hashlib
import os
from dataclasses import dataclass
from typing import Generic, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import TypeAdapter

from planeyard_core.errors import InvalidError, UnavailableError
from planeyard_core.models.base import Document
from planeyard_core.models.files import Files
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.store_access import StoreAccess

T = TypeVar("T")

_FORMAT = b"\x01"
_HEADER_BYTES = 5
_NONCE_BYTES = 12


@dataclass(frozen=True)
class Purpose(Generic[T]):
    name: str
    codec: TypeAdapter[T]


IDENTITY = Purpose("identity", TypeAdapter(Identity))
LEAVES = Purpose("leaves", TypeAdapter(Leaves))
DATASTORE_ACCESS = Purpose("datastore-access", TypeAdapter(StoreAccess))
DATASTORE_SPEC = Purpose("datastore-spec", TypeAdapter(Document))
FILES = Purpose("files", TypeAdapter(Files))
PLAN_FILES = Purpose("plan-files", TypeAdapter(Files))
REQUEST_DIGEST = Purpose("request-digest", TypeAdapter(str))
JOIN_SECRET = Purpose("join-secret", TypeAdapter(str))
REPLAY = Purpose("replay", TypeAdapter(str))


def new_master_key() -> str:
    return base64.b64encode(os.urandom(32)).decode()


class Vault:
    def __init__(self, master_keys: str) -> None:
        """`master_keys` is comma-separated. The first one seals, and any of them opens."""
        keys = [_decode(key.strip()) for key in master_keys.split(",")]
        self._ciphers = {_FORMAT + hashlib.sha256(key).digest()[:4]: AESGCM(key) for key in keys}

    def seal(self, purpose: Purpose[T], owner: object, value: T) -> bytes:
        header, cipher = next(iter(self._ciphers.items()))
        nonce = os.urandom(_NONCE_BYTES)
        place = f"{purpose.name}/{owner}".encode()
        return header + nonce + cipher.encrypt(nonce, purpose.codec.dump_json(value), place)

    def open(self, purpose: Purpose[T], owner: object, sealed: bytes) -> T:
        header, rest = sealed[:_HEADER_BYTES], sealed[_HEADER_BYTES:]
        if header not in self._ciphers:
            raise UnavailableError(
                "MasterKeyMissing",
                f"Stored data needs the master key with id {header[1:].hex()}. Add it to PLANEYARD_MASTER_KEYS.",
            )
        place = f"{purpose.name}/{owner}"
        try:
            plain = self._ciphers[header].decrypt(rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], place.encode())
        except (InvalidTag, ValueError):
            message = f"The stored value {place} is damaged. Restore it from a database backup."
            raise UnavailableError("StoredDataDamaged", message) from None
        return purpose.codec.validate_json(plain)


def _decode(key: str) -> bytes:
    try:
        raw = base64.b64decode(key, validate=True)
    except ValueError:
        raw = b""
    if len(raw) != 32:
        raise InvalidError.at(
            "PLANEYARD_MASTER_KEYS",
            "each key must be 32 bytes in base64; see `planeyard admin new-master-key`",
        )
    return raw
