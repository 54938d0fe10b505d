"""Finds the control planes that keep some of their resources in a datastore beside their own."""

from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, Text, cast, func, select, text
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.control_planes.tables import HAS_OVERRIDES, ControlPlaneRow
from planeyard_core.models.base import Document
from planeyard_core.workflows.tables import TransferRow


def names_store(
    overrides: InstrumentedAttribute[list[Document]], store_id: UUID | SQLColumnExpression[UUID]
) -> ColumnElement[bool]:
    return overrides.contains(func.jsonb_build_array(func.jsonb_build_object("id", cast(store_id, Text))))


def overrides_in(store_id: UUID | SQLColumnExpression[UUID]) -> ColumnElement[bool]:
    # The first condition follows from the second, but only it can use an index.
    return names_store(ControlPlaneRow.overrides, store_id) & text(f"control_planes.{HAS_OVERRIDES}")


def uses_store(store_id: UUID) -> ColumnElement[bool]:
    return (ControlPlaneRow.datastore_id == store_id) | overrides_in(store_id)


def count_overriding(session: Session, store_id: UUID) -> int:
    """Counts the living tenants that have overrides in the store, or are being moved to such."""
    arriving = select(TransferRow.id).where(names_store(TransferRow.overrides, store_id))
    using = overrides_in(store_id) | ControlPlaneRow.workflow_id.in_(arriving)
    living = select(func.count()).where(using, ControlPlaneRow.deleted_at.is_(None), ControlPlaneRow.tenant.has())
    return session.scalars(living).one()
