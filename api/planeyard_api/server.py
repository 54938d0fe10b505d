"""The API process serves REST, the dashboard and gRPC on one event loop, from one set of services."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI
from prometheus_client import REGISTRY, Gauge

from planeyard_api.dashboard.app import with_dashboard
from planeyard_api.grpc.server import serving_grpc
from planeyard_api.instrumentation import instrumented
from planeyard_api.rest.app import create_app
from planeyard_api.tls import Certificate
from planeyard_core.errors import InvalidError
from planeyard_core.fleet.gauges import Gauges
from planeyard_core.garbage import tune_collector
from planeyard_core.logs import configure_logging
from planeyard_core.monitoring import serve_monitoring
from planeyard_core.network import host_port
from planeyard_core.pki.spare_keys import SPARE_KEYS
from planeyard_core.platform.database import Database
from planeyard_core.platform.vault import Vault
from planeyard_core.services import Services
from planeyard_core.settings import ApiSettings

_CONNECTIONS = 20


def serve(settings: ApiSettings) -> None:
    configure_logging(settings.log_level)
    database = Database(settings.database_url.get_secret_value(), pool_size=_CONNECTIONS)
    services = Services(database, Vault(settings.master_keys.get_secret_value()), settings.webhook_allowed_cidrs)

    certificate = _certificate(settings)
    REGISTRY.register(Gauges(database))
    SPARE_KEYS.keep(settings.spare_keys)
    Gauge("planeyard_spare_keys", "Service-account keys that are ready for new tenants.").set_function(
        SPARE_KEYS.__len__
    )
    serve_monitoring(settings)

    # gRPC lives in the lifespan: its objects bind to the running loop, and uvicorn re-raises SIGTERM.
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_CONNECTIONS))
        tasks = [asyncio.create_task(services.changes.listen())]
        if certificate:
            tasks.append(asyncio.create_task(certificate.watch_for_renewals()))
        address = host_port(settings.host, settings.grpc_port)
        async with serving_grpc(services, address, certificate.grpc_credentials() if certificate else None):
            tune_collector()
            yield
        for task in tasks:
            task.cancel()
        await database.aclose()

    uvicorn.run(
        instrumented(with_dashboard(create_app(services, lifespan), services)),
        host=settings.host,
        port=settings.http_port,
        ssl_context_factory=(lambda *_: certificate.http_context()) if certificate else None,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )


def _certificate(settings: ApiSettings) -> Certificate | None:
    if settings.tls_cert_file and settings.tls_key_file:
        return Certificate(settings.tls_cert_file, settings.tls_key_file)
    if settings.tls_cert_file or settings.tls_key_file:
        raise InvalidError.at("PLANEYARD_TLS_CERT_FILE", "and PLANEYARD_TLS_KEY_FILE must be given together")
    return None
