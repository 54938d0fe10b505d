"""Replacing a master key: stored values move to the first key, and a backup keeps the key that it was made under."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import SQLColumnExpression, func, select, update
from sqlalchemy.orm import InstrumentedAttribute

from planeyard_core.errors import WrongStateError
from planeyard_core.models.backup import BackupState
from planeyard_core.store import tables, vault
from planeyard_core.store.database import Database

_BATCH = 100


class SealedColumn(NamedTuple):
    column: InstrumentedAttribute[Any]
    purpose: vault.Purpose[Any]
    owner: SQLColumnExpression[Any]


_REPLAY_OWNER = func.concat(tables.ReplayRow.api_key_id, "/", tables.ReplayRow.key)
SEALED = (
    SealedColumn(tables.TenantKeysRow.sealed_identity, vault.IDENTITY, tables.TenantKeysRow.tenant_id),
    SealedColumn(tables.TenantKeysRow.sealed_leaves, vault.LEAVES, tables.TenantKeysRow.tenant_id),
    SealedColumn(tables.TenantRow.sealed_files, vault.FILES, tables.TenantRow.id),
    SealedColumn(tables.TenantRow.sealed_plan_files, vault.PLAN_FILES, tables.TenantRow.id),
    SealedColumn(tables.PlanRow.sealed_files, vault.PLAN_FILES, tables.PlanRow.id),
    SealedColumn(tables.DataStoreRow.sealed_spec, vault.DATASTORE_SPEC, tables.DataStoreRow.id),
    SealedColumn(tables.DataStoreRow.sealed_access, vault.DATASTORE_ACCESS, tables.DataStoreRow.id),
    SealedColumn(tables.ClusterRow.sealed_catalog, vault.CATALOG, tables.ClusterRow.id),
    SealedColumn(tables.GrantRow.sealed_secret, vault.JOIN_SECRET, tables.GrantRow.id),
    SealedColumn(tables.BackupRow.sealed_original, vault.ORIGINAL, tables.BackupRow.id),
    SealedColumn(tables.WebhookRow.sealed_secrets, vault.WEBHOOK_SECRETS, tables.WebhookRow.id),
    SealedColumn(tables.ReplayRow.sealed_digest, vault.REQUEST_DIGEST, _REPLAY_OWNER),
    SealedColumn(tables.ReplayRow.sealed_answer, vault.REPLAY, _REPLAY_OWNER),
)


@dataclass(frozen=True)
class KeyUse:
    """By key id."""

    values: Counter[str]
    backups: Counter[str]


def reseal_all(database: Database, keys: vault.Vault) -> int:
    """Safe beside running processes, and safe to repeat. Returns how many values it changed."""
    changed = 0
    for column, purpose, owner in SEALED:
        primary_key = column.parent.mapper.primary_key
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
                # One row at a time, so that it cannot deadlock with a pass.
                with database.transaction() as session:
                    fresh = keys.reseal(purpose, whose, sealed)
                    session.execute(update(column.class_).where(*unchanged).values({column: fresh}))
                changed += 1
    return changed


def key_use(database: Database) -> KeyUse:
    values: Counter[str] = Counter()
    with database.transaction() as session:
        for sealed in SEALED:
            ids = select(_key_id(sealed.column).label("id")).where(sealed.column.is_not(None)).subquery()
            values.update(dict(session.execute(select(ids.c.id, func.count()).group_by(ids.c.id)).all()))
    return KeyUse(values, _backups_by_key(database))


def require_unused(database: Database, keys: vault.Vault, key_id: str) -> None:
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


def require_keys_of_backups(database: Database, keys: vault.Vault) -> None:
    """Nothing else would notice that such a key was dropped, until the day that the backup is needed."""
    for key_id, count in _backups_by_key(database).items():
        if key_id not in keys.key_ids:
            raise WrongStateError(
                "MasterKeyMissing",
                f"{count} backup(s) need the master key with id {key_id}. Put it back in PLANEYARD_MASTER_KEYS, "
                "or delete the backups that have this masterKeyId.",
            )


def _backups_by_key(database: Database) -> Counter[str]:
    key_id = tables.BackupRow.master_key_id
    ready = select(key_id, func.count()).where(tables.BackupRow.state == BackupState.READY).group_by(key_id)
    with database.transaction() as session:
        return Counter({str(found): count for found, count in session.execute(ready)})


def _key_id(column: InstrumentedAttribute[Any]) -> SQLColumnExpression[str]:
    return func.encode(func.substring(column, 2, vault.HEADER_BYTES - 1), "hex")
