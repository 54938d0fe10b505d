"""The gRPC server. Health and reflection answer without a key, as their REST twins do."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from planeyard.v1.api_keys_pb2_grpc import add_ApiKeyServiceServicer_to_server
from planeyard.v1.backups_pb2_grpc import add_BackupServiceServicer_to_server
from planeyard.v1.clusters_pb2_grpc import add_ClusterServiceServicer_to_server
from planeyard.v1.credentials_pb2_grpc import add_CredentialServiceServicer_to_server
from planeyard.v1.datastores_pb2_grpc import add_DataStoreServiceServicer_to_server
from planeyard.v1.events_pb2_grpc import add_EventServiceServicer_to_server
from planeyard.v1.join_tokens_pb2_grpc import add_JoinTokenServiceServicer_to_server
from planeyard.v1.manifests_pb2_grpc import add_ManifestServiceServicer_to_server
from planeyard.v1.operations_pb2_grpc import add_OperationServiceServicer_to_server
from planeyard.v1.plans_pb2_grpc import add_PlanServiceServicer_to_server
from planeyard.v1.projects_pb2_grpc import add_ProjectServiceServicer_to_server
from planeyard.v1.tenants_pb2_grpc import add_TenantServiceServicer_to_server
from planeyard.v1.usage_pb2_grpc import add_UsageServiceServicer_to_server
from planeyard.v1.versions_pb2_grpc import add_VersionServiceServicer_to_server
from planeyard.v1.webhooks_pb2_grpc import add_WebhookServiceServicer_to_server
from planeyard_api.grpc.api_keys import ApiKeys
from planeyard_api.grpc.backups import Backups
from planeyard_api.grpc.calls import Servicer
from planeyard_api.grpc.clusters import Clusters
from planeyard_api.grpc.credentials import Credentials
from planeyard_api.grpc.datastores import DataStores
from planeyard_api.grpc.events import Events
from planeyard_api.grpc.join_tokens import JoinTokens
from planeyard_api.grpc.manifests import Manifests
from planeyard_api.grpc.operations import Operations
from planeyard_api.grpc.plans import Plans
from planeyard_api.grpc.projects import Projects
from planeyard_api.grpc.tenants import Tenants
from planeyard_api.grpc.usage import Usage
from planeyard_api.grpc.versions import Versions
from planeyard_api.grpc.webhooks import Webhooks
from planeyard_core.errors import UnavailableError
from planeyard_core.models.base import MAX_REQUEST_BYTES
from planeyard_core.services import Services

_SERVICERS: dict[str, tuple[type[Servicer], Callable[[Any, grpc.aio.Server], None]]] = {
    "Tenant": (Tenants, add_TenantServiceServicer_to_server),
    "Manifest": (Manifests, add_ManifestServiceServicer_to_server),
    "DataStore": (DataStores, add_DataStoreServiceServicer_to_server),
    "Operation": (Operations, add_OperationServiceServicer_to_server),
    "Credential": (Credentials, add_CredentialServiceServicer_to_server),
    "JoinToken": (JoinTokens, add_JoinTokenServiceServicer_to_server),
    "Backup": (Backups, add_BackupServiceServicer_to_server),
    "Version": (Versions, add_VersionServiceServicer_to_server),
    "Project": (Projects, add_ProjectServiceServicer_to_server),
    "ApiKey": (ApiKeys, add_ApiKeyServiceServicer_to_server),
    "Plan": (Plans, add_PlanServiceServicer_to_server),
    "Event": (Events, add_EventServiceServicer_to_server),
    "Webhook": (Webhooks, add_WebhookServiceServicer_to_server),
    "Cluster": (Clusters, add_ClusterServiceServicer_to_server),
    "Usage": (Usage, add_UsageServiceServicer_to_server),
}
SERVICE_NAMES = [f"planeyard.v1.{name}Service" for name in _SERVICERS]
_HEALTH_PERIOD_SECONDS = 2


@asynccontextmanager
async def serving_grpc(services: Services, address: str, tls: grpc.ServerCredentials | None) -> AsyncIterator[None]:
    # With port reuse on, a second server would silently take half the calls.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_REQUEST_BYTES)])
    for servicer, register in _SERVICERS.values():
        register(servicer(services), server)
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    reflection.enable_server_reflection([*SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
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
