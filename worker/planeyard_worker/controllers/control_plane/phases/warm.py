"""Makes sure that a member of a warm pool has never been a tenant's.

Its row cannot prove that, since the database may have been restored from before a claim. So its namespace has a label
for as long as it is warm, which the first pass after the claim takes off.
"""

import structlog

from planeyard_core.control_planes.repository import get_control_plane
from planeyard_core.models.merge import at_path
from planeyard_core.platform import work
from planeyard_core.pools.members import forget_member, retire
from planeyard_worker.blueprints import namespace_of
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.render.resource import WARM_LABEL
from planeyard_worker.runtime.result import DONE, Result

log = structlog.get_logger(__name__)


def record_claim(current: Pass) -> Result:
    """Takes the label off. This comes before the first credential is bound, and is done for a deleted tenant too."""
    plane = current.plane
    if plane.tenant and plane.pool_digest:
        manifest = namespace_of(plane)
        if live := current.cluster.get(kinds.path_of(manifest)):
            current.cluster.apply_over(manifest, live)
        current.note(pool_digest=None)
    return DONE


def require_never_claimed(current: Pass) -> Result:
    """Gives up a member that may hold a customer's data, and neither hands it out nor erases it."""
    plane = current.plane
    if plane.pool_id is None or plane.purging:
        return DONE
    live = None if plane.cluster.deleted_at else current.cluster.get(kinds.NAMESPACE.path(None, plane.namespace))
    namespace = at_path(live, "metadata") or {}
    is_labelled = WARM_LABEL in namespace.get("labels", {})
    if is_labelled and "deletionTimestamp" in namespace:
        # Someone is deleting it. It is erased now, while the label still shows that this is safe.
        with current.lease.transaction() as session:
            if (row := get_control_plane(session, plane.id)).pool_id:
                row.purging = True
                retire(session, [row])
        raise NotReadyError("Recreating", "Its namespace is being deleted, so the pool replaces it.")
    if is_labelled or not (namespace or plane.storage_ready_at):
        return DONE
    with current.lease.transaction() as session:
        forget_member(session, plane.id)
    log.warning(
        "a warm control plane may have been claimed; it is left alone",
        namespace=plane.namespace,
        datastore=plane.datastore.name,
        storage=plane.storage_name,
    )
    raise work.LeaseLostError
