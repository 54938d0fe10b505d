"""A tenant on a shared etcd: a key prefix, a role confined to it, and a user that its certificate names."""

import re
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, closing, nullcontext

import grpc
from google.protobuf.message import Message

from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.pki.certificates import KeyPair, Subject, issue
from planeyard_core.platform.database import utc_now
from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import (
    StoreStatus,
    TakesOverrides,
)
from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd import keys
from planeyard_worker.drivers.etcd.connection import LONG_CALL_SECONDS, SERVER, Connection
from planeyard_worker.drivers.etcd.growth import growth
from planeyard_worker.drivers.etcd.keys import key_range
from planeyard_worker.drivers.etcd.space import COMPACTED_KEY, EtcdSpace
from planeyard_worker.drivers.records import Record, Snapshot

# etcd uses one code for a user or a role that is missing, and for one that is there already.
_ABSENT = _EXISTS = grpc.StatusCode.FAILED_PRECONDITION
_READ_COMPACTIONS = pb.Permission(type=pb.Permission.READ, key=COMPACTED_KEY)
_FULL = "etcd is over its quota, and takes no writes. If this lasts, purge or move a tenant, or raise the quota."


def _has_patch(version: str, of_3_4: int, of_3_5: int) -> bool:
    numbers = tuple(map(int, re.findall("[0-9]+", version)[:3]))
    return numbers >= (3, 5, of_3_5) or (3, 4, of_3_4) <= numbers < (3, 5)


def version_warning(version: str) -> str | None:
    if _has_patch(version, 20, 2):
        return None
    return (
        f"etcd {version} fails other tenants' requests whenever a tenant is made, held back or erased. "
        "Upgrade it to 3.4.20, 3.5.2 or later."
    )


def _permission(name: str, *, writable: bool) -> pb.Permission:
    key, range_end = key_range(name)
    return pb.Permission(type=pb.Permission.READWRITE if writable else pb.Permission.READ, key=key, range_end=range_end)


