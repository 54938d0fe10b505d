from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Named, unique_name


class ProjectRow(Named):
    """Describes a project. The row outlives the project, since usage points at it."""

    __tablename__ = "projects"
    __table_args__ = (unique_name("projects"),)

    external_id: Mapped[str | None] = mapped_column(index=True)
    quota: Mapped[Document]
    private_plans: Mapped[list[str]]
