from dataclasses import dataclass, field
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.pki.certificates import KeyPair
from planeyard_core.platform.tables import Base, sealed
from planeyard_core.platform.vault import Purpose


@dataclass(frozen=True)
class AdmissionKeys:
    ca: KeyPair
    """Each worker issues its own certificate with this."""
    token: str = field(repr=False)
    """This is the webhook's path, so that only the management cluster can have a resource tried."""


ADMISSION_KEYS = Purpose("admission-keys", TypeAdapter(AdmissionKeys))


class AdmissionKeysRow(Base):
    """Holds the keys of the admission webhook. The table has one row."""

    __tablename__ = "admission_keys"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    sealed_keys: Mapped[bytes] = sealed(ADMISSION_KEYS)
