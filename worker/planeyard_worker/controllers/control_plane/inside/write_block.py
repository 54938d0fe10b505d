"""Adds or removes the admission policy that blocks writes when a tenant is over its quota or its spec says so."""

from planeyard_core.control_planes.effective import quota_level_of, spec_of
from planeyard_core.control_planes.quota import QuotaLevel
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.kinds import ADMISSION_BINDING, ADMISSION_POLICY
from planeyard_worker.render.tenant_objects.write_block import WRITE_BLOCK, render_write_block

_OVER_QUOTA = "This cluster is over its storage quota. Delete some objects, or ask your provider for more."
_BY_PERMISSIONS = {
    "CREATE": "This cluster's provider has blocked the creation of objects.",
    "UPDATE": "This cluster's provider has blocked changes to objects.",
    "DELETE": "This cluster's provider has blocked the deletion of objects.",
}


def reconcile_write_block(current: Pass, client: KubeClient) -> KubeError | None:
    """Writes or removes the policy. The row records that one may exist, so other control planes need no lookup."""
    inside = Applier(client)
    refusals = {"CREATE": _OVER_QUOTA} if quota_level_of(current.plane) >= QuotaLevel.OVER else {}
    refusals |= {operation: _BY_PERMISSIONS[operation] for operation in spec_of(current.plane).blocked_writes}
    try:
        if refusals:
            _remember(current, blocked=True)
            for manifest in render_write_block(refusals):
                # Applying would leave a selector or a condition that the tenant's admin has added to disarm it.
                inside.replace(inside.apply(manifest), "spec", manifest["spec"])
        elif current.plane.writes_blocked:
            for kind in (ADMISSION_BINDING, ADMISSION_POLICY):
                if live := inside.get(kind.path(None, WRITE_BLOCK)):
                    inside.delete(live)
            _remember(current, blocked=False)
    except KubeError as error:
        return error
    return None


def _remember(current: Pass, *, blocked: bool) -> None:
    if current.plane.writes_blocked != blocked:
        current.note(writes_blocked=blocked)
