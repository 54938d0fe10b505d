"""Keeps rows from a backup of the database from being enforced on a tenant that has changed since.

A pass would put back its old keys, its old storage and its old version.
"""

from planeyard_core.adoption.repository import is_behind
from planeyard_core.control_planes.effective import is_applied_with_kubectl
from planeyard_core.models.merge import at_path
from planeyard_core.spec.resource import RecordedTenant
from planeyard_core.tenants.tables import TenantRow
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.runtime.result import DONE, Result

_BEHIND = (
    "The tenant has changed since the backup that Planeyard's database was restored from, so it is left as it is. "
    "Run `planeyard admin adopt`."
)


def require_current_rows(current: Pass) -> Result:
    plane = current.plane
    if current.is_first and not is_applied_with_kubectl(plane):
        return DONE
    live = current.cluster.get(kinds.TENANT_CONTROL_PLANE.path(plane.namespace, plane.resource_name))
    current.first_seen_resource, recorded = live, at_path(live, "status.tenant") or {}
    # A tenant that is being recovered is meant to replace whatever is left of it.
    if plane.tenant is None or recorded.get("id") != str(plane.id) or plane.inheritance:
        if plane.is_behind_cluster:
            current.note(is_behind_cluster=False)
        return DONE
    # This is remembered, since further changes would raise the row's counts past those of the resource.
    if not plane.is_behind_cluster and _is_behind(current, plane.tenant, RecordedTenant.model_validate(recorded)):
        current.note(is_behind_cluster=True)
    if plane.is_behind_cluster:
        raise NotReadyError("DatabaseBehind", _BEHIND)
    return DONE


def _is_behind(current: Pass, tenant: TenantRow, recorded: RecordedTenant) -> bool:
    if current.operation and current.operation.id == recorded.operation_id:
        return recorded.revision > tenant.revision
    with current.context.database.autocommit() as session:
        return is_behind(session, tenant, recorded)
