"""Reads and writes backup files as docs/internals/backup-format.md describes. Every later release must read them."""

import base64
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from itertools import count
from operator import attrgetter
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import TypeAdapter

from planeyard_core.backups.schemas import Original
from planeyard_core.backups.tables import BACKUP_KEY
from planeyard_core.errors import UnavailableError
from planeyard_core.pki.identity import Identity
from planeyard_core.platform.vault import Vault, key_id_of
from planeyard_worker.drivers.records import Record, batches
from planeyard_worker.runtime.tries import JobError

# The formats differ only in how much the header says of the tenant.
FORMAT = 2

_MAGIC = b"PLANEYARD-BACKUP"
_HEAD = struct.Struct(">16sH16sH")
_FRAME = struct.Struct(">BI")
_RECORD = struct.Struct(">IIQ")
_FRAME_RECORDS, _FRAME_BYTES = 10_000, 1024 * 1024
_MAX_FRAME_BYTES = 32 * 1024 * 1024


class _Kind(IntEnum):
    HEADER = 1
    RECORDS = 2
    END = 3


@dataclass(frozen=True)
class Header:
    tenant_id: UUID
    tenant_name: str
    version: str
    revision: int
    taken_at: datetime
    original: Original
    identity: Identity


_HEADER_JSON = TypeAdapter(Header)


def write_archive(vault: Vault, backup_id: UUID, header: Header, records: Iterable[Record]) -> Iterator[bytes]:
    key = AESGCM.generate_key(256)
    sealed = vault.seal(BACKUP_KEY, backup_id, base64.b64encode(key).decode())
    head, cipher, numbers = _HEAD.pack(_MAGIC, FORMAT, backup_id.bytes, len(sealed)) + sealed, AESGCM(key), count()

    def frame(kind: _Kind, plain: bytes) -> bytes:
        body = cipher.encrypt(next(numbers).to_bytes(12), zlib.compress(plain, 1), head + bytes([kind]))
        return _FRAME.pack(kind, len(body)) + body

    yield head
    yield frame(_Kind.HEADER, _HEADER_JSON.dump_json(header))
    for batch in batches(records, attrgetter("size"), _FRAME_RECORDS, _FRAME_BYTES):
        packed = (_RECORD.pack(len(r.key), len(r.value), r.expires_at) + r.key + r.value for r in batch)
        yield frame(_Kind.RECORDS, b"".join(packed))
    yield frame(_Kind.END, b"")


def read_archive(vault: Vault, backup_id: UUID, blocks: Iterable[bytes]) -> tuple[Header, Iterator[Record]]:
    """Returns the header and the records. The file is proven whole only once they run out without a JobError."""
    frames = _frames(vault, backup_id, _Source(blocks))
    return _HEADER_JSON.validate_json(next(frames)), (record for frame in frames for record in _unpacked(frame))


def master_key_of(first_block: bytes) -> str:
    return key_id_of(first_block[_HEAD.size :])


def damaged(cause: str) -> JobError:
    return JobError("BackupDamaged", f"The backup's file {cause}. Use another backup, or put an intact copy back.")


class _Source:
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._buffer = bytearray()

    def take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            if (block := next(self._blocks, None)) is None:
                raise damaged("is cut short")
            self._buffer += block
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def is_spent(self) -> bool:
        return not self._buffer and not any(self._blocks)


def _frames(vault: Vault, backup_id: UUID, source: _Source) -> Iterator[bytes]:
    head = source.take(_HEAD.size)
    magic, version, whose, key_size = _HEAD.unpack(head)
    if (magic, whose) != (_MAGIC, backup_id.bytes):
        raise damaged("is not this backup's")
    if not 1 <= version <= FORMAT:
        raise damaged(f"has the format {version}, and this worker reads 1 to {FORMAT}")
    sealed = source.take(key_size)
    try:
        cipher = AESGCM(base64.b64decode(vault.open(BACKUP_KEY, backup_id, sealed)))
    except UnavailableError:
        raise damaged("has a key that no master key opens") from None
    for number in count():
        kind, size = _FRAME.unpack(source.take(_FRAME.size))
        if size > _MAX_FRAME_BYTES:
            raise damaged("has been altered")
        try:
            packed = cipher.decrypt(number.to_bytes(12), source.take(size), head + sealed + bytes([kind]))
        except InvalidTag:
            raise damaged("has been altered") from None
        if kind == _Kind.END:
            break
        yield zlib.decompress(packed)
    if not source.is_spent():
        raise damaged("goes on after its end")


def _unpacked(frame: bytes) -> Iterator[Record]:
    start = 0
    while start < len(frame):
        key_size, value_size, expires_at = _RECORD.unpack_from(frame, start)
        middle = start + _RECORD.size + key_size
        start = middle + value_size
        yield Record(frame[middle - key_size : middle], frame[middle:start], expires_at)
