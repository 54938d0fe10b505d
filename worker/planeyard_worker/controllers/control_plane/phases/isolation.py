"""Keeps a new control plane from starting until its NetworkPolicy is known to be worth something."""

from planeyard_core.clusters.isolation import NOT_ISOLATED, isolation_message, may_start_tenants
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.runtime.result import DONE, Result


def require_isolation(current: Pass) -> Result:
    """One that runs already is left running. The cluster's controller wakes the others when it has news."""
    plane = current.plane
    if current.is_new_here and not may_start_tenants(plane.cluster):
        raise NotReadyError(NOT_ISOLATED, f"It waits for the management cluster. {isolation_message(plane.cluster)}")
    return DONE
