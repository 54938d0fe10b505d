"""Starts and ends the threads that watch and check each management cluster. No cluster waits for another's."""

import threading
from functools import partial
from uuid import UUID

from planeyard_core.clusters.repository import cluster_logins
from planeyard_core.clusters.tables import CLUSTER_ACCESS
from planeyard_core.errors import PlaneyardError, UnavailableError
from planeyard_core.models.conditions import ConditionState
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.clusters import ManagementCluster
from planeyard_worker.kube.connect import registered_client
from planeyard_worker.runtime.dispatcher.cluster_check import check_cluster, record_check
from planeyard_worker.runtime.dispatcher.marks import MarkWriters
from planeyard_worker.runtime.dispatcher.repeat import repeat_in_background
from planeyard_worker.runtime.dispatcher.watches import Watches

_CHECK_SECONDS, _CHECK_WHILE_DOWN_SECONDS = 10, 2
_NO_KEYS = "The dispatcher cannot open its kubeconfig. Give the dispatcher PLANEYARD_MASTER_KEYS too."


class ClusterThreads:
    def __init__(self, first: KubeClient, database: Database, vault: Vault | None) -> None:
        self._first, self._database, self._vault = first, database, vault
        self._marks = MarkWriters(database)
        self._running: dict[UUID | None, tuple[bytes | None, threading.Event]] = {}

    def follow_rows(self) -> None:
        with self._database.autocommit() as session:
            logins = cluster_logins(session)
        for cluster_id, (sealed, ended) in list(self._running.items()):
            if cluster_id not in logins or logins[cluster_id] != sealed:
                ended.set()
                del self._running[cluster_id]
        for cluster_id in logins.keys() - self._running.keys():
            self._running[cluster_id] = logins[cluster_id], self._start(cluster_id, logins[cluster_id])

    def _start(self, cluster_id: UUID | None, sealed: bytes | None) -> threading.Event:
        ended, name = threading.Event(), f"check the cluster {cluster_id or ''}".strip()
        try:
            cluster = ManagementCluster(self._client(cluster_id, sealed), self._database, cluster_id)
        except PlaneyardError as error:
            fault = ConditionState(False, error.reason, error.message)
            repeat_in_background(
                name, partial(record_check, self._database, cluster_id, sealed, fault, {}), _CHECK_SECONDS, ended
            )
            return ended

        def check() -> None:
            is_up = check_cluster(cluster, self._database, cluster_id, sealed)
            ended.wait(_CHECK_SECONDS if is_up else _CHECK_WHILE_DOWN_SECONDS)

        Watches(cluster, self._database, self._marks, cluster_id).start(ended)
        repeat_in_background(name, check, ended=ended)
        return ended

    def _client(self, cluster_id: UUID | None, sealed: bytes | None) -> KubeClient:
        if sealed is None:
            return self._first
        if self._vault is None:
            raise UnavailableError("MasterKeyMissing", _NO_KEYS)
        return registered_client(self._vault.open(CLUSTER_ACCESS, cluster_id, sealed))
