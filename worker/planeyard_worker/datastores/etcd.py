"""A tenant on a shared etcd: a key prefix, a role confined to it, and a user that its certificate names.

This speaks native gRPC, because etcd's JSON gateway refuses certificates that have a common name.
"""

from collections.abc import Callable, Sequence

import grpc
from google.protobuf.message import Message

from planeyard_core.models.catalog import EtcdAccess
from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.datastores import etcd_api_pb2 as pb
from planeyard_worker.datastores.errors import DataStoreError

_CALL_SECONDS = 3
_ERASE_SECONDS = 8
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    # By default a channel waits up to two minutes before it notices that the store is back.
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_TRIES = 3


def key_range(storage_name: str) -> tuple[bytes, bytes]:
    """Ends in '/', so that `t1` never covers `t10`. '0' is the byte after '/'."""
    return f"/{storage_name}/".encode(), f"/{storage_name}0".encode()


class EtcdStore:
    """Safe to share between threads. Every step can be repeated, so a pass may die between any two."""

    def __init__(self, endpoints: Sequence[str], access: EtcdAccess) -> None:
        self._endpoints = endpoints
        self._ca = access.ca_certificate
        self._admin = _Connection(endpoints, self._ca, KeyPair(access.client_certificate, access.client_private_key))

    def close(self) -> None:
        self._admin.close()

    def provision(self, name: str, hold_lease: Callable[[], None]) -> None:
        """Reads, and writes only what is missing."""

        def auth(method: str, request: Message, unless: str = "") -> bytes | None:
            hold_lease()
            return self._admin.call(f"Auth/{method}", request, unless=unless)

        key, range_end = key_range(name)
        permission = pb.Permission(type=pb.Permission.READWRITE, key=key, range_end=range_end)
        role = auth("RoleGet", pb.Named(name=name), unless="not found")
        if role is None:
            auth("RoleAdd", pb.Named(name=name), unless="already exists")
        if permission not in pb.Role.FromString(role or b"").permissions:
            auth("RoleGrantPermission", pb.RolePermission(name=name, permission=permission))
        user = auth("UserGet", pb.Named(name=name), unless="not found")
        if user is None:
            auth(
                "UserAdd", pb.UserAdd(name=name, options=pb.UserAdd.Options(no_password=True)), unless="already exists"
            )
        if name not in pb.User.FromString(user or b"").roles:
            auth("UserGrantRole", pb.UserRole(user=name, role=name))

    def require_confined(self, name: str, login: KeyPair) -> None:
        """With authentication off etcd accepts users and roles, and ignores them."""
        tenant = _Connection(self._endpoints, self._ca, login)
        try:
            tenant.call("KV/Range", pb.KeyRange(key=key_range(name)[0]))
            outside = tenant.call("KV/Range", pb.KeyRange(key=b"/"), unless="permission denied")
        finally:
            tenant.close()
        if outside is not None:
            raise DataStoreError(
                "DataStoreNotIsolated",
                "etcd lets the tenant's login read outside its prefix. "
                "Start etcd with --client-cert-auth, and run `etcdctl auth enable`.",
            )

    def erase(self, name: str, hold_lease: Callable[[], None]) -> None:
        """The login goes first, so that nothing can write behind the erasure."""
        key, range_end = key_range(name)
        hold_lease()
        self._admin.call("Auth/UserDelete", pb.Named(name=name), unless="not found")
        hold_lease()
        self._admin.call("KV/DeleteRange", pb.KeyRange(key=key, range_end=range_end), seconds=_ERASE_SECONDS)
        hold_lease()
        self._admin.call("Auth/RoleDelete", pb.Named(name=name), unless="not found")


class _Connection:
    def __init__(self, endpoints: Sequence[str], ca: str, login: KeyPair) -> None:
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
                raise DataStoreError("DataStoreRefused", f"etcd refused {method}: {cause}")
        handshake = "handshake" in cause.lower() and "tls" in cause.lower()
        raise DataStoreError(
            "DataStoreUnreachable",
            "The TLS handshake with etcd failed. Check the datastore's certificates."
            if handshake
            else "etcd does not answer. Check that it runs and that the workers can reach it.",
        )
