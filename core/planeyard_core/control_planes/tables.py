from datetime import datetime
from typing import TYPE_CHECKING
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import BigInteger, ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Inheritance, Phase
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.base import Document
from planeyard_core.pki.identity import Identity, Leaves
from planeyard_core.plans.tables import PLAN_FILES
from planeyard_core.platform.tables import LIVING, Base, ControlPlaneKey, Id, sealed
from planeyard_core.platform.vault import Purpose
from planeyard_core.spec.security import PodSecurity

if TYPE_CHECKING:
    from planeyard_core.tenants.tables import TenantRow

RESOURCE_INDEX = "uq_control_planes_resource"
STORAGE_NAME_INDEX = "uq_control_planes_storage_name"
STORAGE_USER_INDEX = "uq_control_planes_storage_user"
HAS_OVERRIDES = "overrides <> '[]'"
# This is true of few, among them all that need a person's attention. A query must repeat it for the index to be used.
MAY_BE_UNHEALTHY = (
    "(control_planes.phase IN ('Provisioning', 'Updating', 'NotReady', 'Failed') OR control_planes.phase <> 'Deleting' "
    """AND control_planes.conditions @? '$[*] ? (@.status == "False" && @.type != "Ready")')"""
)
IDENTITY = Purpose("identity", TypeAdapter(Identity))
LEAVES = Purpose("leaves", TypeAdapter(Leaves))


