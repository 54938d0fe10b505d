"""Wraps every RPC: it checks the API key, refuses unknown fields, and sends errors as `google.rpc` details."""

import functools
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass
from http import HTTPStatus
from importlib import import_module
from typing import Any, Generic, NoReturn, TypeVar
from uuid import UUID

import grpc
import structlog
from google.protobuf import any_pb2
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from planeyard_api.grpc.requests import refuse_unknown_fields, to_document
from planeyard_api.instrumentation import REQUEST_ID, RequestRecord, recording
from planeyard_api.statuses import internal_error, status_of
from planeyard_core.errors import InvalidError, PlaneyardError, RateLimitedError
from planeyard_core.models.base import Document, Input, clip
from planeyard_core.models.requests import Caller, IdempotencyKey, WriteOptions
from planeyard_core.request_ids import accept_request_id
from planeyard_core.services import Services

log = structlog.get_logger(__name__)

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)
AnyServicer = TypeVar("AnyServicer", bound="Servicer")

Context = grpc.aio.ServicerContext[Any, Any]

# REST carries these fields outside the body, so the models do not have them.
_ENVELOPE = ("id", "tenantId", "etag", "dryRun", "idempotencyKey")
# Clients drop trailing metadata over 8 KiB, and the status with it.
_MAX_DETAIL_BYTES = 3500


class Servicer:
    """A subclass has the generated class of its service as its second base, such as `PlanServiceServicer`."""

    def __init__(self, services: Services) -> None:
        self.services = services

    @classmethod
    def service_name(cls) -> str:
        return f"planeyard.v1.{cls.__bases__[1].__name__.removesuffix('Servicer')}"

    def add_to(self, server: grpc.aio.Server) -> None:
        generated = type(self).__bases__[1]
        getattr(import_module(generated.__module__), f"add_{generated.__name__}_to_server")(self, server)


class _Options(Input):
    idempotency_key: IdempotencyKey | None


@dataclass(frozen=True)
class Call(Generic[Request]):
    request: Request
    caller: Caller
    fields: Document
    metadata: dict[str, Any]

    def uuid(self, name: str) -> UUID:
        try:
            return UUID(self.fields.get(name, ""))
        except ValueError:
            raise InvalidError.at(name, "must be an id (a UUID), not a name") from None

    def body(self) -> Document:
        return {name: value for name, value in self.fields.items() if name not in _ENVELOPE}

    def options(self) -> WriteOptions:
        key = self.fields.get("idempotencyKey") or self.metadata.get("idempotency-key")
        etag = self.fields.get("etag") or self.metadata.get("if-match")
        return WriteOptions(
            dry_run=self.fields.get("dryRun", False),
            idempotency_key=_Options.parse({"idempotencyKey": key}).idempotency_key,
            etags=frozenset([etag.strip('"')]) if etag else None,
        )


def rpc(
    method: Callable[[AnyServicer, Call[Request]], Awaitable[Response]],
) -> Callable[[AnyServicer, Request, Context], Coroutine[Any, Any, Response]]:
    @functools.wraps(method)
    async def handle(servicer: AnyServicer, request: Request, context: Context) -> Response:
        metadata, record = _begin(context, method.__name__)
        with recording("grpc", record):
            try:
                return await method(servicer, await _authenticated_call(servicer, request, metadata))
            except Exception as error:
                await _abort(context, record, error)

    return handle


def streaming_rpc(
    method: Callable[[AnyServicer, Call[Request]], AsyncGenerator[Response, None]],
) -> Callable[[AnyServicer, Request, Context], AsyncIterator[Response]]:
    @functools.wraps(method)
    async def handle(servicer: AnyServicer, request: Request, context: Context) -> AsyncIterator[Response]:
        metadata, record = _begin(context, method.__name__)
        with recording("grpc", record):
            try:
                call = await _authenticated_call(servicer, request, metadata, is_stream=True)
                async with aclosing(method(servicer, call)) as responses:
                    async for response in responses:
                        yield response
            except Exception as error:
                await _abort(context, record, error)

    return handle


async def _authenticated_call(
    servicer: Servicer, request: Request, metadata: dict[str, Any], *, is_stream: bool = False
) -> Call[Request]:
    caller = await servicer.services.api_keys.authenticate(metadata.get("authorization"), is_stream=is_stream)
    refuse_unknown_fields(request)
    return Call(request, caller, to_document(request), metadata)


def _begin(context: Context, name: str) -> tuple[dict[str, Any], RequestRecord]:
    """Returns the call's metadata and its record, having put its request id into the answer."""
    metadata: dict[str, Any] = dict(iter(context.invocation_metadata() or ()))
    request_id = accept_request_id(metadata.get(REQUEST_ID))
    context.set_trailing_metadata(((REQUEST_ID, request_id),))
    return metadata, RequestRecord(request_id, name, name.startswith(("Get", "List", "Watch", "Export")), HTTPStatus.OK)


async def _abort(context: Context, request: RequestRecord, error: Exception) -> NoReturn:
    if isinstance(error, PlaneyardError):
        failure = error
    else:
        log.exception("call failed", method=request.route)
        failure = internal_error()
    status, request.status = _status(failure), status_of(failure).http
    await context.abort(status.code, status.details, (*status.trailing_metadata, (REQUEST_ID, request.request_id)))


def _status(error: PlaneyardError) -> grpc.Status:
    details: list[Message] = [error_details_pb2.ErrorInfo(reason=error.reason, domain="planeyard")]
    if isinstance(error, RateLimitedError):
        details.append(error_details_pb2.RetryInfo(retry_delay={"seconds": error.retry_seconds}))
    if error.errors:
        bad_request = error_details_pb2.BadRequest()
        for field, message in error.errors:
            if bad_request.ByteSize() < _MAX_DETAIL_BYTES:
                bad_request.field_violations.add(field=field, description=message)
        details.append(bad_request)
    status = status_pb2.Status(code=status_of(error).grpc.value[0], message=clip(error.message, 400))
    for detail in details:
        packed = any_pb2.Any()
        packed.Pack(detail)
        status.details.append(packed)
    return rpc_status.to_status(status)
