"""Chooses the management cluster of a control plane.

A warm control plane takes only a place that is free. A tenant can also take a warm one's, which its pool then retires.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import false, func, select, true, union_all
from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import exposure_of
from planeyard_core.clusters.isolation import may_start_tenants
from planeyard_core.clusters.repository import named_cluster
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.effective import own_spec, pod_security_of, spec_of
from planeyard_core.control_planes.placement import stores_for, why_unschedulable
from planeyard_core.control_planes.reservations import count_node_ports, node_port_faults, node_port_names
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.paths import why_unreachable
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import FieldError, InvalidError, NoClusterError, PlaneyardError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import advisory_lock
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.merging.layers import CLUSTER_GATEWAY, SERVICE_TYPE, effective_spec
from planeyard_core.spec.rules import spec_faults
from planeyard_core.tenants.tables import ClusterCountRow

_NOT_READY = "is not ready"
_TENANTS = select(ClusterCountRow.cluster_id, ClusterCountRow.total()).group_by(ClusterCountRow.cluster_id)
_WARM = (
    select(ControlPlaneRow.cluster_id, func.count())
    .where(ControlPlaneRow.pool_id.is_not(None), ControlPlaneRow.deleted_at.is_(None))
    .where(ControlPlaneRow.admitted_at.is_not(None))
    .group_by(ControlPlaneRow.cluster_id)
)


class Places(NamedTuple):
    tenants: int = 0
    warm: int = 0


def places_taken(session: Session) -> dict[UUID, Places]:
    # One statement reads both, so a control plane that is claimed meanwhile is counted once.
    found = session.execute(union_all(_TENANTS.add_columns(false()), _WARM.add_columns(true())))
    counts = Counter({(cluster_id, is_warm): count for cluster_id, count, is_warm in found})
    return defaultdict(Places, {one: Places(counts[one, False], counts[one, True]) for one, _ in counts})


def allowed_clusters(
    clusters: Sequence[ClusterRow], plan: PlanRow, name: str | None, region: str | None
) -> list[ClusterRow]:
    """Returns the clusters that the request and the plan leave. One that an admin names need not be the plan's."""
    allowed = (
        [named_cluster(clusters, name, "cluster")] if name else [one for one in clusters if plan.may_use(one.name)]
    )
    if region is None:
        return allowed
    if not (in_region := [cluster for cluster in allowed if cluster.region == region]):
        if name:
            raise InvalidError.at("region", f"is not that of the cluster '{name}'")
        regions = ", ".join(regions_of(plan, clusters)) or "none"
        raise InvalidError.at("region", f"the plan has no cluster in '{region}'; on offer: {regions}")
    return in_region


def regions_of(plan: PlanRow, clusters: Iterable[ClusterRow]) -> list[str]:
    return sorted({one.region for one in clusters if one.region and plan.may_use(one.name) and not one.is_cordoned})


def ranked_clusters(
    session: Session,
    plane: ControlPlaneRow,
    plan: PlanRow,
    allowed: Sequence[ClusterRow],
    *,
    may_wait: bool,
    is_new: bool = True,
) -> list[ClusterRow]:
    """Returns the clusters that can take the tenant, the best first, or raises if there is none.

    With `may_wait`, one that is down counts too. If the tenant suits none of them, the best is returned all the same,
    so that the usual checks name what is wrong.
    """
    is_choice = len(allowed) > 1
    places = places_taken(session) if is_choice or any(one.capacity is not None for one in allowed) else None
    causes = {
        one: why_closed(one, places[one.id].tenants if places is not None else 0, may_wait=may_wait) for one in allowed
    }
    if not (found := [cluster for cluster in allowed if not causes[cluster]]):
        raise _refusal(session, causes)
    if len(found) == 1 or places is None:
        return found
    found.sort(key=lambda cluster: (not may_start_tenants(cluster), _load(cluster, places[cluster.id].tenants, found)))
    return [cluster for cluster in found if _suits(session, plane, plan, cluster, is_new=is_new)] or found[:1]


def why_closed(cluster: ClusterRow, taken: int, *, may_wait: bool = False) -> str | None:
    if cluster.is_cordoned or cluster.deleted_at:
        return "is cordoned"
    if cluster.capacity is not None and taken >= cluster.capacity:
        return "is full"
    return None if may_wait or (cluster.is_set_up and not cluster.is_down) else _NOT_READY


