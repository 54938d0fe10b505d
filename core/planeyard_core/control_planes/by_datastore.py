"""Finds the control planes on one datastore, for the passes over that datastore."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Select, bindparam, func, or_, select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.repository import mark_control_planes_due
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.overriding import uses_store
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.tables import WorkKind

_WITH_KEYS = select(ControlPlaneRow, KeysRow).join(KeysRow)
_HELD_UNTIL = select(ControlPlaneRow.held_until).where(func.lower(ControlPlaneRow.storage_name) == bindparam("name"))


class PlaneWithKeys(NamedTuple):
    plane: ControlPlaneRow
    keys: KeysRow


def with_storage_names(session: Session, store_id: UUID, names: Collection[str]) -> list[PlaneWithKeys]:
    return _fetch(session, _WITH_KEYS.where(uses_store(store_id), ControlPlaneRow.storage_name.in_(names)))


def at_least_as_large(session: Session, store_id: UUID, size: float) -> list[PlaneWithKeys]:
    return _fetch(session, _on(store_id).where(ControlPlaneRow.storage_bytes >= size))


def with_expired_holds(session: Session, store_id: UUID) -> list[PlaneWithKeys]:
    return _fetch(session, _WITH_KEYS.where(uses_store(store_id), ControlPlaneRow.held_until <= utc_now()))


def due_for_measuring(session: Session, store_id: UUID, most: int) -> list[PlaneWithKeys]:
    plane = ControlPlaneRow
    due = _on(store_id).where(
        plane.phase != Phase.DELETING,
        # Without pods the size cannot change, so it is measured only if it is unknown.
        or_(plane.replicas > 0, plane.storage_bytes.is_(None)),
        # A clone can serve and never be Ready, if a policy that it has inherited blocks our objects.
        or_(plane.first_ready_at.is_not(None), plane.ready_replicas > 0),
        plane.inheritance.is_distinct_from(Inheritance.AWAITED),
        or_(plane.measure_at.is_(None), plane.measure_at <= func.now()),
    )
    return _fetch(session, due.order_by(plane.measure_at.nulls_first()).limit(most))


def is_held_back(session: Session, storage_name: str) -> bool:
    return session.scalar(_HELD_UNTIL, {"name": storage_name.lower()}) is not None


def measured_bytes(session: Session, store_id: UUID) -> int:
    total = select(func.sum(ControlPlaneRow.storage_bytes)).filter_by(datastore_id=store_id, erased_at=None)
    return int(session.scalar(total) or 0)


def resource_names(session: Session, store_id: UUID, most: int) -> list[str]:
    """Returns `namespace/name` of each control plane on the datastore that is admitted and not deleted."""
    name = ControlPlaneRow.namespace + "/" + ControlPlaneRow.resource_name
    living = select(name).where(
        uses_store(store_id),
        ControlPlaneRow.deleted_at.is_(None),
        ControlPlaneRow.admitted_at.is_not(None),
    )
    return sorted(session.scalars(living.order_by(name).limit(most)))


def wake_control_planes(session: Session, store_id: UUID) -> None:
    """Calls for a pass over each control plane on the datastore, over each that waits for one, and over the pools."""
    is_concerned = or_(uses_store(store_id), ControlPlaneRow.admitted_at.is_(None))
    mark_control_planes_due(session, is_concerned, ControlPlaneRow.deleted_at.is_(None))
    work.nudge(session, WorkKind.POOL)


def wake_left_behind(session: Session, store_id: UUID) -> None:
    """Calls for another try at erasing the storage that forced deletions have left there."""
    is_left = ControlPlaneRow.storage_left_behind.expression
    mark_control_planes_due(session, uses_store(store_id), is_left)


def _on(store_id: UUID) -> Select[ControlPlaneRow, KeysRow]:
    return _WITH_KEYS.where(ControlPlaneRow.datastore_id == store_id)


def _fetch(session: Session, rows: Select[ControlPlaneRow, KeysRow]) -> list[PlaneWithKeys]:
    return [PlaneWithKeys(*found) for found in session.execute(rows)]
