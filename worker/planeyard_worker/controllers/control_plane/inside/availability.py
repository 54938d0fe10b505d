"""Asks whether a control plane serves, and records the answer in its tenant's usage.

The question is the API server's own check of its datastore. It reads none of the tenant's objects, and passes no
admission, so nothing that the tenant's admin stores can change the answer.
"""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.usage.repository import note_answer, settle_gaps
from planeyard_core.usage.steady import extend_ready_time
from planeyard_worker.controllers.control_plane.inside.connection import TenantApi, connect, known_api
from planeyard_worker.controllers.control_plane.objects import owned_objects
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.drivers.errors import WRITES_REFUSED
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.pods import ready_since
from planeyard_worker.runtime.result import DONE, Result

# A patrol may be this late before the time since the last one counts as unobserved.
_SLACK = timedelta(seconds=10)
_JUST_NOW = timedelta(seconds=2)


def check_availability(current: Pass) -> Result:
    """Probes the API server early, since the pass may stop the pods or fail for an unrelated reason."""
    tenant = current.plane.tenant
    is_recent = tenant and tenant.is_serving and tenant.observed_at and current.now - tenant.observed_at < _JUST_NOW
    if is_recent and current.plane.phase != Phase.DELETING:
        current.observed.inside.serves = True
    elif api := known_api(current):
        with connect(current, api) as client:
            ask_if_serving(current, api, client)
    return DONE


def ask_if_serving(current: Pass, api: TenantApi, client: KubeClient) -> bool:
    """Returns whether the API server can be used."""
    inside = current.observed.inside
    # A second timeout in one pass would only hold the worker for longer.
    if api.url in inside.unreachable:
        return False
    if fault := _ask(client):
        inside.unreachable[api.url] = fault
    inside.serves = not fault and current.plane.datastore.fault_reason not in WRITES_REFUSED
    if current.plane.tenant:
        _settle_usage(current)
    return fault is None


def _settle_usage(current: Pass) -> None:
    trusted_for = timedelta(seconds=current.settings.patrol_seconds) + _SLACK
    with current.lease.transaction() as session:
        if current.observed.inside.serves and extend_ready_time(session, current.plane.id, trusted_for):
            return
        row = get_control_plane(session, current.plane.id).owner
        failed_at = None if row.is_serving else row.observed_at
        has_gaps = note_answer(session, row, serves=current.observed.inside.serves, trusted_for=trusted_for)
    if has_gaps:
        _settle_gaps(current, failed_at)


def _ask(client: KubeClient) -> KubeError | None:
    """Returns the error of the check, if any. A quick failure is retried, as it may be from a terminating pod."""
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
    """Accounts for time that no worker observed, from how long the kubelet has seen the pods ready."""
    since, is_known = None, False
    # If the management cluster is down, a later pass can still read the time from the pods.
    with suppress(KubeError):
        since = min(filter(None, map(ready_since, owned_objects(current, kinds.POD).values())), default=None)
        is_known = True
    with current.lease.transaction() as session:
        row = get_control_plane(session, current.plane.id).owner
        if failed_at and not (since and since > failed_at):
            # No kubelet has seen the failure that a worker saw, so none can tell when it ended.
            settle_gaps(session, row, None, after=failed_at)
        if is_known:
            settle_gaps(session, row, since)
