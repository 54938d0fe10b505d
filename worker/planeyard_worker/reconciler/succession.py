"""Says which tenant a resource applied with kubectl is, when an earlier resource has had its name.

Whoever can create a resource must not get a former one's data and Secrets by its name alone. So it is a new tenant,
unless it names the former in an annotation, or comes with the former's CA, as in a restore of the namespace.
"""

from collections.abc import Sequence

from planeyard_core.control_planes.keys import open_keys
from planeyard_core.control_planes.tables import KeysRow
from planeyard_core.models.base import Document
from planeyard_core.spec.resource import UNDELETE_ANNOTATION
from planeyard_core.tenants import applied as resources
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.reconciler.adoption import brought_ca_key
from planeyard_worker.reconciler.state import Pass


def asked_for(live: Document) -> str:
    return str(live["metadata"].get("annotations", {}).get(UNDELETE_ANNOTATION, "")).strip().lower()


def predecessor(current: Pass, live: Document) -> TenantRow | None:
    """The deleted tenant that the resource brings back."""
    with current.lease.transaction() as session:
        kept = resources.kept_tenants(
            session, current.tenant.control_plane.namespace, current.tenant.control_plane.resource_name
        )
    return claimed_among(current, live, [plane.owner for plane in kept])


def claimed_among(current: Pass, live: Document, rows: Sequence[TenantRow]) -> TenantRow | None:
    if wanted := asked_for(live):
        return next((row for row in rows if str(row.id) == wanted), None)
    if not (rows and (key := brought_ca_key(current, live))):
        return None
    with current.lease.transaction() as session:
        for row in rows:
            keys = session.get(KeysRow, row.id)
            if keys and any(ca.private_key.strip() == key for ca in open_keys(keys, current.vault)[0].cas):
                return row
    return None
