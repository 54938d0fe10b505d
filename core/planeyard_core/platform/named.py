"""Finds a project, a plan or a webhook by its id or name, and claims a name for a new one."""

from contextlib import suppress
from typing import Any, TypeVar
from uuid import UUID, uuid4

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from planeyard_core.errors import AlreadyExistsError, FieldError, NotFoundError
from planeyard_core.models.base import clip
from planeyard_core.models.requests import WriteOptions, etag_of
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import Named

Row = TypeVar("Row", bound=Named)


def living(kind: type[Row]) -> Select[Row]:
    return select(kind).where(kind.deleted_at.is_(None))


def find_named(session: Session, rows: Select[Row], id_or_name: str, change: WriteOptions | None = None) -> Row:
    """Finds the row by its id or its name. With `change`, the row is locked and must have the expected etag."""
    noun, row = _noun(rows.column_descriptions[0]["entity"]), None
    rows = rows.with_for_update() if change else rows
    with suppress(ValueError):
        row = session.scalar(rows.filter_by(id=UUID(id_or_name)))
    row = row or (session.scalar(rows.filter_by(name=id_or_name)) if id_or_name.isprintable() else None)
    if row is None:
        raise NotFoundError(f"{noun.title()}NotFound", f"There is no {noun} with the id or name {clip(id_or_name)!a}.")
    if change:
        change.require_etag(_etag(row), noun)
    return row


def existing_or_new(session: Session, kind: type[Row], name: str) -> Row:
    """Locks the name, and returns its row or a new one. A new one has the revision 0, and is not yet in the session."""
    advisory_lock(session, f"{_noun(kind)}/{name}")
    existing = session.scalar(living(kind).filter_by(name=name).with_for_update())
    return existing or kind(id=uuid4(), name=name, revision=0, created_at=utc_now())


def new_named(session: Session, kind: type[Row], name: str) -> Row:
    row = existing_or_new(session, kind, name)
    if row.revision:
        message = f"There is a {_noun(kind)} named '{name}' already."
        raise AlreadyExistsError("NameTaken", message, [FieldError("name", "is taken")])
    return row


def revise(session: Session, row: Named) -> bool:
    """Raises the row's revision and adds it to the session. Returns whether the row is new."""
    row.revision, row.updated_at = row.revision + 1, utc_now()
    session.add(row)
    return row.revision == 1


def named_fields(row: Named) -> dict[str, Any]:
    return {name: getattr(row, name) for name in ("id", "name", "created_at", "updated_at")} | {"etag": _etag(row)}


def _etag(row: Named) -> str:
    return etag_of(row.id, row.revision)


def _noun(kind: type[Named]) -> str:
    return kind.__name__.removesuffix("Row").lower()
