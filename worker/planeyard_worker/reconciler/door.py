"""The way into a tenant, which is always through its Service."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from planeyard_core.control_planes.keys import open_keys
from planeyard_core.pki.identity import Leaves
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import UnreachableError
from planeyard_worker.reconciler.state import Pass
from planeyard_worker.render.blueprint import service_name
from planeyard_worker.render.certificates import LeafName

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class Door:
    url: str
    ca_bundle: str
    leaves: Leaves


def known_door(current: Pass) -> Door | None:
    """The one that the last pass has used, if the tenant had a ready pod then."""
    tenant = current.tenant
    if not (tenant.control_plane.service_url and tenant.control_plane.ready_replicas and current.keys):
        return None
    identity, leaves = open_keys(current.keys, current.vault)
    return Door(tenant.control_plane.service_url, identity.ca_bundle, leaves)


@contextmanager
def enter(current: Pass, door: Door, login: LeafName = LeafName.SUPER_ADMIN) -> Iterator[KubeClient]:
    name = service_name(current.tenant.control_plane.namespace, current.tenant.control_plane.resource_name)
    with tenant_client(door.url, name, door.ca_bundle, door.leaves[login].pair) as client:
        try:
            yield client.under(current.lease.hold)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            # With an APIService, the tenant's admin can have any JSON answer in place of Kubernetes.
            log.warning("a tenant's answer has an unexpected form", exc_info=error)
            raise UnreachableError("its answer has an unexpected form") from error
