"""What a pass works with, and what it finds out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from sqlalchemy import update
from sqlalchemy.orm import Session

from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import READY, ConditionState
from planeyard_core.operations.repository import newest_operation
from planeyard_core.operations.tables import OperationRow
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import transfer_of
from planeyard_core.workflows.tables import TransferRow
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.events import Event
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.reconciler.lease import Lease
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Secrets

Grant = TypeVar("Grant", bound=GrantRow)


class NotYetError(Exception):
    """Ends a pass that has to wait. The verdict becomes the Ready condition."""

    def __init__(self, reason: str, message: str, *, watched: bool = True) -> None:
        super().__init__(message)
        self.verdict = ConditionState(False, reason, message)
        # Unless a watch will report the end of the wait, the pass is retried with back-off.
        self.watched = watched


def alive(live: Document) -> Document:
    if "deletionTimestamp" in live["metadata"]:
        name = f"{live['kind']} {live['metadata']['name']}"
        raise NotYetError("Recreating", f"The {name} is being deleted, and will be made again once it has gone.")
    return live


@dataclass
class Findings:
    """Filled in as the pass goes, so that whatever it got to is reported, however it ends."""

    verdicts: dict[str, ConditionState | None] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    resource: Document | None = None
    blueprint: Blueprint | None = None
    service: Document | None = None
    addresses: Addresses | None = None
    kubeadm_config: Document | None = None
    route: Document | None = None
    gateway_ports: dict[str, list[int]] = field(default_factory=dict)
    secrets: Secrets | None = None
    deployment: Document | None = None
    version: str | None = None
    """That every pod runs and serves."""
    tunnel_route: Document | None = None
    egress_config: Document | None = None
    inside: list[Document] | None = None
    """The objects in the tenant, if all are in place."""
    changed_addons: set[str] = field(default_factory=set)
    fingerprint: str | None = None
    nodes: tuple[int, int] | None = None
    bound: set[UUID] = field(default_factory=set)
    unbound: set[UUID] = field(default_factory=set)
    asleep: bool = False
    stopped: bool = False
    fenced: bool = False
    """No pod runs or will."""
    paused: Document | None = None
    """The resource, if it asks to be left alone."""
    certificates: list[Document] | None = None
    left_behind: str | None = None
    """What a forced deletion could not erase."""
    refused: bool = False
    """Waiting will not help, so the operation fails at once."""
    retained_until: datetime | None = None
    """Set once a deleted tenant has nothing left but what is kept."""
    is_exposed: bool = False
    """A deleted resource's Service or route is still there, so nobody else can have its ports and names yet."""
    erased: bool = False
    serves: bool = False
    unreachable: tuple[str, KubeError] | None = None
    """The URL at which the tenant has not answered, and why."""
    retry: bool = False
    """The pass failed, and is repeated with back-off."""
    look_again: bool = False
    """Nothing failed, but a caller waits for something that no watch reports."""

    @property
    def is_gone(self) -> bool:
        return self.erased or self.retained_until is not None

    @property
    def ready(self) -> ConditionState:
        """Every pass has one by the time that it reports."""
        verdict = self.verdicts[READY]
        assert verdict is not None
        return verdict


@dataclass
class Pass:
    """The rows are as they were when the pass began. Write through `note`, `changing` or `lease.transaction`."""

    tenant: TenantRow
    keys: KeysRow | None
    grants: list[GrantRow]
    now: datetime
    lease: Lease
    cluster: Applier
    vault: Vault
    datastores: DataStorePool
    crds: Crds
    cluster_identity: ClusterIdentity
    settings: WorkerSettings
    transfer: TransferRow | None
    operation: OperationRow
    found: Findings = field(default_factory=Findings)

    def grants_of(self, kind: type[Grant]) -> tuple[list[Grant], list[Grant]]:
        """The active ones, and those that have ended but may still be in the tenant."""
        rows = [row for row in self.grants if isinstance(row, kind)]
        active = [row for row in rows if not row.revoked_at and row.expires_at > self.now]
        return active, [row for row in rows if row not in active]

    @contextmanager
    def changing(self) -> Iterator[tuple[Session, TenantRow]]:
        """For a change of the tenant that the rest of this pass has to go by."""
        with self.lease.transaction() as session:
            row = session.get_one(TenantRow, self.tenant.id)
            yield session, row
            keys, transfer = session.get(KeysRow, row.id), transfer_of(session, row)
            operation = newest_operation(session, row)
        self.tenant, self.keys, self.transfer, self.operation = row, keys, transfer, operation

    def note(self, **observed: object) -> None:
        """Stores what this pass has found out or done, without taking up what a caller has changed meanwhile."""
        with self.lease.transaction() as session:
            session.execute(update(ControlPlaneRow).filter_by(id=self.tenant.id).values(**observed))
        for name, value in observed.items():
            setattr(self.tenant.control_plane, name, value)
