"""Finds the backups at a location that the database does not know, and reads each whole before it is listed."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from uuid import UUID

from planeyard_core.backups.imports import FoundBackup, import_backup
from planeyard_core.backups.repository import all_backup_ids
from planeyard_core.backups.schemas import BackupUrl
from planeyard_core.clusters.repository import backup_url
from planeyard_core.errors import InvalidError, NotFoundError, PlaneyardError, UnavailableError
from planeyard_core.models.base import Input
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_core.tenants.creation import default_plan
from planeyard_worker.copying.archive import master_key_of, read_archive
from planeyard_worker.copying.location import BackupLocation
from planeyard_worker.copying.records import RecordDigest
from planeyard_worker.runtime.tries import JobError

_ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FILE = re.compile(f"{_ID}/({_ID})/([0-9]+)[.]backup")


class _Location(Input):
    url: BackupUrl


def import_backups(database: Database, vault: Vault, url: str | None) -> Iterator[FoundBackup | str]:
    """Yields each backup that it has listed, and the cause for each that it could not read. It changes no file."""
    with database.transaction() as session:
        known, usual = all_backup_ids(session), backup_url(session)
        # This raises if there is no default plan to import into, before any file is read.
        default_plan(session)
    if not (url or usual):
        raise InvalidError.at("url", "is required, since the catalog has no backupUrl")
    url = _Location.parse({"url": url or usual}).url
    try:
        paths = (location := BackupLocation(url, lambda: None)).paths()
    except JobError as error:
        raise UnavailableError(error.reason, str(error)) from None
    tries: dict[UUID, dict[int, str]] = defaultdict(dict)
    for path in paths:
        if named := _FILE.fullmatch(path):
            tries[UUID(named[1])][int(named[2])] = path
    if not tries:
        raise NotFoundError("BackupNotFound", f"There is no backup at {url}.")
    readable = []
    for backup_id in sorted(tries.keys() - known):
        # A worker that was cut off may have left the file of an earlier try, or a part of a later one.
        for _, path in sorted(tries[backup_id].items(), reverse=True):
            try:
                readable.append(_read(location, vault, url, backup_id, path))
                break
            except (JobError, PlaneyardError) as error:
                cause = f"{path}: {error}"
        else:
            yield cause
    readable.sort(key=lambda one: one.taken_at)
    newest = {found.tenant_id: found for found in readable}
    for found in readable:
        with database.transaction() as session:
            import_backup(session, vault, found, newest[found.tenant_id])
        yield found


def _read(location: BackupLocation, vault: Vault, url: str, backup_id: UUID, path: str) -> FoundBackup:
    digest, sizes = hashlib.sha256(), []

    def counted() -> Iterator[bytes]:
        for block in location.blocks(path):
            digest.update(block)
            sizes.append(len(block))
            yield block

    first = next(blocks := counted(), b"")
    header, records = read_archive(vault, backup_id, chain([first], blocks))
    objects = RecordDigest.of(records).count
    return FoundBackup(
        id=backup_id,
        tenant_id=header.tenant_id,
        tenant_name=header.tenant_name,
        original=header.original,
        backup_url=url,
        path=path,
        version=header.version,
        taken_at=header.taken_at,
        objects=objects,
        size_bytes=sum(sizes),
        sha256=digest.hexdigest(),
        master_key_id=master_key_of(first),
    )
