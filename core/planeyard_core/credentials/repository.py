"""Reads and writes the rows of credentials and join tokens. Whoever writes one holds the control plane's lock."""

from collections.abc import Collection, Set
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, bindparam, select, update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import quota_level_of
from planeyard_core.control_planes.quota import QuotaLevel
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.credentials.schemas import GrantState, Issuer
from planeyard_core.credentials.tables import CredentialRow, GrantRow, JoinTokenRow
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.events.tables import EventRow
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.tables import TenantRow

_OPEN = select(GrantRow).filter_by(tenant_id=bindparam("tenant"), unbound_at=None)


def note_bindings(session: Session, tenant: TenantRow, bound: Set[UUID], unbound: Set[UUID], now: datetime) -> None:
    """Stores what a worker has done inside the tenant.

    Only then is a creation's event recorded, in its caller's name.
    """
    for row in session.scalars(select(GrantRow).where(GrantRow.id.in_(bound | unbound))):
        # A grant whose caller has given up was never issued, even if it was bound at the last moment.
        if row.id in bound and not (row.bound_at or row.revoked_at):
            row.bound_at = now
        if row.id in unbound and not row.unbound_at:
            row.unbound_at = now
        if row.requested_by and was_served(row):
            record_grant(session, tenant, row, "created").actor = row.requested_by
        row.sealed_secret = row.requested_by = None


def record_grant(session: Session, tenant: TenantRow, row: GrantRow, what: str) -> EventRow:
    role = {"role": row.role} if isinstance(row, CredentialRow) else {}
    data = {"expiresAt": row.expires_at} | role | ({"name": row.name} if row.name else {})
    return record_about(session, tenant, EventType(f"{row.kind.replace('-', '_')}.{what}"), data, row.id)


def require_room_for_nodes(tenant: TenantRow) -> None:
    if quota_level_of(tenant.control_plane) >= QuotaLevel.OVER:
        raise WrongStateError("QuotaExceeded", "The tenant is over its storage quota, so no node can join.")


def was_served(row: GrantRow) -> bool:
    """Returns whether a worker has bound the grant. A very short one that expired before that counts as served too."""
    return bool(row.bound_at or (row.unbound_at and not row.revoked_at))


def shared_fields(row: GrantRow) -> dict[str, Any]:
    if row.revoked_at:
        state = GrantState.REVOKED if row.unbound_at else GrantState.REVOKING
    else:
        state = GrantState.EXPIRED if row.expires_at <= utc_now() else GrantState.ACTIVE
    same = {name: getattr(row, name) for name in ("id", "tenant_id", "name", "created_at", "expires_at")}
    return same | {"state": state, "issued_by": row.key_id and Issuer(key_id=row.key_id, key_name=row.key_name)}


def open_grants(session: Session, tenant_id: UUID) -> list[GrantRow]:
    """Returns the grants that are bound in the tenant, or are still to be bound."""
    return list(session.scalars(_OPEN, {"tenant": tenant_id}))


def revoke_join_tokens(session: Session, tenant_id: UUID) -> None:
    """Revokes the join tokens that are bound in the tenant. The next pass still writes those that are not bound yet."""
    tokens = update(JoinTokenRow).filter_by(tenant_id=tenant_id, revoked_at=None, unbound_at=None)
    session.execute(tokens.where(JoinTokenRow.bound_at.is_not(None)).values(revoked_at=utc_now()))


def revoke_grants(session: Session, tenant: TenantRow, which: SQLColumnExpression[bool]) -> None:
    """Revokes those of the tenant's active grants that match, and calls for the pass that unbinds them."""
    for row in session.scalars(select(GrantRow).where(GrantRow.tenant_id == tenant.id, _is_active(), which)):
        row.revoked_at = utc_now()
        record_grant(session, tenant, row, "revoked")
    work.mark_due(session, [tenant.id])


def revoke_issued_by(session: Session, key_ids: Collection[UUID]) -> None:
    """Covers deleted tenants too, since an undeletion brings their grants back."""
    is_theirs = GrantRow.key_id.in_(key_ids)
    holders = select(GrantRow.tenant_id).where(is_theirs, _is_active()).distinct()
    # Locking in one order keeps two such revocations from deadlocking.
    for tenant_id in sorted(session.scalars(holders)):
        lock_control_plane(session, tenant_id)
        revoke_grants(session, get_control_plane(session, tenant_id).owner, is_theirs)


def _is_active() -> ColumnElement[bool]:
    return GrantRow.revoked_at.is_(None) & (GrantRow.expires_at > utc_now())
