"""A tenant on a shared etcd: a key prefix, a role confined to it, and a user that its certificate names."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext

from google.protobuf.message import Message

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.pki.certificates import KeyPair, Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.datastores import errors, etcd_keys
from planeyard_worker.datastores import etcd_api_pb2 as pb
from planeyard_worker.datastores.contents import Record, Snapshot
from planeyard_worker.datastores.driver import Hold, TenantStorage
from planeyard_worker.datastores.etcd_connection import LONG_CALL_SECONDS, SERVER, Connection
from planeyard_worker.datastores.etcd_keys import key_range
from planeyard_worker.datastores.etcd_space import EtcdSpace, is_full

_FULL = "etcd is over its quota, and takes no writes. If this lasts, purge or move a tenant, or raise the quota."


def version_warning(version: str) -> str | None:
    numbers = tuple(map(int, re.findall("[0-9]+", version)[:3]))
    if numbers >= (3, 5, 2) or (3, 4, 20) <= numbers < (3, 5):
        return None
    return (
        f"etcd {version} fails other tenants' requests whenever a tenant is made, held back or erased. "
        "Upgrade it to 3.4.20, 3.5.2 or later."
    )


def _permission(name: str, *, writable: bool) -> pb.Permission:
    key, range_end = key_range(name)
    return pb.Permission(type=pb.Permission.READWRITE if writable else pb.Permission.READ, key=key, range_end=range_end)


class EtcdStore:
    def __init__(self, access: StoreAccess) -> None:
        self._access = access
        self._admin = Connection(access.endpoints, access.ca_bundle, access.admin)
        self.space = EtcdSpace(access, self._admin)

    def check(self, hold: Hold) -> str | None:
        hold()
        if is_full(status := self.space.status()):
            raise errors.DataStoreError(errors.FULL, _FULL)
        if status.errors:
            raise errors.refused(SERVER, f"it reports {'; '.join(status.errors)}")
        hold()
        self._admin.call("Auth/RoleGet", pb.Named(name="root"), unless="not found")
        hold()
        assert self._access.issuer is not None
        self._require_confined(issue(self._access.issuer, Subject("planeyard.nobody"), utc_now()))
        return version_warning(status.version)

    def writers(self, hold: Hold) -> dict[str, int]:
        hold()
        return self.space.writers()

    def set_writable(self, storage: TenantStorage, hold: Hold, *, writable: bool) -> None:
        wanted = _permission(storage.name, writable=writable)
        role = self._auth(hold, "RoleGet", pb.Named(name=storage.name), "not found")
        if role is not None and wanted not in pb.Role.FromString(role).permissions:
            self._auth(hold, "RoleGrantPermission", pb.RolePermission(name=storage.name, permission=wanted))

    def occupied(self, storage: TenantStorage, hold: Hold) -> list[str]:
        key, range_end = key_range(storage.name)
        hold()
        found = self._admin.call("KV/Range", pb.KeyRange(key=key, range_end=range_end, count_only=True))
        taken = {
            f"keys under {key.decode()}": pb.Page.FromString(found or b"").count > 0,
            f"a role {storage.name}": self._auth(hold, "RoleGet", pb.Named(name=storage.name), "not found") is not None,
            f"a user {storage.user}": self._auth(hold, "UserGet", pb.Named(name=storage.user), "not found") is not None,
        }
        return [what for what, is_there in taken.items() if is_there]

    def provision(self, storage: TenantStorage, hold: Hold) -> None:
        name = storage.name
        if storage.has_served:
            etcd_keys.revision_of(self._admin, name, hold)
        permission, held_back = (_permission(name, writable=writable) for writable in (True, False))
        role = self._auth(hold, "RoleGet", pb.Named(name=name), "not found")
        if role is None:
            self._auth(hold, "RoleAdd", pb.Named(name=name), "already exists")
        if not any(one in (permission, held_back) for one in pb.Role.FromString(role or b"").permissions):
            self._auth(hold, "RoleGrantPermission", pb.RolePermission(name=name, permission=permission))
        user = self._auth(hold, "UserGet", pb.Named(name=storage.user), "not found")
        if user is None:
            request = pb.UserAdd(name=storage.user, options=pb.UserAdd.Options(no_password=True))
            self._auth(hold, "UserAdd", request, "already exists")
        if name not in pb.User.FromString(user or b"").roles:
            self._auth(hold, "UserGrantRole", pb.UserRole(user=storage.user, role=name))

    def verify(self, storage: TenantStorage, hold: Hold) -> None:
        hold()
        self._require_confined(storage.certificate, key_range(storage.name)[0])

    def measure(self, storage: TenantStorage) -> int | None:
        """etcd keeps no sums, so every value is read."""
        pages = etcd_keys.pages(self._admin, storage.name, lambda: None)
        return sum(len(entry.key) + len(entry.value) for page in pages for entry in page.entries)

    def snapshot(self, storage: TenantStorage, hold: Hold) -> AbstractContextManager[Snapshot]:
        return nullcontext(etcd_keys.snapshot(self._admin, storage.name, hold))

    def load(self, storage: TenantStorage, records: Iterable[Record], above: int, hold: Hold) -> None:
        """The revision is the whole store's; see `raise_revision`."""
        etcd_keys.load(self._admin, storage.name, records, hold)

    def raise_revision(self, wanted: int, hold: Hold) -> bool:
        """False, with nothing done, if that is too far off."""
        hold()
        return etcd_keys.add_revisions(self._admin, wanted - self.space.status().header.revision, hold)

    def erase(self, storage: TenantStorage, hold: Hold) -> None:
        key, range_end = key_range(storage.name)
        self._auth(hold, "UserDelete", pb.Named(name=storage.user), "not found")
        hold()
        self._admin.call("KV/DeleteRange", pb.KeyRange(key=key, range_end=range_end), seconds=LONG_CALL_SECONDS)
        self._auth(hold, "RoleDelete", pb.Named(name=storage.name), "not found")

    def _auth(self, hold: Hold, method: str, request: Message, unless: str = "") -> bytes | None:
        hold()
        return self._admin.call(f"Auth/{method}", request, unless=unless)

    def _require_confined(self, login: KeyPair | None, own_key: bytes = b"") -> None:
        """With authentication off etcd accepts users and roles, and ignores them."""
        with closing(Connection(self._access.endpoints, self._access.ca_bundle, login)) as tenant:
            if own_key:
                tenant.call("KV/Range", pb.KeyRange(key=own_key))
            outside = tenant.call("KV/Range", pb.KeyRange(key=b"/"), unless="permission denied")
        if outside is not None:
            raise errors.DataStoreError(
                "DataStoreNotIsolated",
                "etcd lets a tenant's login read outside its prefix. "
                "Start etcd with --client-cert-auth, and run `etcdctl auth enable`.",
            )
