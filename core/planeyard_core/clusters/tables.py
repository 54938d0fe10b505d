from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id, UniqueText, sealed
from planeyard_core.platform.vault import Purpose

CATALOG = Purpose("catalog", TypeAdapter(Document))


class ClusterRow(Base):
    __tablename__ = "clusters"

    id: Mapped[Id]
    name: Mapped[UniqueText]
    service_type: Mapped[str]
    node_port_address: Mapped[str | None]
    first_node_port: Mapped[int]
    last_node_port: Mapped[int]
    backup_url: Mapped[str | None]
    # This is the catalog that was seeded last, which the next one is compared with.
    sealed_catalog: Mapped[bytes | None] = sealed(CATALOG)
    # This is the UID of kube-system when a process first saw it. A cluster that has another one is not used.
    uid: Mapped[str | None]

    # A dispatcher fills the rest when it checks the cluster.
    checked_at: Mapped[datetime | None]
    version: Mapped[str | None]
    nodes: Mapped[int] = mapped_column(default=0)
    ready_nodes: Mapped[int] = mapped_column(default=0)
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]
