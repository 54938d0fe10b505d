"""The gRPC API through the generated stubs, with dicts for messages."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from planeyard_api.grpc.server import SERVICE_NAMES
from tests.support.clients.rest import Json

SERVICES = map(descriptor_pool.Default().FindServiceByName, SERVICE_NAMES)
METHODS = {method.name: method for service in SERVICES for method in service.methods}


class RefusalError(Exception):
    def __init__(self, error: Any) -> None:
        super().__init__(error.details())
        self.code: str = error.code().name
        self.reason = ""
        self.retry_seconds = 0
        self.faults: dict[str, str] = {}
        status = rpc_status.from_call(error)
        for detail in status.details if status else ():
            info, bad_request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
            if detail.Unpack(retry := error_details_pb2.RetryInfo()):
                self.retry_seconds = retry.retry_delay.seconds
            if detail.Unpack(info):
                self.reason = info.reason
            if detail.Unpack(bad_request):
                self.faults = {fault.field: fault.description for fault in bad_request.field_violations}


class Rpc:
    def __init__(self, address: str, token: str) -> None:
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def __call__(self, name: str, /, **fields: Any) -> Json:
        request = message_factory.GetMessageClass(METHODS[name].input_type)(**fields)
        return self.send(name, request.SerializeToString())

    def send(self, name: str, request: bytes) -> Json:
        """Of a stream, the first message."""
        with closing(self.stream(name, request)) as replies:
            return next(replies)

    def stream(self, name: str, request: bytes) -> Generator[Json, None, None]:
        method = METHODS[name]
        call: Any = self.channel.unary_stream(f"/{method.containing_service.full_name}/{name}")
        replies = call(request, metadata=self.metadata, timeout=200)
        try:
            for reply in replies:
                yield json_format.MessageToDict(message_factory.GetMessageClass(method.output_type).FromString(reply))
        except grpc.RpcError as error:
            raise RefusalError(error) from None
        finally:
            replies.cancel()

    def refusal(self, method: str, /, **fields: Any) -> RefusalError:
        try:
            reply = self(method, **fields)
        except RefusalError as refusal:
            return refusal
        raise AssertionError(f"{method} was accepted: {reply}")
