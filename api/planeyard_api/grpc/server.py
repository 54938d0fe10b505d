"""The gRPC server. Health and reflection answer without a key, as their REST twins do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from planeyard.v1 import (
    backups_pb2,
    backups_pb2_grpc,
    credentials_pb2,
    credentials_pb2_grpc,
    datastores_pb2,
    datastores_pb2_grpc,
    join_tokens_pb2,
    join_tokens_pb2_grpc,
    manifests_pb2,
    manifests_pb2_grpc,
    operations_pb2,
    operations_pb2_grpc,
    tenants_pb2,
    tenants_pb2_grpc,
    versions_pb2,
    versions_pb2_grpc,
)
from planeyard_api.grpc.backups import Backups
from planeyard_api.grpc.credentials import Credentials
from planeyard_api.grpc.datastores import DataStores
from planeyard_api.grpc.join_tokens import JoinTokens
from planeyard_api.grpc.manifests import Manifests
from planeyard_api.grpc.operations import Operations
from planeyard_api.grpc.tenants import Tenants
from planeyard_api.grpc.versions import Versions
from planeyard_core.errors import UnavailableError
from planeyard_core.models.base import MAX_REQUEST_BYTES
from planeyard_core.services import Services

SERVICES = [
    service
    for module in (
        tenants_pb2,
        datastores_pb2,
        manifests_pb2,
        operations_pb2,
        credentials_pb2,
        join_tokens_pb2,
        backups_pb2,
        versions_pb2,
    )
    for service in module.DESCRIPTOR.services_by_name.values()
]
SERVICE_NAMES = [service.full_name for service in SERVICES]
_HEALTH_PERIOD_SECONDS = 2


@asynccontextmanager
async def serving_grpc(services: Services, address: str) -> AsyncIterator[None]:
    # With port reuse on, a second server would silently take half the calls.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)])
    tenants_pb2_grpc.add_TenantServiceServicer_to_server(Tenants(services), server)
    manifests_pb2_grpc.add_ManifestServiceServicer_to_server(Manifests(services), server)
    datastores_pb2_grpc.add_DataStoreServiceServicer_to_server(DataStores(services), server)
    operations_pb2_grpc.add_OperationServiceServicer_to_server(Operations(services), server)
    credentials_pb2_grpc.add_CredentialServiceServicer_to_server(Credentials(services), server)
    join_tokens_pb2_grpc.add_JoinTokenServiceServicer_to_server(JoinTokens(services), server)
    backups_pb2_grpc.add_BackupServiceServicer_to_server(Backups(services), server)
    versions_pb2_grpc.add_VersionServiceServicer_to_server(Versions(services), server)
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    reflection.enable_server_reflection([*SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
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
