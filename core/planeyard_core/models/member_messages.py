"""Hides from a project's keys each message that may quote the provider's servers.

Such a message can hold the address of a datastore, a bucket or the management cluster. So a message is shown only if
its reason is listed here, and a new reason is hidden until someone has thought about it. A refusal that only the
provider can mend is likewise told to a member without the advice.
"""

from typing import Any

from planeyard_core.errors import PlaneyardError
from planeyard_core.models.base import Document
from planeyard_core.models.serving import STILL_SERVES

_SHOWN = frozenset(
    {
        *(
            "Ready",
            "Queued",
            "PodsStarting",
            "OldPodsStopping",
            "Recreating",
            "Transferring",
            "Relocating",
            "Rotating",
            "Paused",
            "Cleared",
        ),
        *("Sleeping", "Suspended", "Accepted", "InvalidSpec", "FileMissing", "ImagePullFailed", "CaExpiring"),
        *("Routed", "RoutePending", "LoadBalancerPending", "Applied", "TenantObjectsBlocked", "AddonNameTaken"),
        *("Loaded", "AuthenticationPending", "ManifestsPending", "ManifestNameTaken", "ManifestRefused"),
        *("Reachable", "ApiServerProxyOff", "ApiServerProxyNotReady"),
        *("Provisioned", "WithinQuota", "NearQuota", "QuotaExceeded", "StorageLimitReached", "WritesHeldBack"),
        *("KamajiPodsKept", "EncryptionPending", "EncryptionRefused", "RevokingCredentials"),
        *("BackedUp", "BackupDamaged", "ClientRestartNeeded", "CloneFailed", "TenantDeleted"),
        *("StoppingPods", "AwaitingBackup", "ErasingCopies", "RemovingNamespace", "Retained", "Deleted"),
    }
)
_HIDDEN = "The details may quote the provider's servers, so only the provider can read them."
# Events and conditions that an earlier release has stored end with this.
_EARLY_ADVICE = " If this lasts, check that the dispatcher, Redis and a worker run."
_REFUSALS = {
    "NotSeeded": "This installation is not set up yet.",
    "ClusterNotIsolated": "The management cluster takes no new tenants now.",
    "BackupsNotSetUp": "This installation has no place for backups.",
    "DataStoreDeleted": "A datastore of the tenant has been deleted.",
    "DataStoreOutOfReach": "The tenant's cluster does not reach the datastore.",
    "MasterKeyMissing": "Stored data cannot be read now.",
    "StoredDataDamaged": "Stored data cannot be read now.",
}


def member_message(reason: str, message: str) -> str:
    if reason in _SHOWN:
        return message.removesuffix(_EARLY_ADVICE)
    return STILL_SERVES + _HIDDEN if message.startswith(STILL_SERVES) else _HIDDEN


def for_members(document: Document) -> Document:
    """Returns a condition or an event's data with each message in it as a member may read it."""
    shown: dict[str, Any] = {key: for_members(one) if isinstance(one, dict) else one for key, one in document.items()}
    if "reason" in shown and "message" in shown:
        shown["message"] = member_message(shown["reason"], shown["message"])
    return shown


def member_refusal(error: PlaneyardError) -> PlaneyardError:
    if error.reason not in _REFUSALS:
        return error
    message = f"{_REFUSALS[error.reason]} Ask your provider."
    return type(error)(error.reason, message, [fault._replace(message=message) for fault in error.errors])
