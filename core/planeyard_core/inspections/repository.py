"""Adds, answers and removes inspections. Nothing here commits."""

from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from planeyard_core.errors import RateLimitedError
from planeyard_core.inspections.schemas import MAX_INSPECTIONS, Answer, Question
from planeyard_core.inspections.tables import ANSWER, InspectionRow
from planeyard_core.platform import work
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import advisory_lock, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault

WAIT = timedelta(seconds=15)
# A project with slow tenants then leaves most of the workers' slots to the others.
_MOST_OF_A_PROJECT = MAX_INSPECTIONS // 2 - 1


def add_inspection(session: Session, tenant_id: UUID, question: Question) -> UUID:
    member, now = member_of(session), utc_now()
    project_id = member.project_id if member else None
    if project_id:
        advisory_lock(session, f"inspections/{project_id}")
        waiting = select(func.count(InspectionRow.id)).filter_by(project_id=project_id)
        if session.scalars(waiting.where(InspectionRow.created_at > now - WAIT)).one() >= _MOST_OF_A_PROJECT:
            message = f"A project can wait for {_MOST_OF_A_PROJECT} logs or lists of nodes at once."
            raise RateLimitedError("TooManyInspections", message, retry_seconds=1)
    row = InspectionRow(
        id=uuid4(), tenant_id=tenant_id, project_id=project_id, question=question.document(), created_at=now
    )
    session.add(row)
    work.add_due(session, row.id, WorkKind.INSPECTION)
    return row.id


def find_inspection(session: Session, inspection_id: UUID) -> InspectionRow | None:
    return session.get(InspectionRow, inspection_id)


def store_answer(session: Session, vault: Vault, inspection_id: UUID, answer: Answer) -> None:
    sealed = vault.seal(ANSWER, inspection_id, answer)
    session.execute(update(InspectionRow).filter_by(id=inspection_id).values(sealed_answer=sealed))
    announce_change(session, inspection_id)


def remove_inspection(session: Session, inspection_id: UUID) -> None:
    session.execute(delete(InspectionRow).filter_by(id=inspection_id))
