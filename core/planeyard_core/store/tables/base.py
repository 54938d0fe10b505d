from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, DateTime, Enum, ForeignKey, Identity, Index, MetaData, Text, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from planeyard_core.models.base import Document

Id = Annotated[UUID, mapped_column(primary_key=True, default=uuid4)]
UniqueText = Annotated[str, mapped_column(unique=True)]
# Pages are cut by this number, which unlike a time is never shared by two rows.
Position = Annotated[int, mapped_column(BigInteger, Identity(), unique=True)]
TenantKey = Annotated[UUID, mapped_column(ForeignKey("tenants.id"), primary_key=True)]

LIVING = "deleted_at IS NULL"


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
    """Something that callers find by its id or its name. The name is free again once it is deleted."""

    __abstract__ = True

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    revision: Mapped[int]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]
    deleted_at: Mapped[datetime | None]


def unique_name(table: str) -> Index:
    return Index(f"uq_{table}_name", "name", unique=True, postgresql_where=text(LIVING))
