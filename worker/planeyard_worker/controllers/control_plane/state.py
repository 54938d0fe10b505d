"""What a pass works with, and what it observes.

A phase takes the `Pass`, records facts in its `Observed`, and returns a `Result`. To end the pass early it raises.
No phase sets a condition: `status/conditions.py` works them out from the facts. `Observed` holds what the status is
made from, and what only a later phase needs is left on the `Pass` itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import TypeVar
from uuid import UUID

from planeyard_core.control_planes.kamaji_pods import keeps_kamaji_pods
from planeyard_core.control_planes.pass_rows import pass_rows
from planeyard_core.control_planes.repository import (
    find_pod_template,
    get_control_plane,
    update_control_plane,
)
from planeyard_core.credentials.repository import open_grants
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.models.base import Document
from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.merge import at_path
from planeyard_core.pki.identity import Keys, KeyTarget
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.spec.files import Files
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.relocations import is_arriving
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import OpenDataStore
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.events import Event
from planeyard_worker.render.addresses import Addresses
from planeyard_worker.render.blueprint import Blueprint
from planeyard_worker.render.secrets import Secrets
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, Result

Grant = TypeVar("Grant", bound=GrantRow)

# This is the result if nothing has failed, but a caller waits for something that no watch reports.
LOOK_AGAIN = Result(again_in=timedelta(seconds=0.25))


AUTHENTICATION_PENDING, MANIFESTS_PENDING = "AuthenticationPending", "ManifestsPending"
ENCRYPTION_PENDING = "EncryptionPending"


class NotReadyError(Exception):
    """Ends a pass that has to wait. Its reason and its message become the Ready condition."""

    def __init__(self, reason: str, message: str, *, watched: bool = True) -> None:
        super().__init__(message)
        self.condition = ConditionState(False, reason, message)
        # Unless a watch will report the end of the wait, the pass is retried with back-off.
        self.result = DONE if watched else FAILED


def require_not_deleting(live: Document) -> Document:
    if "deletionTimestamp" in live["metadata"]:
        name = f"{live['kind']} {live['metadata']['name']}"
        raise NotReadyError("Recreating", f"The {name} is being deleted, and will be made again once it has gone.")
    return live


class Webhooks(Enum):
    """Says whether a tenant has admission webhooks."""

    SOME = auto()
    NONE = auto()
    UNKNOWN = auto()
    """It has not answered the question."""


@dataclass
class ObservedInside:
    """Holds what was seen through the tenant's own API server."""

    serves: bool = False
    unreachable: dict[str, KubeError] = field(default_factory=dict)
    """Maps each URL at which the API server has not answered to the error."""
    was_reconciled: bool = False
    error: KubeError | None = None
    """This is the first write or read there that has failed."""
    cause: str = ""
    """Explains that error."""
    webhooks: Webhooks | None = None
    """This is looked up only after a timeout."""
    objects: list[Document] | None = None
    """These are our objects, if all of them are in place."""
    changed_addons: set[str] = field(default_factory=set)
    fingerprint: str | None = None
    nodes: tuple[int, int] | None = None
    on_old_keys: dict[KeyTarget, list[str]] = field(default_factory=dict)
    """Has the nodes that depend on the old key, for each rotation that was looked at."""
    ready_proxies: int | None = None
    manifests: ConditionState | None = None
    """Says how the plan's manifests have fared. It is None if there are none."""
    authentication: ConditionState | None = None
    """Says whether the API servers use the spec's OIDC settings. It is None if there are none."""
    encryption: ConditionState | None = None
    """Says why some Secrets that Kamaji has stored are not encrypted yet. It is None if all are."""
    bound: set[UUID] = field(default_factory=set)
    unbound: set[UUID] = field(default_factory=set)
    unconfirmed: set[UUID] = field(default_factory=set)
    """The bindings of these credentials were written or removed, but not every replica knows that yet."""
    is_admin_unconfirmed: bool = False
    """The binding of the admin kubeconfig is new, and a replica does not know it yet."""

    @property
    def pending(self) -> ConditionState | None:
        """Returns what an operation still waits for, although the control plane is ready."""
        states = (self.authentication, self.manifests, self.encryption)
        reasons = (AUTHENTICATION_PENDING, MANIFESTS_PENDING, ENCRYPTION_PENDING)
        return next((one for one in states if one and one.reason in reasons), None)


@dataclass
class ObservedRemoval:
    """Holds how far a deleted control plane has gone."""

    retained_until: datetime | None = None
    """This is set once nothing is left but what is kept."""
    is_exposed: bool = False
    """Its Service or its route is still there, so nobody else can have its ports and names yet."""
    erased: bool = False
    left_behind: str | None = None
    """Describes what a forced deletion could not erase."""

    @property
    def is_gone(self) -> bool:
        return self.erased or self.retained_until is not None


