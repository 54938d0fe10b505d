"""Connects to a tenant's API server through its Service, or on a registered cluster at its public endpoint."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from planeyard_core.control_planes.keys import open_keys
from planeyard_core.pki.identity import Leaves
from planeyard_worker.controllers.control_plane.state import Pass
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import tenant_client
from planeyard_worker.kube.errors import UnreachableError
from planeyard_worker.render.blueprint import service_name
from planeyard_worker.render.certificates import LeafName

log = structlog.get_logger(__name__)


@dataclass(frozen=True)
class TenantApi:
    url: str
    server_name: str | None
    ca_bundle: str
    leaves: Leaves
    replica_urls: Sequence[str]


def known_api(current: Pass) -> TenantApi | None:
    """Returns the API server's address and keys as the last pass stored them, or None if no pod was ready then."""
    plane = current.plane
    if not (plane.service_url and plane.ready_replicas and current.sealed_keys) or plane.is_rehearsal:
        return None
    identity, leaves = open_keys(current.sealed_keys, current.vault)
    return TenantApi(plane.service_url, plane.server_name, identity.ca_bundle, leaves, plane.replica_urls)


@contextmanager
def connect(current: Pass, api: TenantApi, login: LeafName = LeafName.SUPER_ADMIN) -> Iterator[KubeClient]:
    name = api.server_name or service_name(current.plane.namespace, current.plane.resource_name)
    with tenant_client(api.url, name, api.ca_bundle, api.leaves[login].pair) as client:
        try:
            yield client.with_lease(current.lease.renew)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            # With an APIService, the tenant's admin can have any JSON answer in place of Kubernetes.
            log.warning("a tenant's answer has an unexpected form", exc_info=error)
            raise UnreachableError("its answer has an unexpected form") from error
