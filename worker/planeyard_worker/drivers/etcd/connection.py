"""Calls an etcd cluster over gRPC, because its JSON gateway refuses certificates that have a common name."""

from collections.abc import Generator, Sequence

import grpc
from google.protobuf.message import Message

from planeyard_core.pki.certificates import KeyPair
from planeyard_worker.drivers import errors

SERVER = "etcd"
MAX_ANSWER_BYTES = 64 * 1024 * 1024
LONG_CALL_SECONDS = 8

_CALL_SECONDS = 3
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", MAX_ANSWER_BYTES),
    # By default a channel waits up to two minutes before it notices that the store is back.
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_TRIES = 3
# A learner refuses nearly every call, with the same code that etcd has for a user or a role that is missing.
_ON_LEARNER = "not supported for learner"
# etcd has no code of its own for this refusal. Releases before 3.4.20 and 3.5.2 use the second text.
_AUTH_CHANGED = ("revision of auth store is old", "revision in header is old")


class Connection:
    def __init__(self, endpoints: Sequence[str], ca: str, login: KeyPair | None) -> None:
        assert login is not None
        tls = grpc.ssl_channel_credentials(ca.encode(), login.private_key.encode(), login.certificate.encode())
        self._channels = [grpc.secure_channel(endpoint, tls, _CHANNEL_OPTIONS) for endpoint in endpoints]
        self._endpoints = endpoints
        self._preferred = 0

    @property
    def endpoint(self) -> str:
        """Returns the endpoint of the member that answered last."""
        return self._endpoints[self._preferred]

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def call(
        self, method: str, request: Message, unless: grpc.StatusCode | None = None, seconds: float = _CALL_SECONDS
    ) -> bytes | None:
        """Returns the encoded answer, or None if etcd refuses with the code `unless`."""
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
            elif code == unless and _ON_LEARNER not in cause:
                return None
            # Another tenant's user was added between etcd's check of ours and its use.
            elif not any(text in cause for text in _AUTH_CHANGED):
                raise errors.refused(SERVER, f"{method}: {cause}")
        # gRPC reports a failed handshake as UNAVAILABLE too, so only the text tells the two apart.
        handshake = "handshake" in cause.lower() and "tls" in cause.lower()
        raise errors.bad_handshake(SERVER) if handshake else errors.unreachable(SERVER)

    def stream(self, method: str, request: Message, seconds: float) -> Generator[bytes, None, None]:
        """Yields the encoded answers that come within `seconds`."""
        send: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channels[self._preferred].stream_stream(
            f"/etcdserverpb.{method}"
        )
        answers = send(iter([request.SerializeToString()]), timeout=seconds)
        try:
            yield from answers
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise errors.unreachable(SERVER) from None
        finally:
            answers.cancel()
