"""Says which tenant a resource applied with kubectl is, when an earlier resource has had its name.

Whoever can create a resource must not get a former one's data and Secrets by its name alone. So it is a new tenant,
unless it names the former in an annotation, or comes with the former's CA, as in a restore of the namespace.
"""

from collections.abc import Sequence

from planeyard_core.control_planes.keys import find_keys, open_identity
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.manifests.resources import asked_for
from planeyard_core.models.base import Document
from planeyard_core.tenants import applied as resources
from planeyard_worker.controllers.control_plane.applied.adoption import brought_ca_key
from planeyard_worker.controllers.control_plane.state import Pass


def predecessor(current: Pass, live: Document) -> ControlPlaneRow | None:
    """Returns the deleted control plane that the resource brings back, if any."""
    with current.lease.transaction() as session:
        kept = resources.kept_tenants(session, current.plane.namespace, current.plane.resource_name)
    return claimed_among(current, live, kept)


def claimed_among(current: Pass, live: Document, rows: Sequence[ControlPlaneRow]) -> ControlPlaneRow | None:
    if wanted := asked_for(live):
        return next((row for row in rows if str(row.id) == wanted), None)
    if not (rows and (key := brought_ca_key(current, live))):
        return None
    with current.lease.transaction() as session:
        for row in rows:
            keys = find_keys(session, row.id)
            if keys and any(ca.private_key.strip() == key for ca in open_identity(keys, current.vault).cas):
                return row
    return None
