"""The API process: REST, the dashboard and gRPC on one event loop, over one set of services."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

from planeyard_api.dashboard.app import with_dashboard
from planeyard_api.grpc.server import serving_grpc
from planeyard_api.rest.app import create_app
from planeyard_core.logs import configure_logging
from planeyard_core.network import host_port
from planeyard_core.services import Services
from planeyard_core.settings import ApiSettings
from planeyard_core.store.database import Database
from planeyard_core.store.vault import Vault

_CONNECTIONS = 20


def serve(settings: ApiSettings) -> None:
    configure_logging(settings.log_level)
    database = Database(settings.database_url.get_secret_value(), pool_size=_CONNECTIONS)
    services = Services(database, Vault(settings.master_keys.get_secret_value()), settings.webhook_allowed_cidrs)

    # gRPC lives in the lifespan: its objects bind to the running loop, and uvicorn re-raises SIGTERM.
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_CONNECTIONS))
        listening = asyncio.create_task(services.changes.listen())
        async with serving_grpc(services, host_port(settings.host, settings.grpc_port)):
            yield
        listening.cancel()
        database.close()

    uvicorn.run(
        with_dashboard(create_app(services, lifespan), services),
        host=settings.host,
        port=settings.http_port,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
