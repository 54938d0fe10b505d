"""Asks whether a tenant serves, and settles its usage by the answer.

The question is the API server's own check of its datastore. It reads none of the tenant's objects, and passes no
admission, so nothing that the tenant's admin stores can change the answer.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.usage.repository import note_answer, settle_gaps
from planeyard_worker.drivers.errors import WRITES_REFUSED
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.reconciler.door import Door, enter, known_door
from planeyard_worker.reconciler.objects import ours
from planeyard_worker.reconciler.rollout import ready_since
from planeyard_worker.reconciler.state import Pass

# How late a patrol may be before the time since the last one counts as unwatched.
_SLACK = timedelta(seconds=10)
_JUST_NOW = timedelta(seconds=2)


def observe_first(current: Pass) -> None:
    """Before all else, since the pass may stop the pods, or fail for a reason that is none of the tenant's."""
    tenant = current.tenant
    is_recent = tenant.observed_at and current.now - tenant.observed_at < _JUST_NOW
    if tenant.is_serving and is_recent and tenant.control_plane.phase != Phase.DELETING:
        current.found.serves = True
    elif door := known_door(current):
        with enter(current, door) as client:
            observe(current, door, client)


def observe(current: Pass, door: Door, client: KubeClient) -> KubeError | None:
    """Returns why the API server cannot be used."""
    found = current.found
    # A second timeout in one pass would only hold the worker for longer.
    if found.unreachable and found.unreachable[0] == door.url:
        return found.unreachable[1]
    if fault := _ask(client):
        found.unreachable = door.url, fault
    found.serves = not fault and current.tenant.control_plane.datastore.fault_reason not in WRITES_REFUSED
    trusted_for = timedelta(seconds=current.settings.patrol_seconds) + _SLACK
    with current.lease.transaction() as session:
        row = session.get_one(TenantRow, current.tenant.id)
        failed_at = None if row.is_serving else row.observed_at
        has_gaps = note_answer(session, row, serves=found.serves, trusted_for=trusted_for)
    if has_gaps:
        _settle_gaps(current, failed_at)
    return fault


def _ask(client: KubeClient) -> KubeError | None:
    """A quick failure gets a second try, since one pod that is just leaving says nothing of the others."""
    started, fault = time.monotonic(), None
    for _ in range(2):
        try:
            client.check("/readyz/etcd")
        except KubeError as error:
            fault = error
        else:
            return None
        if time.monotonic() - started > 1:
            break
    return fault


def _settle_gaps(current: Pass, failed_at: datetime | None) -> None:
    """A kubelet probes its pods every second, and records since when each has been ready."""
    since, is_known = None, False
    # The pods will still know when the management cluster is back.
    with suppress(KubeError):
        since = min(filter(None, map(ready_since, ours(current, kinds.POD).values())), default=None)
        is_known = True
    with current.lease.transaction() as session:
        row = session.get_one(TenantRow, current.tenant.id)
        if failed_at and not (since and since > failed_at):
            # No kubelet has seen the failure that a worker saw, so none can tell when it ended.
            settle_gaps(session, row, None, after=failed_at)
        if is_known:
            settle_gaps(session, row, since)
