"""Works out the defaults that a new control plane takes from its cluster."""

from collections.abc import Collection

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.clusters.repository import LIVING_CLUSTERS
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.models.base import Document
from planeyard_core.models.merge import merge, nested
from planeyard_core.spec.kubernetes import DEFAULT_VERSION
from planeyard_core.spec.merging.layers import (
    CLUSTER_GATEWAY,
    NODE_PORT_ADDRESS,
    OWN_BALANCER_PORTS,
    SERVICE_TYPE,
    current_defaults,
)
from planeyard_core.spec.rules.common import version_numbers
from planeyard_core.versions.tables import VersionRow

OFFERED_VERSIONS = select(func.array_agg(VersionRow.name)).scalar_subquery()


def cluster_defaults(session: Session, among: Collection[str] = ()) -> Document:
    """Returns those of the oldest cluster, or of the oldest with one of these names."""
    clusters = LIVING_CLUSTERS.where(ClusterRow.name.in_(among)) if among else LIVING_CLUSTERS
    found = session.execute(clusters.add_columns(OFFERED_VERSIONS).limit(1)).first()
    return defaults_of(*found) if found else current_defaults()


def defaults_of(cluster: ClusterRow, offered: Collection[str] | None) -> Document:
    return merge(current_defaults(), {"kubernetes": {"version": default_version(offered or ())}}, exposure_of(cluster))


def exposure_of(cluster: ClusterRow, domain: str | None = None) -> Document:
    """Returns the part of the defaults that a cluster gives, as a merge patch.

    `domain` is that of a hostname which a tenant has already. It stays if the cluster's gateway takes it.
    """
    gateway = cluster.settings.get("gateway")
    if gateway and domain in gateway.get("otherDomains", ()):
        gateway = gateway | {"domain": domain}
    return nested(SERVICE_TYPE, cluster.service_type) | {
        NODE_PORT_ADDRESS: cluster.node_port_address,
        CLUSTER_GATEWAY: gateway and _route_through(gateway),
        OWN_BALANCER_PORTS: _shares_nodes(cluster) or None,
    }


def default_version(offered: Collection[str]) -> str:
    return DEFAULT_VERSION if DEFAULT_VERSION in offered else max(offered, key=version_numbers, default=DEFAULT_VERSION)


def _route_through(gateway: Document) -> Document:
    port = f":{gateway['port']}" if gateway.get("port") else ""
    return {
        "hostname": f"{{id}}.{gateway['domain']}{port}",
        "parentRefs": gateway["parentRefs"],
        "address": gateway.get("address"),
        "sharedPort": True,
    }


def _shares_nodes(cluster: ClusterRow) -> bool:
    """k3s's ServiceLB gives each LoadBalancer the addresses of all nodes, so two cannot have the same port."""
    given = cluster.settings.get("loadBalancersShareNodes")
    return "+k3s" in (cluster.version or "") if given is None else bool(given)
