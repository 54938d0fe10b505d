"""Stores the files of backups in a folder, or in a bucket that the workers' `AWS_*` variables open."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from planeyard_core.backups.tables import BackupRow
from planeyard_core.models.base import clip
from planeyard_core.platform.vault import Vault
from planeyard_worker.copying.archive import Header, damaged, read_archive
from planeyard_worker.drivers.admin import RenewLease
from planeyard_worker.drivers.records import Record
from planeyard_worker.runtime.tries import JobError

# This is the smallest part of an upload that S3 takes.
_PART_BYTES = 5 * 1024 * 1024
# A reader holds several copies of a range at once, so a larger one raises the worker's peak of memory.
_RANGE_BYTES = 1024 * 1024


class BackupLocation:
    def __init__(self, url: str, renew: RenewLease) -> None:
        self._url = url
        self._renew = renew
        self._folder = Path(url.removeprefix("file://")) if url.startswith("file://") else None
        self._store: LocalStore | S3Store
        with self._asking():
            if self._folder:
                self._store = LocalStore(self._folder, mkdir=True)
            else:
                self._store = S3Store.from_url(
                    url,
                    client_options={
                        "allow_http": True,
                        "timeout": timedelta(seconds=8),
                        "connect_timeout": timedelta(seconds=3),
                    },
                    retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=3)},
                )

    def write(self, path: str, pieces: Iterable[bytes]) -> tuple[int, str]:
        """Returns the size and the SHA-256."""
        digest, size = hashlib.sha256(), 0
        faults: list[Exception] = []

        def counted() -> Iterator[bytes]:
            nonlocal size
            try:
                for piece in pieces:
                    self._renew()
                    digest.update(piece)
                    size += len(piece)
                    yield piece
            except Exception as error:
                faults.append(error)
                raise

        try:
            with self._asking():
                obstore.put(self._store, path, counted(), chunk_size=_PART_BYTES, max_concurrency=1)
                if self._folder:
                    _flush(self._folder, path)
        finally:
            # The library wraps or swallows what its input raises.
            if faults:
                raise faults[0] from None
        return size, digest.hexdigest()

    def read(self, path: str, sha256: str) -> Iterator[bytes]:
        """Yields the file's blocks, and compares its checksum after the last."""
        digest = hashlib.sha256()
        for block in self.blocks(path):
            digest.update(block)
            yield block
        if digest.hexdigest() != sha256:
            raise damaged("does not match its checksum")

    def blocks(self, path: str) -> Iterator[bytes]:
        """Reads the file in ranges, so that each request has its own deadline."""
        with self._asking():
            try:
                size = obstore.head(self._store, path)["size"]
            except FileNotFoundError:
                raise JobError("BackupMissing", f"There is no file {self._url}/{path}.") from None
        for start in range(0, size, _RANGE_BYTES):
            with self._asking():
                block = bytes(obstore.get_range(self._store, path, start=start, end=min(start + _RANGE_BYTES, size)))
            yield block

    def paths(self) -> list[str]:
        with self._asking():
            return [entry["path"] for entry in obstore.list(self._store).collect()]

    def clear(self, folder: str, *, but: str | None = None) -> None:
        with self._asking():
            if self._folder is None:
                listed = obstore.list(self._store, folder).collect()
                for path in {entry["path"] for entry in listed} - {str(but)}:
                    self._renew()
                    obstore.delete(self._store, path)
            # The library's listing hides the files of writes that were cut off.
            elif (home := self._folder / folder).exists():
                for file in set(home.iterdir()) - {self._folder / str(but)}:
                    file.unlink()
                if but is None:
                    home.rmdir()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self._renew()
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            cause = clip(str(error).partition("\n")[0], 400)
            raise JobError("BackupStoreFailed", f"{self._url} cannot be used: {cause}", final=False) from None


def _flush(root: Path, path: str) -> None:
    """Syncs the file and its folders. The library does not, and a backup has to outlast a power cut."""
    for part in (Path(path), *Path(path).parents):
        descriptor = os.open(root / part, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def open_backup(backup: BackupRow, vault: Vault, renew: RenewLease) -> tuple[Header, Iterator[Record]]:
    vault.require_key(str(backup.master_key_id))
    return read_archive(
        vault, backup.id, BackupLocation(backup.location_url, renew).read(str(backup.path), str(backup.sha256))
    )
