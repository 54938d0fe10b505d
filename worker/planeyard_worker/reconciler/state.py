"""What a pass works with, and what it finds out."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import Verdict
from planeyard_core.store.tables import CredentialRow, TenantKeysRow, TenantRow
from planeyard_core.store.vault import Vault
from planeyard_worker.datastores.pool import DataStorePool
from planeyard_worker.kube.applier import Applier
from planeyard_worker.reconciler.lease import Lease
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Secrets


class NotYetError(Exception):
    """Ends a pass that has to wait. The verdict becomes the Ready condition."""

    def __init__(self, reason: str, message: str, *, watched: bool = True) -> None:
        super().__init__(message)
        self.verdict = Verdict(False, reason, message)
        # Unless a watch will report the end of the wait, the pass is retried with back-off.
        self.watched = watched


@dataclass
class Findings:
    """Filled in as the pass goes, so that whatever it got to is reported, however it ends."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    resource: Document | None = None
    blueprint: Blueprint | None = None
    address: str | None = None
    secrets: Secrets | None = None
    deployment: Document | None = None
    bound: set[UUID] = field(default_factory=set)
    unbound: set[UUID] = field(default_factory=set)
    asleep: bool = False
    erased: bool = False
    retry: bool = False
    """The pass failed, and is repeated with back-off."""
    look_again: bool = False
    """Nothing failed, but a caller waits for something that no watch reports."""


@dataclass
class Pass:
    """The rows are as they were when the pass began. Write through `lease.transaction`."""

    tenant: TenantRow
    keys: TenantKeysRow | None
    credentials: list[CredentialRow]
    now: datetime
    lease: Lease
    cluster: Applier
    vault: Vault
    datastores: DataStorePool
    found: Findings = field(default_factory=Findings)
