"""The REST API in the test's own process, where it shares the test's clock."""

import asyncio
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from ipaddress import ip_network

import uvicorn
from fastapi import FastAPI

from planeyard_api.rest.app import create_app
from planeyard_core.platform.database import Database
from planeyard_core.services import Services
from tests.support.servers.database import Store

LOOPBACK = [ip_network("127.0.0.0/8")]

# An application takes a second to build, and all that it knows of a database is in its services.
_idle_apps: list[FastAPI] = []


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    listening = asyncio.create_task(app.state.services.changes.listen())
    yield
    listening.cancel()


@contextmanager
def api_thread(store: Store) -> Iterator[str]:
    """Yields its URL."""
    with closing(Database(store.url)) as database, socket.create_server(("127.0.0.1", 0)) as listener:
        # uvicorn would set this only on a socket of its own, and without it each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        services = Services(database, store.vault, LOOPBACK)
        app = _idle_apps.pop() if _idle_apps else create_app(services, _lifespan)
        app.state.services = services
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
            _idle_apps.append(app)
