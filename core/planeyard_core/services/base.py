"""Every call on a caller's behalf has a transaction that knows the caller, for its queries and its events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.store.database import Database
from planeyard_core.store.vault import Vault


class Service:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault

    @contextmanager
    def _acting(self, caller: Caller, role: Role, options: WriteOptions | None = None) -> Iterator[Session]:
        """`role` is the lowest that may."""
        caller.require(role)
        with self._database.transaction(dry_run=bool(options and options.dry_run)) as session:
            session.info[Caller] = caller
            yield session


def caller_of(session: Session) -> Caller | None:
    """None in a worker, and in `planeyard admin`."""
    return session.info.get(Caller)


def member_of(session: Session) -> Caller | None:
    """The caller, if it is confined to a project."""
    caller = caller_of(session)
    return None if caller is None or caller.is_admin else caller


def in_scope(session: Session, project_id: InstrumentedAttribute[Any]) -> ColumnElement[bool]:
    """Fails in a transaction that has no caller, so that a forgotten one cannot open every project."""
    caller: Caller = session.info[Caller]
    return true() if caller.is_admin else project_id == caller.project_id
