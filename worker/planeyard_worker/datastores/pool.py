"""Keeps one connection to each datastore, and its opened credentials, for as long as they stay the same."""

import socket
import threading
from dataclasses import dataclass
from ipaddress import ip_network
from uuid import UUID

from planeyard_core.network import split_host_port
from planeyard_core.pki.certificates import KeyPair
from planeyard_core.store.tables import DataStoreRow
from planeyard_core.store.vault import DATASTORE_ACCESS, Vault
from planeyard_worker.datastores.errors import DataStoreError
from planeyard_worker.datastores.etcd import EtcdStore
from planeyard_worker.render.network_policy import DataStorePeer


@dataclass(frozen=True)
class OpenDataStore:
    driver: EtcdStore
    ca: KeyPair
    endpoints: list[str]
    sealed_access: bytes

    def peers(self) -> set[DataStorePeer]:
        """Where a tenant's pods must be allowed to dial."""
        return {peer for endpoint in self.endpoints for peer in _peers(*split_host_port(endpoint))}


class DataStorePool:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._open: dict[UUID, OpenDataStore] = {}
        self._lock = threading.Lock()

    def open(self, row: DataStoreRow) -> OpenDataStore:
        with self._lock:
            store = self._open.get(row.id)
            if store is None or (store.endpoints, store.sealed_access) != (row.endpoints, row.sealed_access):
                # The old connection closes when the last pass that uses it lets go.
                access = self._vault.open(DATASTORE_ACCESS, row.id, row.sealed_access)
                ca = KeyPair(access.ca_certificate, access.ca_private_key)
                store = OpenDataStore(EtcdStore(row.endpoints, access), ca, row.endpoints, row.sealed_access)
                self._open[row.id] = store
            return store


def _peers(host: str, port: int) -> list[DataStorePeer]:
    labels = host.split(".")
    if "svc" in labels[2:]:
        return [DataStorePeer(port, namespace=labels[labels.index("svc", 2) - 1])]
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError:
        message = f"The datastore's name {host} does not resolve. Check its endpoints."
        raise DataStoreError("DataStoreUnreachable", message) from None
    return [DataStorePeer(port, cidr=str(ip_network(address[0]))) for *_, address in found]
