"""Between passes a patrol looks into each running tenant, so that drift there is found with no watch and no cache.

It renders nothing and leaves the management cluster alone. If our objects differ from what the last pass saw, it calls
for a pass.
"""

import random
from datetime import timedelta

from sqlalchemy.orm import Session

from planeyard_core.errors import PlaneyardError
from planeyard_core.store import work
from planeyard_core.store.tables import JoinTokenRow, TenantRow
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.reconciler.access import enter
from planeyard_worker.reconciler.provision import known_door
from planeyard_worker.reconciler.report import record_nodes
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.reconciler.survey import count_nodes, fingerprint, survey
from planeyard_worker.render.certificates import LeafName

# Whoever has just asked for a join token is waiting to see the node counted.
_EAGER_FOR, _EAGER_SECONDS = timedelta(minutes=5), 3


def patrol(current: Pass, period_seconds: int) -> None:
    lease, found = current.lease, current.found
    try:
        if door := known_door(current):
            with enter(current, door, LeafName.SUPER_ADMIN) as client:
                found.nodes = count_nodes(client, lease.hold)
                found.fingerprint = fingerprint(survey(client, lease.hold))
    except (KubeError, NotYetError, PlaneyardError):
        # The pass meets it again, and reports it.
        found.fingerprint = None
    is_quiet = found.fingerprint is not None and found.fingerprint == current.tenant.inside_fingerprint
    with lease.transaction() as session:
        record_nodes(session.get_one(TenantRow, current.tenant.id), found)
        work.release(session, lease.claim, again_in=None if is_quiet else timedelta(0), failed=False)
        plan_patrol(session, current, period_seconds)


def plan_patrol(session: Session, current: Pass, period_seconds: int) -> None:
    """A tenant that did not answer is asleep, and one whose pass failed gets another soon enough."""
    if current.found.nodes is None or current.found.retry:
        return
    tokens, _ = current.grants_of(JoinTokenRow)
    if any(current.now - token.created_at < _EAGER_FOR for token in tokens):
        period_seconds = min(period_seconds, _EAGER_SECONDS)
    work.set_patrol(session, current.tenant.id, timedelta(seconds=period_seconds * random.uniform(0.8, 1)))
