"""Replaces a master key. Stored values move to the first key, and a backup keeps the key that it was made under."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Column, SQLColumnExpression, func, select, update

from planeyard_core.backups.schemas import BackupState
from planeyard_core.backups.tables import BackupRow
from planeyard_core.errors import WrongStateError
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import HEADER_BYTES, Purpose, Vault
from planeyard_core.schema import all_tables

_BATCH = 100


class SealedColumn(NamedTuple):
    column: Column[bytes]
    purpose: Purpose[Any]
    owner: SQLColumnExpression[str]


@dataclass(frozen=True)
class KeyUse:
    """Counts the stored values and the backups that need each master key, by the key's id."""

    values: Counter[str]
    backups: Counter[str]


def reseal_all(database: Database, keys: Vault) -> int:
    """Seals every stored value with the first key, and returns how many it changed.

    It is safe beside running processes, and safe to repeat.
    """
    changed = 0
    for column, purpose, owner in sealed_columns():
        primary_key = column.table.primary_key
        stale = select(owner, column, *primary_key).where(_key_id(column) != keys.key_ids[0]).limit(_BATCH)
        while True:
            with database.transaction() as session:
                batch = session.execute(stale).all()
            if not batch:
                break
            for whose, sealed, *identity in batch:
                unchanged = (
                    column == sealed,
                    *(key == value for key, value in zip(primary_key, identity, strict=True)),
                )
                # Each row has its own transaction, so that this cannot deadlock with a pass.
                with database.transaction() as session:
                    fresh = keys.reseal(purpose, whose, sealed)
                    session.execute(update(column.table).where(*unchanged).values({column: fresh}))
                changed += 1
    return changed


def key_use(database: Database) -> KeyUse:
    values: Counter[str] = Counter()
    with database.transaction() as session:
        for sealed in sealed_columns():
            ids = select(_key_id(sealed.column).label("id")).where(sealed.column.is_not(None)).subquery()
            values.update(dict(session.execute(select(ids.c.id, func.count()).group_by(ids.c.id)).all()))
    return KeyUse(values, _backups_by_key(database))


def require_unused(database: Database, keys: Vault, key_id: str) -> None:
    use = key_use(database)
    if key_id not in keys.key_ids:
        raise WrongStateError("MasterKeyUnknown", f"PLANEYARD_MASTER_KEYS has the keys {', '.join(keys.key_ids)}.")
    if key_id == keys.key_ids[0]:
        raise WrongStateError("MasterKeyInUse", "It is the first key, which encrypts. Put a new one before it.")
    if count := use.values[key_id]:
        message = f"{count} stored value(s) need it. Run `planeyard admin rotate-master-key`."
        raise WrongStateError("MasterKeyInUse", message)
    if count := use.backups[key_id]:
        message = f"{count} backup(s) need it: those with the masterKeyId {key_id}. Delete them, or let them expire."
        raise WrongStateError("MasterKeyInUse", message)


def require_keys_of_backups(database: Database, keys: Vault) -> None:
    """Raises if a backup needs a master key that was dropped. Nothing else would notice until the backup is needed."""
    for key_id, count in _backups_by_key(database).items():
        if key_id not in keys.key_ids:
            raise WrongStateError(
                "MasterKeyMissing",
                f"{count} backup(s) need the master key with id {key_id}. Put it back in PLANEYARD_MASTER_KEYS, "
                "or delete the backups that have this masterKeyId.",
            )


def _backups_by_key(database: Database) -> Counter[str]:
    key_id = BackupRow.master_key_id
    ready = select(key_id, func.count()).where(BackupRow.state == BackupState.READY).group_by(key_id)
    with database.transaction() as session:
        return Counter({str(found): count for found, count in session.execute(ready)})


def _key_id(column: Column[bytes]) -> SQLColumnExpression[str]:
    return func.encode(func.substring(column, 2, HEADER_BYTES - 1), "hex")


def sealed_columns() -> list[SealedColumn]:
    return [
        SealedColumn(column, column.info["purpose"], func.concat_ws("/", *table.primary_key))
        for table in all_tables().sorted_tables
        for column in table.columns
        if "purpose" in column.info
    ]
