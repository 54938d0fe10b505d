"""A transaction carries its caller, so that queries keep to that caller's project and events name their actor."""

from typing import Any

from sqlalchemy import ColumnElement, SQLColumnExpression, true
from sqlalchemy.orm import Session

from planeyard_core.models.requests import Caller


def caller_of(session: Session) -> Caller | None:
    """Returns the transaction's caller. There is none in a worker, or in `planeyard admin`."""
    return session.info.get(Caller)


def member_of(session: Session) -> Caller | None:
    """Returns the caller if it is confined to a project, and otherwise None."""
    caller = caller_of(session)
    return None if caller is None or caller.is_admin else caller


def in_scope(session: Session, project_id: SQLColumnExpression[Any]) -> ColumnElement[bool]:
    """Filters on the caller's project. It fails if there is no caller, so a forgotten one cannot open every project."""
    caller: Caller = session.info[Caller]
    return true() if caller.is_admin else project_id == caller.project_id
