"""Spoils a clone's long-lived service-account tokens, which would open its original, before they are stored.

Emptying them afterwards is not enough: the store's history can be read until it is compacted.
"""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress

from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from planeyard_worker.drivers.records import Record

_ENVELOPE = re.compile(rb"(k8s:enc:secretbox:v1:\w+:)(.*)", re.DOTALL)
_TYPE = b"kubernetes.io/service-account-token"
# This matches the start of a JWT's signature. Overwriting it keeps the length, so no protobuf need be parsed.
_SIGNATURE = re.compile(rb"(\.eyJ[\w-]++\.)[\w-]{40}")


def invalidate_tokens(records: Iterable[Record], encryption_keys: Iterable[str]) -> Iterator[Record]:
    boxes = [SecretBox(b64decode(key)) for key in encryption_keys if key]
    for record in records:
        yield record._replace(value=_voided(record.value, boxes)) if record.key.startswith(b"secrets/") else record


def _voided(value: bytes, boxes: list[SecretBox]) -> bytes:
    if envelope := _ENVELOPE.fullmatch(value):
        for box in boxes:
            with suppress(CryptoError):
                if _TYPE in (plain := box.decrypt(envelope[2])):
                    return envelope[1] + box.encrypt(_spoilt(plain))
    elif _TYPE in value and not value.startswith(b"k8s:enc:"):
        return _spoilt(value)
    return value


def _spoilt(secret: bytes) -> bytes:
    return _SIGNATURE.sub(rb"\1" + b"A" * 40, secret)