class EtcdAdmin(TakesOverrides):
    def __init__(self, access: StoreAccess) -> None:
        super().__init__(access)
        self._admin = Connection(access.endpoints, access.ca_bundle, access.admin)
        self._space = EtcdSpace(access, self._admin)

    def check(self) -> str | None:
        self._renew()
        if self._space.is_full(status := self._space.status()):
            raise errors.DataStoreError(errors.FULL, _FULL)
        if status.errors:
            raise errors.refused(SERVER, f"it reports {'; '.join(status.errors)}")
        self._renew()
        self._admin.call("Auth/RoleGet", pb.Named(name="root"), unless=_ABSENT)
        self._renew()
        assert self._access.issuer is not None
        self._require_confined(issue(self._access.issuer, Subject("planeyard.nobody"), utc_now()))
        self.lacks_watch_progress = not _has_patch(status.version, 31, 13)
        return version_warning(status.version)

    def writers(self) -> dict[str, int]:
        self._renew()
        return self._space.writers()

    def set_writable(self, storage: TenantStorage, *, writable: bool) -> None:
        wanted = _permission(storage.name, writable=writable)
        role = self._auth("RoleGet", pb.Named(name=storage.name), _ABSENT)
        if role is not None and wanted not in pb.Role.FromString(role).permissions:
            self._auth("RoleGrantPermission", pb.RolePermission(name=storage.name, permission=wanted))

    def occupied(self, storage: TenantStorage) -> list[str]:
        key, range_end = key_range(storage.name)
        self._renew()
        found = self._admin.call("KV/Range", pb.KeyRange(key=key, range_end=range_end, count_only=True))
        taken = {
            f"keys under {key.decode()}": pb.Page.FromString(found or b"").count > 0,
            f"a role {storage.name}": self._auth("RoleGet", pb.Named(name=storage.name), _ABSENT) is not None,
            f"a user {storage.user}": self._auth("UserGet", pb.Named(name=storage.user), _ABSENT) is not None,
        }
        return [what for what, is_there in taken.items() if is_there]

    def provision(self, storage: TenantStorage) -> None:
        name = storage.name
        if storage.has_served and not storage.may_be_empty:
            keys.revision_of(self._admin, name, self._renew)
        permission, held_back = (_permission(name, writable=writable) for writable in (True, False))
        # The first time there is nothing to look up, and each call costs etcd a write to its log.
        role = self._auth("RoleGet", pb.Named(name=name), _ABSENT) if storage.provisioned else None
        if role is None:
            self._auth("RoleAdd", pb.Named(name=name), _EXISTS)
        granted = pb.Role.FromString(role or b"").permissions
        if not any(one in (permission, held_back) for one in granted):
            self._auth("RoleGrantPermission", pb.RolePermission(name=name, permission=permission))
        if _READ_COMPACTIONS not in granted:
            self._auth("RoleGrantPermission", pb.RolePermission(name=name, permission=_READ_COMPACTIONS))
        user = self._auth("UserGet", pb.Named(name=storage.user), _ABSENT) if storage.provisioned else None
        if user is None:
            request = pb.UserAdd(name=storage.user, options=pb.UserAdd.Options(no_password=True))
            self._auth("UserAdd", request, _EXISTS)
        if name not in pb.User.FromString(user or b"").roles:
            self._auth("UserGrantRole", pb.UserRole(user=storage.user, role=name))

    def verify(self, storage: TenantStorage) -> None:
        self._renew()
        self._require_confined(storage.certificate, key_range(storage.name)[0])

    def holds_objects(self, storage: TenantStorage) -> bool:
        self.verify(storage)
        return keys.probe(self._admin, storage.name, self._renew).count > 0

    def try_as_tenant(self, storage: TenantStorage) -> None:
        """Does nothing: `check` has tried a tenant's certificate, and root can do all that a tenant needs."""

    def measure(self, storage: TenantStorage) -> int | None:
        return self.measure_at(storage, 0)

    def measure_at(self, storage: TenantStorage, revision: int) -> int:
        """etcd keeps no sums, so every value is read."""
        pages = keys.pages(self._admin, storage.name, lambda: None, revision)
        return sum(len(entry.key) + len(entry.value) for page in pages for entry in page.entries)

    def growth(self, names: Collection[str], since: int, until: int) -> dict[str, int]:
        return growth(self._admin, names, since, until, self._renew)

    def snapshot(self, storage: TenantStorage) -> AbstractContextManager[Snapshot]:
        return nullcontext(keys.snapshot(self._admin, storage.name, self._renew, may_be_empty=storage.may_be_empty))

    def load(self, storage: TenantStorage, records: Iterable[Record], above: int) -> None:
        """Ignores `above`, since the revision is the whole datastore's. See `raise_revision`."""
        keys.load(self._admin, storage.name, records, self._renew)

    def raise_revision(self, wanted: int) -> bool:
        return keys.add_revisions(self._admin, wanted - self.revision(), self._renew)

    def revision(self) -> int:
        self._renew()
        return self._space.status().header.revision

    def status(self) -> StoreStatus:
        self._renew()
        status = self._space.status()
        quota, is_full = self._space.quota(status), self._space.is_full(status)
        return StoreStatus(status.header.revision, status.size, status.size_in_use, quota, is_full)

    def compact(self, revision: int, *, at_once: bool = False) -> None:
        self._space.compact(revision, self._renew, at_once=at_once)

    def defragment(self) -> None:
        self._space.defragment(self._renew)

    def resume_writes(self, quota: int) -> bool:
        if has_space := self._space.largest_file(self._renew) < quota * 0.95:
            self._space.disarm(self._renew)
        return has_space

    def end_login(self, login: str) -> None:
        self._auth("UserDelete", pb.Named(name=login), _ABSENT)

    def erase(self, storage: TenantStorage) -> None:
        key, range_end = key_range(storage.name)
        self.end_login(storage.user)
        self._renew()
        self._admin.call("KV/DeleteRange", pb.KeyRange(key=key, range_end=range_end), seconds=LONG_CALL_SECONDS)
        self._auth("RoleDelete", pb.Named(name=storage.name), _ABSENT)

    def _auth(self, method: str, request: Message, unless: grpc.StatusCode | None = None) -> bytes | None:
        self._renew()
        return self._admin.call(f"Auth/{method}", request, unless=unless)

    def _require_confined(self, login: KeyPair | None, own_key: bytes = b"") -> None:
        """Checks that a login cannot read outside its prefix. With authentication off, etcd ignores users and roles."""
        with closing(Connection(self._access.endpoints, self._access.ca_bundle, login)) as tenant:
            if own_key:
                tenant.call("KV/Range", pb.KeyRange(key=own_key))
            outside = tenant.call("KV/Range", pb.KeyRange(key=b"/"), unless=grpc.StatusCode.PERMISSION_DENIED)
        if outside is not None:
            raise errors.DataStoreError(
                "DataStoreNotIsolated",
                "etcd lets a tenant's login read outside its prefix. "
                "Start etcd with --client-cert-auth, and run `etcdctl auth enable`.",
            )
