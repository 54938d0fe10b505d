"""Adds the provider's advice to a condition whose wait has lasted.

It is added when an admin reads, and is never stored. So it is in no event or webhook, and it appears even if the fault
is that no worker runs.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from planeyard_core.models.base import Document
from planeyard_core.models.conditions import PAUSED, READY

_PATIENCE = timedelta(minutes=2)
_ADVICE = {
    "Queued": "Check that the dispatcher, Redis and a worker run.",
    "LoadBalancerPending": "Check that the management cluster can make one, or choose another serviceType.",
}


def with_late_advice(conditions: Sequence[Document], changed_at: datetime, now: datetime) -> list[Document]:
    """`changed_at` is the time of the last change, which begins a new wait even if Ready was false before."""
    # A paused tenant waits because somebody wants it to.
    if now - changed_at < _PATIENCE or any(one["type"] == PAUSED for one in conditions):
        return list(conditions)
    return [_advised(one, now) if one["type"] == READY and one["reason"] in _ADVICE else one for one in conditions]


def _advised(ready: Document, now: datetime) -> Document:
    has_lasted = now - datetime.fromisoformat(ready["lastTransitionTime"]) >= _PATIENCE
    return ready | {"message": f"{ready['message']} {_ADVICE[ready['reason']]}"} if has_lasted else ready
