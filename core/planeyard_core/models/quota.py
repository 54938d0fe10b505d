"""How full a tenant's storage is, and what follows from that."""

from decimal import Decimal
from enum import IntEnum

from planeyard_core.models.conditions import Verdict
from planeyard_core.models.quantities import parse_quantity

HELD_BACK = Verdict(
    False,
    "WritesHeldBack",
    "Its writes were filling the datastore that it shares, so they are refused for a minute, or until there is room.",
)


class Fullness(IntEnum):
    """Each starts at this percentage of the quota."""

    FINE = 0
    NEAR = 80
    OVER = 100
    STOPPED = 150


def fullness(used: int | None, quota: str | None) -> Fullness:
    percent = Decimal(100 * used) / parse_quantity(quota) if used and quota else 0
    return max(level for level in Fullness if level <= percent)


def quota_verdict(level: Fullness, quota: str) -> Verdict:
    holds = f"The tenant's objects take {level}% or more of its storage quota, {quota}"
    remedy = "Delete objects, or have storageQuota raised."
    return {
        Fullness.FINE: Verdict(True, "WithinQuota", f"The tenant is within its storage quota, {quota}."),
        Fullness.NEAR: Verdict(False, "NearQuota", f"{holds}. {remedy}"),
        Fullness.OVER: Verdict(False, "QuotaExceeded", f"{holds}, so new ones are refused. {remedy}"),
        Fullness.STOPPED: Verdict(
            False, "StorageLimitReached", f"{holds}, so it is stopped. Have storageQuota raised."
        ),
    }[level]
