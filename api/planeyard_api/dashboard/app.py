from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from planeyard_api.dashboard.pages import (
    access,
    backups,
    cluster,
    datastores,
    deletions,
    history,
    overview,
    plans,
    projects,
    sign_in,
    tenant,
    tenant_changes,
    tenants,
    webhooks,
)
from planeyard_api.dashboard.visit import ROOT, Visit
from planeyard_api.statuses import internal_error
from planeyard_core.errors import PlaneyardError
from planeyard_core.services import Services

_PARTS = (
    *(sign_in, overview, tenants, tenant, tenant_changes, deletions, access, backups),
    *(datastores, cluster, plans, projects, webhooks, history),
)
ROUTES = [route for part in _PARTS for route in part.pages.routes]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, a browser would also hide the Origin of our own forms.
    "Referrer-Policy": "same-origin",
}


def with_dashboard(api: ASGIApp, services: Services) -> ASGIApp:
    """The dashboard stands beside the API, so its cookie opens no route there."""
    static = Mount(f"{ROOT}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    dashboard = Starlette(
        routes=[static, *ROUTES],
        exception_handlers={HTTPException: _unrouted, Exception: _crashed},
    )
    dashboard.state.services = services

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if scope["path"].startswith(static.path) else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        if scope["type"] == "http" and f"{scope['path']}/".startswith(f"{ROOT}/"):
            await dashboard(scope, receive, send_guarded)
        else:
            await api(scope, receive, send)

    return choose


async def _unrouted(request: Request, error: Exception) -> Response:
    status = HTTPStatus(getattr(error, "status_code", HTTPStatus.NOT_FOUND))
    return Visit(request).refusal(PlaneyardError("NoSuchPage", "There is no such page."), status)


async def _crashed(request: Request, _: Exception) -> Response:
    return Visit(request).refusal(internal_error())
