"""Encrypts values at rest, with AES-256-GCM under a master key.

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

T = TypeVar("T")

_FORMAT = b"\x01"
HEADER_BYTES = 5
_NONCE_BYTES = 12


@dataclass(frozen=True)
class Purpose(Generic[T]):
    name: str
    codec: TypeAdapter[T]


def new_master_key() -> str:
    return base64.b64encode(os.urandom(32)).decode()


def key_id_of(sealed: bytes) -> str:
    return sealed[len(_FORMAT) : HEADER_BYTES].hex()


class Vault:
    def __init__(self, master_keys: str) -> None:
        """`master_keys` is comma-separated. The first one seals, and any of them opens."""
        keys = [_decode(key.strip()) for key in master_keys.split(",")]
        self._ciphers = {_FORMAT + hashlib.sha256(key).digest()[:4]: AESGCM(key) for key in keys}

    @property
    def key_ids(self) -> list[str]:
        return [key_id_of(header) for header in self._ciphers]

    def require_key(self, key_id: str) -> None:
        if key_id not in self.key_ids:
            message = f"Stored data needs the master key with id {key_id}. Add it to PLANEYARD_MASTER_KEYS."
            raise UnavailableError("MasterKeyMissing", message)

    def seal(self, purpose: Purpose[T], owner: object, value: T) -> bytes:
        return self._seal(purpose.name, owner, purpose.codec.dump_json(value))

    def open(self, purpose: Purpose[T], owner: object, sealed: bytes) -> T:
        return purpose.codec.validate_json(self._open(purpose.name, owner, sealed))

    def reseal(self, purpose: Purpose[T], owner: object, sealed: bytes) -> bytes:
        """Returns the same value, sealed with the first key."""
        return self._seal(purpose.name, owner, self._open(purpose.name, owner, sealed))

    def _seal(self, purpose: str, owner: object, plain: bytes) -> bytes:
        header, cipher = next(iter(self._ciphers.items()))
        nonce = os.urandom(_NONCE_BYTES)
        return header + nonce + cipher.encrypt(nonce, plain, f"{purpose}/{owner}".encode())

    def _open(self, purpose: str, owner: object, sealed: bytes) -> bytes:
        header, rest, place = sealed[:HEADER_BYTES], sealed[HEADER_BYTES:], f"{purpose}/{owner}"
        self.require_key(key_id_of(header))
        try:
            return self._ciphers[header].decrypt(rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], place.encode())
        except (InvalidTag, KeyError, ValueError):
            message = f"The stored value {place} is damaged. Restore it from a database backup."
            raise UnavailableError("StoredDataDamaged", message) from None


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
