"""Works out how full a control plane's storage is, and the condition that follows from that."""

from decimal import Decimal
from enum import IntEnum

from planeyard_core.models.conditions import ConditionState
from planeyard_core.models.quantities import parse_quantity

HELD_BACK = ConditionState(
    False,
    "WritesHeldBack",
    "Its writes were filling the datastore that it shares, so they are refused for a minute, or until there is room.",
)


class QuotaLevel(IntEnum):
    """Each level starts at this percentage of the quota."""

    FINE = 0
    NEAR = 80
    OVER = 100
    STOPPED = 150


def quota_level(used: int | None, quota: str | None) -> QuotaLevel:
    percent = Decimal(100 * used) / parse_quantity(quota) if used and quota else 0
    return max(level for level in QuotaLevel if level <= percent)


def quota_condition(level: QuotaLevel, quota: str) -> ConditionState:
    holds = f"The tenant's objects take {level}% or more of its storage quota, {quota}"
    remedy = "Delete objects, or have storageQuota raised."
    return {
        QuotaLevel.FINE: ConditionState(True, "WithinQuota", f"The tenant is within its storage quota, {quota}."),
        QuotaLevel.NEAR: ConditionState(False, "NearQuota", f"{holds}. {remedy}"),
        QuotaLevel.OVER: ConditionState(False, "QuotaExceeded", f"{holds}, so new ones are refused. {remedy}"),
        QuotaLevel.STOPPED: ConditionState(
            False, "StorageLimitReached", f"{holds}, so it is stopped. Have storageQuota raised."
        ),
    }[level]
