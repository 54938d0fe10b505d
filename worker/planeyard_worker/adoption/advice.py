"""Says what an operator should know of a tenant from Kamaji before its first change."""

from collections.abc import Iterator

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.platform.database import Session
from planeyard_core.spec.upstream.node_config_types import MINORS
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.versions.repository import available_versions


def advice_on(session: Session, row: TenantRow) -> Iterator[str]:
    plane = row.control_plane
    spec = spec_of(plane)
    if (version := spec.kubernetes.version) not in available_versions(session):
        is_stuck = spec.kubernetes.minor + 1 < MINORS[0]
        remark = f"It cannot be upgraded, since Planeyard offers nothing before v1.{MINORS[0]}." if is_stuck else ""
        yield f"{version} is not on offer, and it goes on running that. {remark}".strip()
    if not (spec.konnectivity or plane.plan_egress_cidrs):
        yield (
            "Planeyard's pods may dial only public addresses. If its nodes or its webhooks have private ones, "
            f"first add those to egressCidrs of the plan '{row.plan.name}', and then refresh it."
        )
    if spec.tunnel_hostname:
        yield f"With Planeyard's pods its konnectivity agents dial {spec.tunnel_hostname}. Put that into DNS first."
