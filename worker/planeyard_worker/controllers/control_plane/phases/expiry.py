"""Rotates a CA that is near its expiry, without being asked."""

from contextlib import suppress
from datetime import timedelta

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.errors import WrongStateError
from planeyard_core.pki.identity import KeyTarget
from planeyard_core.pki.rotation import is_near_its_end
from planeyard_core.rotations.repository import KeyRotator
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.runtime.result import DONE, Result

# From its expiry on, the old CA is of no use to the nodes that still depend on it.
_COMPLETE_BEFORE = timedelta(days=1)


def rotate_expiring_ca(current: Pass) -> Result:
    """This is the last phase, since the rest of the pass went by the keys as they were."""
    plane, identity, now = current.plane, current.keys.identity, current.now
    if plane.tenant is None or current.is_operation_under_way or not current.observed.is_rolled_out:
        return DONE
    overlap = identity.overlaps.get(KeyTarget.CA)
    is_started = bool(overlap and overlap.in_use_since)
    if is_started:
        is_due = identity.cas[-1].expires_at - now < _COMPLETE_BEFORE
    else:
        is_due = any(is_near_its_end(ca, now) for ca in (*identity.cas, *identity.front_proxy_cas))
    if is_due:
        # A caller may have started something since the pass began. A later pass then finds out what is left to do.
        with suppress(WrongStateError), current.lease.transaction() as session:
            tenant = get_control_plane(session, plane.id).owner
            if tenant.generation == plane.tenant.generation:
                rotator = KeyRotator(session, current.vault, tenant, KeyTarget.CA)
                if is_started:
                    rotator.complete(force=True)
                else:
                    rotator.start()
    return DONE
