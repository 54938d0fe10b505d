"""Keeps one client for each management cluster, for as long as its kubeconfig stays the same."""

import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from planeyard_core.clusters.tables import CLUSTER_ACCESS, ClusterRow
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.connect import management_client, registered_client
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import UnreachableError
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.kube.transport import Transport

_IDLE_SECONDS = 600


class ManagementCluster:
    """Holds a cluster's client, and what this process remembers of the cluster. Threads share it."""

    def __init__(self, client: KubeClient, database: Database, cluster_id: UUID | None = None) -> None:
        self.client = client
        self.crds = Crds(client)
        self.identity = ClusterIdentity(client, database, cluster_id)


class Clusters:
    def __init__(self, kubeconfig: Path | None, database: Database, vault: Vault) -> None:
        self.first = ManagementCluster(management_client(kubeconfig), database)
        self._database, self._vault = database, vault
        self._registered: dict[UUID, tuple[bytes, ManagementCluster]] = {}
        self._used_at: dict[UUID, float] = {}
        self._lock = threading.Lock()

    def of(self, row: ClusterRow) -> ManagementCluster:
        if row.deleted_at:
            return self._absent("it has been deleted")
        if not (row.is_registered and row.sealed_access):
            return self.first
        with self._lock:
            now = self._used_at[row.id] = time.monotonic()
            # No worker hears of a cluster's deletion, and its connections would otherwise stay open for ever.
            for idle in [key for key, used_at in self._used_at.items() if now - used_at > _IDLE_SECONDS]:
                del self._used_at[idle]
                self._registered.pop(idle, None)
            if (known := self._registered.get(row.id)) is None or known[0] != row.sealed_access:
                client = registered_client(self._vault.open(CLUSTER_ACCESS, row.id, row.sealed_access))
                known = self._registered[row.id] = row.sealed_access, ManagementCluster(client, self._database, row.id)
            return known[1]

    def _absent(self, cause: str) -> ManagementCluster:
        """Returns a cluster whose every request fails at once."""

        def refuse(_: str) -> socket.socket:
            raise UnreachableError(cause)

        return ManagementCluster(KubeClient(Transport(refuse), "", 0), self._database)

    def unless_down(self, row: ClusterRow) -> ManagementCluster:
        """For work whose slots all clusters share, and which must not spend them on one that is known not to answer."""
        return self._absent("it does not answer") if row.fault_reason == "ClusterUnreachable" else self.of(row)

    def guarded_client(self, row: ClusterRow, renew: Callable[[], None]) -> KubeClient:
        return self.of(row).identity.guarded_client(renew, row.uid)