def take_place(session: Session, clusters: Sequence[ClusterRow]) -> ClusterRow:
    """Returns the first of the clusters that still has room, since requests race, and holds the place."""
    if clusters[0].capacity is None:
        return clusters[0]
    causes = {}
    for cluster in clusters:
        if has_room(session, cluster):
            return cluster
        causes[cluster] = "is full"
    raise _refusal(session, causes)


def has_room(session: Session, cluster: ClusterRow, *, for_warm: bool = False) -> bool:
    if cluster.capacity is None:
        return True
    advisory_lock(session, "places on clusters")
    with session.no_autoflush:
        places = places_taken(session)[cluster.id]
    return places.tenants + (places.warm if for_warm else 0) < cluster.capacity


def expose_on(plane: ControlPlaneRow, cluster: ClusterRow, *, has_clients: bool = False) -> None:
    """Puts it on the cluster, and drops what another has given it."""
    plane.cluster, plane.defaults = cluster, defaults_on(plane, cluster, has_clients=has_clients)
    plane.service_address = plane.load_balancer_address = None
    usable = range(cluster.first_node_port, cluster.last_node_port + 1)
    plane.node_ports = {name: port for name, port in plane.node_ports.items() if port in usable}


def defaults_on(plane: ControlPlaneRow, cluster: ClusterRow, *, has_clients: bool = False) -> Document:
    """Returns its defaults as they would be there. One that has an endpoint or clients keeps its hostname if it can."""
    hostname = at_path(plane.defaults, f"{CLUSTER_GATEWAY}.hostname") if plane.endpoint or has_clients else None
    domain = hostname.partition(":")[0].removeprefix("{id}.") if hostname else None
    return merge(plane.defaults, {CLUSTER_GATEWAY: None}, exposure_of(cluster, domain))


def reach_faults(cluster: ClusterRow, spec: TenantControlPlaneSpec) -> Iterator[FieldError]:
    """The workers are outside a registered cluster, so they have to dial a tenant where its users do."""
    plane, network = spec.control_plane, spec.network_profile
    if not cluster.is_registered or plane.route:
        return
    if plane.service.service_type == "ClusterIP" and not (network.address or network.advertise_address):
        cause = f"cannot be ClusterIP on the cluster '{cluster.name}', where the workers need a public endpoint"
        yield FieldError(f"spec.{SERVICE_TYPE}", cause)
    if network.load_balancer_source_ranges and not cluster.settings.get("workerCidrs"):
        cause = f"would shut the workers out, since the provider has given the cluster '{cluster.name}' no workerCidrs"
        yield FieldError("spec.networkProfile.loadBalancerSourceRanges", cause)


def require_runnable(plane: ControlPlaneRow) -> None:
    """Raises if the spec that its cluster's defaults give it cannot run there."""
    spec = spec_of(plane)
    faults = [*reach_faults(plane.cluster, spec), *spec_faults(spec, pod_security_of(plane))]
    if faults := [*faults, *node_port_faults(plane, spec)]:
        raise InvalidError.of(faults)


def _suits(session: Session, plane: ControlPlaneRow, plan: PlanRow, cluster: ClusterRow, *, is_new: bool) -> bool:
    spec = effective_spec(defaults_on(plane, cluster), plane.plan_spec, own_spec(plane), plane.id)
    if any(reach_faults(cluster, spec)) or any(spec_faults(spec, pod_security_of(plane))):
        return False
    if needed := len(node_port_names(spec)):
        taken = count_node_ports(session, cluster.id)
        if taken + needed > cluster.last_node_port - cluster.first_node_port + 1:
            return False
    stores = [plane.datastore]
    if is_new:
        offered = stores_for(plan, spec, cluster, available_datastores(session))
        stores = [store for store in offered if store.ready and not why_unschedulable(store)]
    return any(not why_unreachable(session, cluster, store) for store in stores)


def _load(cluster: ClusterRow, tenants: int, among: Sequence[ClusterRow]) -> tuple[float, int]:
    """Clusters fill in proportion to their capacities. One that has none counts as the largest."""
    largest = max((one.capacity or 1 for one in among), default=1)
    return tenants / (cluster.capacity or largest), cluster.position


def _refusal(session: Session, causes: Mapping[ClusterRow, str | None]) -> PlaneyardError:
    listed = "; ".join(f"'{cluster.name}' {cause}" for cluster, cause in list(causes.items())[:20])
    message = f"No cluster can take the tenant: {listed or 'there is none that its plan and its region allow'}."
    if member_of(session):
        message = "No cluster of the plan can take the tenant now. Ask your provider."
    if _NOT_READY in causes.values():
        return NoClusterError("NoClusterReady", message)
    return WrongStateError("NoRoom", message, [FieldError("cluster", message)])
