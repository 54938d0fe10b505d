from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

from planeyard_core.models.base import Model

READY = "Ready"
DATASTORE_READY = "DataStoreReady"
TENANT_OBJECTS_READY = "TenantObjectsReady"
MANIFESTS_APPLIED = "ManifestsApplied"
AUTHENTICATION_READY = "AuthenticationReady"
ROUTE_READY = "RouteReady"
REACHABLE_FROM_PODS = "ReachableFromPods"
SPEC_ACCEPTED = "SpecAccepted"
WITHIN_QUOTA = "WithinQuota"
WRITES_ALLOWED = "WritesAllowed"
PAUSED = "Paused"
AUTHORITIES_VALID = "AuthoritiesValid"
BACKED_UP = "BackedUp"
VERSION_SAFE = "VersionSafe"
ON_DATASTORE = "OnDataStore"
ADOPTED = "Adopted"
SECRETS_ENCRYPTED = "SecretsEncrypted"

LASTING_REASONS = frozenset(
    {
        *("ImagePullFailed", "ContainerFailing", "PodsRejected", "FileMissing"),
        *("InvalidSpec", "NameTaken", "AddonNameTaken", "SecretUnfit", "AwaitsAdoption", "DatabaseBehind"),
        *("NodePortTaken", "AddressFamilyMismatch", "GatewayApiMissing"),
        *("StorageMissing", "StorageOutdated", "StorageNameTaken", "StorageLimitReached", "ClaimMissing"),
        *("DataStoreFull", "DataStoreNotIsolated", "CloneFailed"),
        *("WrongCluster", "CrdMissing", "CrdForeign", "MasterKeyMissing", "StoredDataDamaged", "IdentityMissing"),
    }
)
"""The reasons of a tenant's false Ready condition that stay until somebody acts, so that waiting is of no use.

A reason is left out if an ordinary start, a failover or a short outage can give it too. `Unschedulable` is one, since
a pod has it while its volume is bound or a node is added. So is a stop that somebody has asked for, such as `Sleeping`.
"""


class Condition(Model):
    type: str
    status: Literal["True", "False"]
    reason: str
    """Stable; meant for programs."""
    message: str
    last_transition_time: datetime


class ConditionState(NamedTuple):
    """Holds a condition's status, reason and message, before it has a type and a time."""

    holds: bool
    reason: str
    message: str


def update_conditions(
    previous: Iterable[Condition], states: Mapping[str, ConditionState | None], now: datetime
) -> list[Condition]:
    """Applies the new states.

    A condition that is not named stays, and None removes one. A condition's time moves only when its status changes.
    """
    conditions = {condition.type: condition for condition in previous}
    for kind, state in states.items():
        if state is None:
            conditions.pop(kind, None)
            continue
        status: Literal["True", "False"] = "True" if state.holds else "False"
        old = conditions.get(kind)
        since = old.last_transition_time if old and old.status == status else now.replace(microsecond=0)
        conditions[kind] = Condition(
            type=kind,
            status=status,
            reason=state.reason,
            message=state.message,
            last_transition_time=since,
        )
    return sorted(conditions.values(), key=lambda condition: (condition.type != READY, condition.type))


def ready_of(conditions: Iterable[Mapping[str, object]]) -> Condition:
    return Condition.model_validate(next(condition for condition in conditions if condition["type"] == READY))
