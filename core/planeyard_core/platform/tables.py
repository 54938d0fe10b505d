from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, DateTime, Enum, ForeignKey, Identity, Index, MetaData, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.vault import Purpose
from planeyard_core.request_ids import current_request_id

Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
UniqueText = Annotated[str, mapped_column(unique=True)]
# Pages are cut by this number, which unlike a time is never shared by two rows.
Position = Annotated[int, mapped_column(BigInteger, Identity(), unique=True)]
ControlPlaneKey = Annotated[UUID, mapped_column(ForeignKey("control_planes.id"), primary_key=True)]

LIVING = "deleted_at IS NULL"

REQUEST_DIGEST = Purpose("request-digest", TypeAdapter(str))
REPLAY = Purpose("replay", TypeAdapter(str))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        datetime: DateTime(timezone=True),
        Document: JSONB(none_as_null=True),
        list[str]: JSONB,
        list[Document]: JSONB,
        StrEnum: Enum(
            StrEnum, native_enum=False, length=32, values_callable=lambda members: [m.value for m in members]
        ),
    }


class Named(Base):
    """Callers find a row of this kind by its id or its name. The name is free again once the row is deleted."""

    __abstract__ = True

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    revision: Mapped[int]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    deleted_at: Mapped[datetime | None]


def sealed(purpose: Purpose[Any]) -> MappedColumn[Any]:
    """Declares an encrypted column. Its value is bound to the row's primary key, and follows a new master key."""
    return mapped_column(info={"purpose": purpose})


def unique_name(table: str) -> Index:
    return Index(f"uq_{table}_name", "name", unique=True, postgresql_where=text(LIVING))


class IdempotencyKeyRow(Base):
    __tablename__ = "idempotency_keys"

    api_key_id: Mapped[UUID] = mapped_column(ForeignKey("api_keys.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    sealed_digest: Mapped[bytes] = sealed(REQUEST_DIGEST)
    sealed_answer: Mapped[bytes | None] = sealed(REPLAY)
    created_at: Mapped[datetime] = mapped_column(index=True)


class WorkKind(StrEnum):
    """Metrics show these values as their label `kind`."""

    CONTROL_PLANE = "tenant"
    DATASTORE = "datastore"
    CLUSTER = "cluster"
    PATH = "path"
    POOL = "pool"
    ROLLOUT = "rollout"
    REHEARSAL = "rehearsal"
    BACKUP = "backup"
    WORKFLOW = "transfer"
    RELOCATION = "relocation"
    WEBHOOK = "webhook"
    INSPECTION = "inspection"
    GENERATORS = "generators"


class WorkRow(Base):
    """Says when a subject's work is due; see `work.py`.

    It is apart from the subject's row, since every pass writes it.
    """

    __tablename__ = "work"
    __table_args__ = (
        Index("ix_work_pools", "kind", postgresql_where=text("kind = 'pool'")),
        Index("ix_work_clusters", "kind", postgresql_where=text("kind = 'cluster'")),
    )

    subject_id: Mapped[UUID] = mapped_column(primary_key=True)
    kind: Mapped[WorkKind]
    project_id: Mapped[UUID | None]
    # This is the management cluster that its passes wait for, if there is one.
    cluster_id: Mapped[UUID | None]
    # These name the last request that called for work, and say whether it still waits for its pass.
    request_id: Mapped[str | None] = mapped_column(default=current_request_id)
    is_asked: Mapped[bool] = mapped_column(default=False)
    due_at: Mapped[datetime | None] = mapped_column(index=True)
    patrol_at: Mapped[datetime | None] = mapped_column(index=True)
    # These describe the work that is in flight, if any is.
    is_patrol: Mapped[bool] = mapped_column(default=False)
    hinted_until: Mapped[datetime | None] = mapped_column(index=True)
    lease_until: Mapped[datetime | None] = mapped_column(index=True)
    epoch: Mapped[int] = mapped_column(BigInteger, default=0)
    attempts: Mapped[int] = mapped_column(default=0)
