from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base


class DisplacedObjectRow(Base):
    """Holds a CRD or a webhook configuration as Kamaji had it before an adoption, for the way back."""

    __tablename__ = "displaced_objects"

    kind: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    manifest: Mapped[Document]
