"""A Ready tenant that is made once, and that each test gets as it was then. A new one would cost each test 5 s."""

from contextlib import closing

from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd import keys as etcd_keys
from planeyard_worker.drivers.etcd.connection import Connection
from planeyard_worker.drivers.records import ALWAYS_THERE, Record
from tests.support.clients.rest import Json
from tests.support.controller.planeyard import InProcess
from tests.support.servers.stores import access_to

# The API server applies these from a cache that it refreshes once a second.
_ADMISSION = (b"validatingadmission", b"validatingwebhook", b"apiregistration")


class SavedTenant:
    """Its rows are kept in a template database. Its objects on the management cluster are made again by a pass."""

    def __init__(self, installation: InProcess) -> None:
        api = installation.api
        tenant = api.create("acme")
        # The cluster gives Services the upper addresses first, so this one stays free between tests.
        address = str(installation.sandbox.addresses.block[128 * 256 + 10])
        installation.sql("UPDATE control_planes SET service_address = %s", address)
        self.tenant = api.settle(tenant)
        self.kubeconfig = api.credential(tenant)["kubeconfig"]
        self._storage = installation.storage_name(tenant)
        self._access = access_to(installation.store("etcd").spec())
        with self._connect() as etcd:
            self._records = self._read(etcd)

    def bring_back(self, installation: InProcess) -> Json:
        with self._connect() as etcd:
            present = self._read(etcd)
            strays = present.keys() - self._records.keys()
            is_spoilt = ALWAYS_THERE not in present or any(key.startswith(_ADMISSION) for key in strays)
            if is_spoilt and (control_plane := installation.control_planes.pop(self.tenant["id"], None)):
                control_plane.stop()
            for key in strays:
                etcd.call("KV/DeleteRange", pb.KeyRange(key=f"/{self._storage}/".encode() + key))
            changed = (Record(key, value) for key, value in self._records.items() if present.get(key) != value)
            etcd_keys.load(etcd, self._storage, changed, lambda: None)
        installation.make_passes(self.tenant, 1)
        return installation.reaches(self.tenant, "Ready")

    def _connect(self) -> "closing[Connection]":
        return closing(Connection(self._access.endpoints, self._access.ca_bundle, self._access.admin))

    def _read(self, etcd: Connection) -> dict[bytes, bytes]:
        """Without the API server's own leases, which it renews."""
        prefix, end = etcd_keys.key_range(self._storage)
        page = pb.Page.FromString(etcd.call("KV/Range", pb.KeyRange(key=prefix, range_end=end)) or b"")
        found = {entry.key.removeprefix(prefix): entry.value for entry in page.entries}
        return {key: value for key, value in found.items() if not key.startswith(b"leases/")}
