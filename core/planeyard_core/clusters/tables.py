from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import func
from sqlalchemy.orm import Mapped, mapped_column

from planeyard_core.clusters.kubeconfig import ClusterAccess
from planeyard_core.clusters.schemas import Isolation
from planeyard_core.models.base import Document
from planeyard_core.platform.tables import Base, Id, Position, sealed, unique_name
from planeyard_core.platform.vault import Purpose

CATALOG = Purpose("catalog", TypeAdapter(Document))
CLUSTER_ACCESS = Purpose("cluster-access", TypeAdapter(ClusterAccess))


class ClusterRow(Base):
    """Describes a management cluster. The row outlives it, since erased control planes point at it."""

    __tablename__ = "clusters"
    __table_args__ = (unique_name("clusters"),)

    id: Mapped[Id]
    position: Mapped[Position]
    name: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())
    deleted_at: Mapped[datetime | None]
    # This is false only of the first cluster, which the catalog sets up and PLANEYARD_KUBECONFIG leads to.
    is_registered: Mapped[bool] = mapped_column(default=False, server_default="false")
    sealed_access: Mapped[bytes | None] = sealed(CLUSTER_ACCESS)
    server: Mapped[str | None]
    service_type: Mapped[str]
    node_port_address: Mapped[str | None]
    first_node_port: Mapped[int]
    last_node_port: Mapped[int]
    # Every cluster has the catalog's.
    backup_url: Mapped[str | None]
    # This is the catalog that was seeded last, which the next one is compared with.
    sealed_catalog: Mapped[bytes | None] = sealed(CATALOG)
    # This is the UID of kube-system when a process first saw it. A cluster that has another one is not used.
    uid: Mapped[str | None]
    # This has only those of the `ClusterSettings` that an admin or the catalog has given.
    settings: Mapped[Document] = mapped_column(default=dict, server_default="{}")
    revision: Mapped[int] = mapped_column(default=1, server_default="1")

    # A worker sets a registered cluster up. This is a digest of the release and of the login, from when it last did.
    setup_digest: Mapped[str | None]
    setup_reason: Mapped[str | None]
    setup_message: Mapped[str | None]
    # The cluster's controller fills these. The remark says what went wrong at its last check, if anything did.
    isolation: Mapped[Isolation] = mapped_column(default=Isolation.UNKNOWN, server_default=Isolation.UNKNOWN)
    isolation_remark: Mapped[str | None]
    isolation_checked_at: Mapped[datetime | None]
    own_cidrs: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # These are the egress rules under which a pod has reached the cluster's resolvers, if one has.
    dns_egress: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")

    # Each KubeconfigGenerator has its `name` here, and its `spec` unless it is paused or invalid.
    generators: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")

    # A dispatcher fills the rest when it checks the cluster.
    checked_at: Mapped[datetime | None]
    version: Mapped[str | None]
    nodes: Mapped[int] = mapped_column(default=0)
    ready_nodes: Mapped[int] = mapped_column(default=0)
    fault_reason: Mapped[str | None]
    fault_message: Mapped[str | None]

    @property
    def region(self) -> str | None:
        return self.settings.get("region")

    @property
    def capacity(self) -> int | None:
        return self.settings.get("capacity")

    @property
    def is_cordoned(self) -> bool:
        return bool(self.settings.get("cordoned"))

    @property
    def is_down(self) -> bool:
        """Says whether the last check could not use it. A cluster that nobody checks is not taken to be down."""
        return self.fault_reason is not None

    @property
    def is_set_up(self) -> bool:
        return not self.is_registered or (self.setup_digest is not None and self.setup_reason is None)

    def reaches(self, datastore: str) -> bool:
        listed = self.settings.get("dataStores")
        return not listed or datastore in listed

    @property
    def closed_cidrs(self) -> list[str]:
        """Returns the ranges that no rule for a wider range may let a control plane reach."""
        return [*self.own_cidrs, *self.settings.get("deniedEgressCidrs", ())]
