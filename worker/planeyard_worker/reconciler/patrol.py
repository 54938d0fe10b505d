"""Between passes a patrol looks into each running tenant, so that drift there is found with no watch and no cache.

It renders nothing, and it gathers the evidence that usage rests on. If the tenant does not serve, or our objects differ
from what the last pass saw, it calls for a pass.
"""

import random
from contextlib import suppress
from datetime import timedelta

from sqlalchemy.orm import Session

from planeyard_core.credentials.tables import JoinTokenRow
from planeyard_core.errors import PlaneyardError
from planeyard_core.platform import work
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.reconciler.door import enter, known_door
from planeyard_worker.reconciler.evidence import observe
from planeyard_worker.reconciler.report import record_nodes
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.reconciler.survey import count_nodes, fingerprint, survey

# Whoever has just asked for a join token is waiting to see the node counted.
_EAGER_FOR, _EAGER_SECONDS = timedelta(minutes=5), 3


def patrol(current: Pass, period_seconds: int) -> None:
    lease, found = current.lease, current.found
    # The pass meets any fault again, and reports it.
    with suppress(KubeError, PlaneyardError):
        if door := known_door(current):
            with enter(current, door) as client:
                if observe(current, door, client) is None:
                    _look_inside(current, client)
    is_quiet = found.fingerprint is not None and found.fingerprint == current.tenant.control_plane.inside_fingerprint
    with lease.transaction() as session:
        record_nodes(session.get_one(TenantRow, current.tenant.id), found)
        work.release(session, lease.claim, again_in=None if is_quiet else timedelta(0), failed=False)
        plan_patrol(session, current, period_seconds)


def _look_inside(current: Pass, client: KubeClient) -> None:
    found = current.found
    found.fingerprint = fingerprint(survey(client))
    found.nodes = count_nodes(client)


def plan_patrol(session: Session, current: Pass, period_seconds: int) -> None:
    """Only for a tenant that serves. One whose pass failed gets another soon enough."""
    found = current.found
    if not found.serves or found.retry or found.asleep or found.stopped or found.is_gone:
        return
    tokens, _ = current.grants_of(JoinTokenRow)
    if any(current.now - token.created_at < _EAGER_FOR for token in tokens):
        period_seconds = min(period_seconds, _EAGER_SECONDS)
    work.set_patrol(session, current.tenant.id, timedelta(seconds=period_seconds * random.uniform(0.8, 1)))
