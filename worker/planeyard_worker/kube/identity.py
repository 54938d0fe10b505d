"""Makes sure that the kubeconfig leads to the cluster that the tenants are on.

On any other cluster every resource would seem deleted, and every tenant would get a second control plane.
"""

import time
from collections.abc import Callable
from uuid import UUID

from planeyard_core.clusters.repository import pin_uid, pinned_uid, wake_cluster
from planeyard_core.errors import WrongStateError
from planeyard_core.platform.database import Database
from planeyard_worker.kube import kinds
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.errors import WrongClusterError

_TRUSTED_SECONDS = 10


def cluster_uid(client: KubeClient) -> str:
    """Kubernetes has no id for a cluster, but this namespace is made once and cannot be deleted."""
    return str(client.call("GET", kinds.NAMESPACE.path(None, "kube-system"))["metadata"]["uid"])


def pin_cluster(client: KubeClient, database: Database, cluster_id: UUID | None = None) -> str:
    """Makes this the cluster that the tenants are on, after the former has been rebuilt."""
    uid = cluster_uid(client)
    with database.transaction() as session:
        pin_uid(session, cluster_id, uid)
    with database.transaction() as session:
        wake_cluster(session, cluster_id)
    return uid


class ClusterIdentity:
    def __init__(self, client: KubeClient, database: Database, cluster_id: UUID | None = None) -> None:
        """Without an id, it is about the first cluster."""
        self._cluster_id = cluster_id
        self._client = client
        self._database = database
        self._seen: tuple[str, float] | None = None

    def guarded_client(self, renew: Callable[[], None], pinned: str | None) -> KubeClient:
        """Returns a client that renews the lease, and checks the cluster's identity, before each request."""

        def guard() -> None:
            nonlocal pinned
            renew()
            pinned = self.require(pinned)

        return self._client.with_lease(guard)

    def require(self, pinned: str | None = None, *, afresh: bool = False) -> str:
        """Returns the cluster's uid, and raises unless it is the pinned one.

        `pinned` is the uid in the cluster's row, if that is at hand. The first cluster that is seen is pinned.
        """
        if afresh or self._seen is None or time.monotonic() - self._seen[1] > _TRUSTED_SECONDS:
            self._seen = cluster_uid(self._client), time.monotonic()
        seen = self._seen[0]
        if pinned is None:
            try:
                with self._database.transaction() as session:
                    pinned = pinned_uid(session, self._cluster_id, seen)
            except WrongStateError as error:
                raise WrongClusterError(error.message) from None
        if seen != pinned:
            raise WrongClusterError(
                "The kubeconfig leads to another cluster than the one that the tenants are on, so nothing is changed. "
                "Mend it, or run `planeyard admin pin-cluster` if the cluster has been rebuilt."
            )
        return seen
