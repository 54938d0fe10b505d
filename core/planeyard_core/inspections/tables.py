from datetime import datetime
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy.orm import Mapped

from planeyard_core.inspections.schemas import Answer
from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id, sealed
from planeyard_core.platform.vault import Purpose

ANSWER = Purpose("inspection-answer", TypeAdapter(Answer))


class InspectionRow(Base):
    """Passes a question to a worker, and its answer back. It lasts only seconds, so the table is unlogged."""

    __tablename__ = "inspections"
    __table_args__ = {"prefixes": ["UNLOGGED"]}  # noqa: RUF012

    id: Mapped[Id]
    tenant_id: Mapped[UUID]
    # This is the project of the caller, unless that is an admin.
    project_id: Mapped[UUID | None]
    question: Mapped[Document]
    sealed_answer: Mapped[bytes | None] = sealed(ANSWER)
    created_at: Mapped[datetime]