class ControlPlaneRow(Base):
    """Says what runs, where, and how it is doing. It needs no tenant.

    The row outlives the control plane, so that names are never reused and late creations can be swept.
    """

    __tablename__ = "control_planes"
    __table_args__ = (
        Index(
            RESOURCE_INDEX,
            "cluster_id",
            "namespace",
            "resource_name",
            unique=True,
            postgresql_where=text(LIVING),
        ),
        # These hold across all stores and without case: two stores may be one server, and a server may ignore case.
        Index(STORAGE_NAME_INDEX, text("lower(storage_name)"), unique=True),
        Index(STORAGE_USER_INDEX, text("lower(storage_user)"), unique=True),
        Index(None, "datastore_id", "measure_at"),
        Index("ix_control_planes_kept", "id", postgresql_where=text("deleted_at IS NOT NULL AND erased_at IS NULL")),
        Index("ix_control_planes_pool_id", "pool_id", postgresql_where=text("pool_id IS NOT NULL")),
        Index("ix_control_planes_overriding", "id", postgresql_where=text(HAS_OVERRIDES)),
        Index("ix_control_planes_unhealthy", "id", postgresql_where=text(MAY_BE_UNHEALTHY)),
        Index("ix_control_planes_left_behind", "datastore_id", postgresql_where=text("storage_left_behind")),
    )

    id: Mapped[Id]

    # These say where it is, and under which names.
    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"))
    namespace: Mapped[str]
    resource_name: Mapped[str]
    # Only a tenant that began as a resource has one. Another resource of the same name is another tenant.
    resource_uid: Mapped[str | None]
    # This names the object whose controller writes the resource, such as Cluster API's.
    resource_controller: Mapped[str | None]
    node_ports: Mapped[Document]
    datastore_id: Mapped[UUID] = mapped_column(ForeignKey("datastores.id"))
    storage_name: Mapped[str]
    storage_user: Mapped[str]
    # Each has a `resource`, and the `id` and the name of the `dataStore` that keeps it, under the same two names.
    overrides: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    # If true, what has these names in the datastore is known to be ours. Names that a caller chose are looked up first.
    owns_storage: Mapped[bool] = mapped_column(default=False)

    # These are copies of the plan and of the defaults, made at creation or at the last refresh.
    plan_spec: Mapped[Document]
    plan_egress_cidrs: Mapped[list[str]]
    sealed_plan_files: Mapped[bytes | None] = sealed(PLAN_FILES)
    plan_manifests_id: Mapped[UUID | None] = mapped_column(ForeignKey("plan_manifests.id"), index=True)
    plan_pod_security: Mapped[PodSecurity]
    plan_storage_quota: Mapped[str | None]
    plan_backup_schedule: Mapped[Document | None]
    # This is the plan's `edition` that the copies are of.
    plan_edition: Mapped[int] = mapped_column(server_default="1")
    defaults: Mapped[Document]
    images: Mapped[Document]
    refreshed_at: Mapped[datetime | None]

    # These say how far it is in its life. A resource applied with kubectl has a row before it has a valid spec.
    admitted_at: Mapped[datetime | None]
    storage_ready_at: Mapped[datetime | None]
    first_ready_at: Mapped[datetime | None] = mapped_column(index=True)
    # Raising this count renews every leaf certificate.
    rotation: Mapped[int] = mapped_column(default=0)
    # These name the keys that rotations have dropped, so that no backup brings one back.
    retired_keys: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # Objects inside it may still hold one of those keys, or a token that one has signed.
    has_retired_keys_inside: Mapped[bool] = mapped_column(default=False, server_default="false")
    # While a workflow is under way, only a deletion can start another operation.
    workflow_id: Mapped[UUID | None] = mapped_column(index=True)
    inheritance: Mapped[Inheritance | None]
    force_deletion: Mapped[bool] = mapped_column(default=False)
    # From then on nothing of it runs, and its resource's name and its reservations are free.
    deleted_at: Mapped[datetime | None]
    # This is set while its data is kept after a deletion.
    retained_until: Mapped[datetime | None]
    # Its data is to be erased, or has been. Until this is set, a deletion can be undone.
    purging: Mapped[bool] = mapped_column(default=False)
    erased_at: Mapped[datetime | None]
    storage_left_behind: Mapped[bool] = mapped_column(default=False)

    # This is set from its start in a plan's warm pool until a tenant claims it, or until it is erased.
    pool_id: Mapped[UUID | None] = mapped_column(ForeignKey("plans.id"))
    # This is a digest of the plan and of all else that it was made from. After a claim it stays until a pass has
    # recorded the claim on the cluster.
    pool_digest: Mapped[str | None]
    # Each patrol that finds it healthy moves this ahead. It is not handed out after this time.
    healthy_until: Mapped[datetime | None]

    # This is true of the throwaway clone on which a rollout tries a tenant's change. It has no tenant.
    is_rehearsal: Mapped[bool] = mapped_column(default=False, server_default="false")
    # This is set from its adoption until the last pod that Kamaji made has gone. See `kamaji_pods.py`.
    kamaji_pods: Mapped[Document | None]
    # Its Secrets that sort after this `namespace/name` may still be stored unencrypted.
    unencrypted_after: Mapped[str | None]
    # Its resource has shown a later state than these rows have, so they are from a backup of the database.
    is_behind_cluster: Mapped[bool] = mapped_column(default=False, server_default="false")

    # The workers fill the rest with what they have observed.
    phase: Mapped[Phase] = mapped_column(index=True)
    conditions: Mapped[list[Document]] = mapped_column(default=list)
    certificates: Mapped[list[Document]] = mapped_column(default=list)
    key_rotations: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    first_expiry: Mapped[datetime | None] = mapped_column(index=True)
    endpoint: Mapped[str | None]
    service_address: Mapped[str | None]
    # The workers dial this, and check the certificate against that name, or else against the Service's.
    service_url: Mapped[str | None]
    server_name: Mapped[str | None]
    # These are stored so that a credential can be checked on each replica while the management cluster is down.
    replica_urls: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    load_balancer_address: Mapped[str | None]
    served_node_ports: Mapped[Document] = mapped_column(default=dict)
    # This is the count that the resource was last seen to have. It tells `kubectl scale` from our own change.
    resource_replicas: Mapped[int | None]
    running_version: Mapped[str | None]
    replicas: Mapped[int] = mapped_column(default=0)
    ready_replicas: Mapped[int] = mapped_column(default=0)
    nodes: Mapped[int] = mapped_column(default=0)
    ready_nodes: Mapped[int] = mapped_column(default=0)
    # This is a digest of our objects inside it, from when they last needed no repair.
    inside_fingerprint: Mapped[str | None]
    # It may hold objects of a plan's manifests, so passes look for some to prune.
    has_manifest_record: Mapped[bool] = mapped_column(default=False, server_default="false")
    # These are the kinds of the plan's objects that patrols look after.
    healed_kinds: Mapped[list[Document]] = mapped_column(default=list, server_default="[]")
    # This is a digest of the OIDC settings that its API servers were last seen to use, if they use any.
    loaded_authentication: Mapped[str | None]
    # This maps each KubeconfigGenerator that selects it to the cause of its failure, which is empty after a success.
    generated: Mapped[Document] = mapped_column(default=dict, server_default="{}")
    storage_bytes: Mapped[int | None] = mapped_column(BigInteger)
    storage_measured_at: Mapped[datetime | None]
    measure_at: Mapped[datetime | None]
    writes_blocked: Mapped[bool] = mapped_column(default=False)
    # This is set for good once its API server has refused the kubelet's probes.
    probes_blocked: Mapped[bool] = mapped_column(default=False)
    # This is set while its datastore refuses its writes, because they endanger the others there.
    held_until: Mapped[datetime | None]

    cluster: Mapped[ClusterRow] = relationship(lazy="joined", innerjoin=True)
    datastore: Mapped[DataStoreRow] = relationship(lazy="joined", innerjoin=True)
    tenant: Mapped["TenantRow | None"] = relationship(lazy="joined", back_populates="control_plane")

    @property
    def is_starting(self) -> bool:
        """Says whether it has yet to be Ready for its tenant. One that was claimed has been Ready before that."""
        return self.first_ready_at is None or self.phase in (Phase.PROVISIONING, Phase.FAILED)

    @property
    def owner(self) -> "TenantRow":
        """Returns its tenant, for code that only a tenant's request can lead to."""
        assert self.tenant
        return self.tenant


class KeysRow(Base):
    """Holds a control plane's keys and certificates. It is erased together with the data."""

    __tablename__ = "control_plane_keys"

    control_plane_id: Mapped[ControlPlaneKey]
    sealed_identity: Mapped[bytes] = sealed(IDENTITY)
    sealed_leaves: Mapped[bytes | None] = sealed(LEAVES)


class PodTemplateRow(Base):
    """Holds the pod template that was last applied. It is used again for as long as its inputs have this digest."""

    __tablename__ = "pod_templates"

    control_plane_id: Mapped[ControlPlaneKey]
    inputs_digest: Mapped[str]
    template: Mapped[Document]


class ReservationRow(Base):
    """Holds something that only one control plane can have: a node port, a hostname, or an address and port."""

    __tablename__ = "reservations"

    cluster_id: Mapped[UUID] = mapped_column(ForeignKey("clusters.id"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)
    control_plane_id: Mapped[UUID] = mapped_column(ForeignKey("control_planes.id"), index=True)
    # Its holder is warm, or is deleted and may be brought back. The reservation then yields to a tenant that asks.
    yields: Mapped[bool] = mapped_column(default=False)
