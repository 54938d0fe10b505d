"""A tenant on a shared etcd: a key prefix, a role confined to it, and a user that its certificate names.

This speaks native gRPC, because etcd's JSON gateway refuses certificates that have a common name.
"""

from collections.abc import Sequence
from contextlib import closing

import grpc
from google.protobuf.message import Message

from planeyard_core.pki.certificates import KeyPair, Subject, issue
from planeyard_core.store.database import utc_now
from planeyard_core.store_access import StoreAccess
from planeyard_worker.datastores import errors
from planeyard_worker.datastores import etcd_api_pb2 as pb
from planeyard_worker.datastores.driver import Hold, TenantStorage

_SERVER = "etcd"
_PAGE_BYTES = 4 * 1024 * 1024
_FEWEST_KEYS, _MOST_KEYS = 16, 4000
_CALL_SECONDS = 3
_ERASE_SECONDS = 8
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 16 * _PAGE_BYTES),
    # By default a channel waits up to two minutes before it notices that the store is back.
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_TRIES = 3


def key_range(storage_name: str) -> tuple[bytes, bytes]:
    """Ends in '/', so that `t1` never covers `t10`. '0' is the byte after '/'."""
    return f"/{storage_name}/".encode(), f"/{storage_name}0".encode()


class EtcdStore:
    def __init__(self, access: StoreAccess) -> None:
        self._access = access
        self._admin = _Connection(access.endpoints, access.ca_bundle, access.admin)

    def check(self, hold: Hold) -> None:
        hold()
        if alarms := self.status().errors:
            raise errors.refused(_SERVER, f"it reports {'; '.join(alarms)}")
        hold()
        self._admin.call("Auth/RoleGet", pb.Named(name="root"), unless="not found")
        hold()
        assert self._access.issuer is not None
        self._require_confined(issue(self._access.issuer, Subject("planeyard.nobody"), utc_now()))

    def status(self) -> pb.Status:
        return pb.Status.FromString(self._admin.call("Maintenance/Status", pb.Named()) or b"")

    def compact(self, revision: int) -> None:
        """Covers the whole store, which is why no tenant may do it."""
        self._admin.call("KV/Compact", pb.Compaction(revision=revision), unless="required revision")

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
        name, (key, range_end) = storage.name, key_range(storage.name)
        if storage.has_served:
            hold()
            # No cluster can be without this one.
            found = self._admin.call("KV/Range", pb.KeyRange(key=key + b"namespaces/default", count_only=True))
            if not pb.Page.FromString(found or b"").count:
                raise errors.missing(name)
        permission = pb.Permission(type=pb.Permission.READWRITE, key=key, range_end=range_end)
        role = self._auth(hold, "RoleGet", pb.Named(name=name), "not found")
        if role is None:
            self._auth(hold, "RoleAdd", pb.Named(name=name), "already exists")
        if permission not in pb.Role.FromString(role or b"").permissions:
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
        """etcd keeps no sums, so every value is read, in pages that are sized by the one before."""
        key, range_end = key_range(storage.name)
        total, limit = 0, _FEWEST_KEYS
        while True:
            request = pb.KeyRange(key=key, range_end=range_end, limit=limit, serializable=True)
            answer = self._admin.call("KV/Range", request, unless="larger than max", seconds=_ERASE_SECONDS)
            if answer is None and limit == _FEWEST_KEYS:
                raise errors.refused(_SERVER, "the tenant's values are too large to read")
            if answer is None:
                limit = _FEWEST_KEYS
                continue
            page = pb.Page.FromString(answer)
            total += sum(len(entry.key) + len(entry.value) for entry in page.entries)
            if not page.more:
                return total
            key = page.entries[-1].key + b"\0"
            limit = max(_FEWEST_KEYS, min(limit * 8, _MOST_KEYS, _PAGE_BYTES * limit // len(answer)))

    def erase(self, storage: TenantStorage, hold: Hold) -> None:
        key, range_end = key_range(storage.name)
        self._auth(hold, "UserDelete", pb.Named(name=storage.user), "not found")
        hold()
        self._admin.call("KV/DeleteRange", pb.KeyRange(key=key, range_end=range_end), seconds=_ERASE_SECONDS)
        self._auth(hold, "RoleDelete", pb.Named(name=storage.name), "not found")

    def _auth(self, hold: Hold, method: str, request: Message, unless: str = "") -> bytes | None:
        hold()
        return self._admin.call(f"Auth/{method}", request, unless=unless)

    def _require_confined(self, login: KeyPair | None, own_key: bytes = b"") -> None:
        """With authentication off etcd accepts users and roles, and ignores them."""
        with closing(_Connection(self._access.endpoints, self._access.ca_bundle, login)) as tenant:
            if own_key:
                tenant.call("KV/Range", pb.KeyRange(key=own_key))
            outside = tenant.call("KV/Range", pb.KeyRange(key=b"/"), unless="permission denied")
        if outside is not None:
            raise errors.DataStoreError(
                "DataStoreNotIsolated",
                "etcd lets a tenant's login read outside its prefix. "
                "Start etcd with --client-cert-auth, and run `etcdctl auth enable`.",
            )


class _Connection:
    def __init__(self, endpoints: Sequence[str], ca: str, login: KeyPair | None) -> None:
        assert login is not None
        tls = grpc.ssl_channel_credentials(ca.encode(), login.private_key.encode(), login.certificate.encode())
        self._channels = [grpc.secure_channel(endpoint, tls, _CHANNEL_OPTIONS) for endpoint in endpoints]
        self._preferred = 0

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def call(self, method: str, request: Message, unless: str = "", seconds: float = _CALL_SECONDS) -> bytes | None:
        """The encoded answer, or None if etcd refuses with a text that contains `unless`."""
        cause = ""
        for _ in range(_TRIES):
            index = self._preferred
            send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channels[index].unary_unary(
                f"/etcdserverpb.{method}"
            )
            try:
                return send(request.SerializeToString(), timeout=seconds)
            except grpc.RpcError as error:
                code, cause = error.code(), error.details() or ""
            if code in _NO_ANSWER:
                self._preferred = (index + 1) % len(self._channels)
                # After a timeout the next member is left to the next pass, which keeps this one short.
                if code == grpc.StatusCode.DEADLINE_EXCEEDED:
                    break
            elif unless and unless in cause:
                return None
            # Another tenant's user was added between etcd's check of ours and its use.
            elif "revision of auth store is old" not in cause:
                raise errors.refused(_SERVER, f"{method}: {cause}")
        handshake = "handshake" in cause.lower() and "tls" in cause.lower()
        raise errors.bad_handshake(_SERVER) if handshake else errors.unreachable(_SERVER)