@dataclass
class Observed:
    """The phases fill this in, in the order of its fields. So a pass reports what it got to, however it ends."""

    is_paused: bool | None = None
    resource: Document | None = None
    spec_warnings: list[str] | None = None
    """This is set, if only to an empty list, once the spec of a resource has been accepted."""
    spec_refusal: str | None = None
    """Says why the spec of a resource that was applied with kubectl is not taken."""
    pods_stopped: bool = False
    """No pod runs, and none will start."""
    blueprint: Blueprint | None = None
    service: Document | None = None
    addresses: Addresses | None = None
    way_in: tuple[str, str | None] | None = None
    """Has the URL that the workers dial, and the name to ask for there unless that is the Service's."""
    lacks_load_balancer: bool = False
    keys: Keys | None = None
    secrets: Secrets | None = None
    config_maps: dict[str, Document] = field(default_factory=dict)
    storage_error: DataStoreError | None = None
    storage_provisioned: bool = False
    deployment: Document | None = None
    has_just_started: bool = False
    """This pass has written the control plane's first Deployment, so another pass is about to follow."""
    stays_empty: bool = False
    """The Deployment wanted no pods before this pass, and still wants none."""
    new_template: tuple[str, Document] | None = None
    """Holds the digest of the inputs and the applied pod template, if they have to be stored."""
    routes_written: bool = False
    routes: dict[str, Document] = field(default_factory=dict)
    """Has each route by the name of the container that it leads to."""
    gateway_ports: dict[str, list[int]] = field(default_factory=dict)
    route_fault: ConditionState | None = None
    pods: list[Document] = field(default_factory=list)
    rollout: ConditionState | None = None
    has_endpoint: bool = False
    """During a relocation, its endpoint leads to the pods on its new cluster."""
    inside: ObservedInside = field(default_factory=ObservedInside)
    removal: ObservedRemoval = field(default_factory=ObservedRemoval)
    interruption: ConditionState | None = None
    """Says why the pass has ended before its last phase."""
    events: list[Event] = field(default_factory=list)

    @property
    def is_rolled_out(self) -> bool:
        return self.rollout is not None and self.rollout.holds

    @property
    def wants_pods(self) -> bool:
        return bool(at_path(self.deployment, "spec.replicas"))

    @property
    def is_at_rest(self) -> bool:
        """Says whether the control plane should have no pods, and has none."""
        return self.is_rolled_out and not self.wants_pods and self.interruption is None

    @property
    def version(self) -> str | None:
        """Returns the version of Kubernetes, if every pod runs it and serves."""
        is_serving = self.is_rolled_out and self.wants_pods
        return self.blueprint.spec.kubernetes.version if self.blueprint and is_serving else None


class Pass:
    """Holds the rows as they were when the pass began. Write through `note`, `changing` or `lease.transaction`."""

    # `load_blueprint` sets these two, after the last phase that can change the rows they come from.
    datastore: OpenDataStore
    files: Files

    def __init__(self, context: Context, lease: Lease, session: Session) -> None:
        self.context, self.settings, self.vault = context, context.settings, context.vault
        self.lease, self.now, self.observed = lease, utc_now(), Observed()
        self.plane, self.sealed_keys, self.workflow, self.operation, self.egress = pass_rows(
            session, lease.claim.subject_id
        )
        # The very first pass skips reads that would find nothing, since a burst of creations is mostly such passes.
        self.is_first = lease.claim.epoch == 1 and self.plane.first_ready_at is None
        self.grants = open_grants(session, self.plane.id) if self.plane.tenant and not self.is_first else []
        self.template = None if self.is_first or lease.claim.is_patrol else find_pod_template(session, self.plane.id)
        self.management = context.clusters.of(self.plane.cluster)
        self.cluster = Applier(self.management.identity.guarded_client(lease.renew, self.plane.cluster.uid))
        # An earlier phase leaves these for a later one.
        self.first_seen_resource: Document | None = None
        self.live_secrets: dict[str, Document] = {}
        self.gateways: dict[str, Document | None] = {}
        self.unused_files: list[Document] = []
        self.has_changed_template = False

    @property
    def blueprint(self) -> Blueprint:
        assert self.observed.blueprint
        return self.observed.blueprint

    @property
    def addresses(self) -> Addresses:
        assert self.observed.addresses
        return self.observed.addresses

    @property
    def keys(self) -> Keys:
        assert self.observed.keys
        return self.observed.keys

    @property
    def keeps_kamaji_pods(self) -> bool:
        return keeps_kamaji_pods(self.plane)

    @property
    def is_arriving(self) -> bool:
        """Says whether it is being relocated to its cluster, and its old side is still the one that serves."""
        return is_arriving(self.workflow)

    @property
    def is_new_here(self) -> bool:
        """Says whether no pod of it has served on its cluster yet."""
        return self.plane.endpoint is None or self.is_arriving

    @property
    def is_operation_under_way(self) -> bool:
        return self.operation is not None and not self.operation.state.ended

    def grants_of(self, kind: type[Grant]) -> tuple[list[Grant], list[Grant]]:
        """Returns the active grants, and those that have ended but may still be inside the tenant."""
        rows = [row for row in self.grants if isinstance(row, kind)]
        active = [row for row in rows if not row.revoked_at and row.expires_at > self.now]
        return active, [row for row in rows if row not in active]

    @contextmanager
    def changing(self) -> Iterator[tuple[Session, TenantRow]]:
        """Changes the tenant, and makes the rest of this pass go by the changed rows."""
        with self.lease.transaction() as session:
            yield session, get_control_plane(session, self.plane.id).owner
            changed = pass_rows(session, self.plane.id)
        if changed.plane.cluster.id != self.plane.cluster.id:
            raise NotReadyError("Queued", "The tenant has been given another cluster.")
        self.plane, self.sealed_keys, self.workflow, self.operation, self.egress = changed

    def note(self, **columns: object) -> None:
        """Updates columns of the control plane's row, without loading what a caller has changed meanwhile."""
        with self.lease.transaction() as session:
            update_control_plane(session, self.plane.id, **columns)
        for name, value in columns.items():
            setattr(self.plane, name, value)


PassPhase = Callable[[Pass], Result]
