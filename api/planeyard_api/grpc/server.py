"""Runs the gRPC server. Health and reflection answer without a key, as their REST counterparts do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from planeyard_api.grpc import servicers
from planeyard_api.grpc.calls import Servicer
from planeyard_core.discovery import modules_in
from planeyard_core.errors import UnavailableError
from planeyard_core.models.base import MAX_REQUEST_BYTES
from planeyard_core.services import Services

_SERVICERS = [
    servicer
    for module in modules_in(servicers)
    for servicer in Servicer.__subclasses__()
    if servicer.__module__ == module.__name__
]
SERVICE_NAMES = [servicer.service_name() for servicer in _SERVICERS]
_HEALTH_PERIOD_SECONDS = 2


class _GenericHandlersOnly:
    """Stands in for the server while generated code adds a service, which it does in two ways.

    grpc.aio keeps a task for each registered method, and waits on all of them anew after every call. With some ninety
    methods that slows every call down. Generic handlers share one task.
    """

    def __init__(self, server: grpc.aio.Server) -> None:
        self.add_generic_rpc_handlers = server.add_generic_rpc_handlers

    def add_registered_method_handlers(self, *_: object) -> None:
        pass


@asynccontextmanager
async def serving_grpc(services: Services, address: str, tls: grpc.ServerCredentials | None) -> AsyncIterator[None]:
    # With port reuse on, a second server would silently take half the calls.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)])
    handlers = cast(grpc.aio.Server, _GenericHandlersOnly(server))
    for servicer in _SERVICERS:
        servicer(services).add_to(handlers)
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, handlers)
    reflection.enable_server_reflection([*SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], handlers)
    if tls:
        server.add_secure_port(address, tls)
    else:
        server.add_insecure_port(address)

    async def report_health() -> None:
        ready = False
        with suppress(UnavailableError):
            await asyncio.to_thread(services.require_ready)
            ready = True
        status = health_pb2.HealthCheckResponse.SERVING if ready else health_pb2.HealthCheckResponse.NOT_SERVING
        for name in ("", *SERVICE_NAMES):
            await health_servicer.set(name, status)

    async def keep_reporting() -> None:
        while True:
            await asyncio.sleep(_HEALTH_PERIOD_SECONDS)
            await report_health()

    await report_health()
    reporting = asyncio.create_task(keep_reporting())
    await server.start()
    try:
        yield
    finally:
        reporting.cancel()
        await health_servicer.enter_graceful_shutdown()
        await server.stop(grace=5)
