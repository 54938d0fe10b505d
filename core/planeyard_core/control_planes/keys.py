"""Stores and opens a control plane's keys and certificates, which are sealed with the master key."""

from uuid import UUID

from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import IDENTITY, LEAVES, KeysRow
from planeyard_core.pki.identity import Identity, Keys, Leaves
from planeyard_core.platform.vault import Vault

_UPDATE = update(KeysRow).filter_by(control_plane_id=bindparam("plane"))


def store_identity(session: Session, vault: Vault, plane_id: UUID, identity: Identity) -> KeysRow:
    session.add(row := KeysRow(control_plane_id=plane_id, sealed_identity=vault.seal(IDENTITY, plane_id, identity)))
    return row


def replace_identity(row: KeysRow, vault: Vault, identity: Identity) -> None:
    row.sealed_identity = vault.seal(IDENTITY, row.control_plane_id, identity)


def store_leaves(session: Session, vault: Vault, plane_id: UUID, leaves: Leaves) -> None:
    session.connection().execute(_UPDATE, {"plane": plane_id, "sealed_leaves": vault.seal(LEAVES, plane_id, leaves)})


def find_keys(session: Session, plane_id: UUID) -> KeysRow | None:
    return session.get(KeysRow, plane_id)


def open_identity(row: KeysRow, vault: Vault) -> Identity:
    return vault.open(IDENTITY, row.control_plane_id, row.sealed_identity)


def open_keys(row: KeysRow, vault: Vault) -> Keys:
    leaves = vault.open(LEAVES, row.control_plane_id, row.sealed_leaves) if row.sealed_leaves else {}
    return Keys(open_identity(row, vault), leaves)
