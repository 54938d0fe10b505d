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

from planeyard_api.dashboard import pages
from planeyard_api.dashboard.context import ROOT, PageContext
from planeyard_api.dashboard.routing import PageRouter
from planeyard_api.statuses import internal_error
from planeyard_core.discovery import modules_in
from planeyard_core.errors import PlaneyardError
from planeyard_core.services import Services

# This is the order of the menu. A new module need not be listed: it follows these.
_ORDER = (
    "overview",
    "tenants.search",
    "tenants.backups",
    "rollouts.progress",
    "datastores",
    "clusters",
    "plans.settings",
    "projects",
    "keys",
    "webhooks",
    "history",
    "usage",
)
_ROUTERS: list[PageRouter] = [module.router for module in modules_in(pages, first=_ORDER)]
ROUTES = [route for router in _ROUTERS for route in router.routes]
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
    """The dashboard is a separate application from the API, so its cookie opens no REST route."""
    static = Mount(f"{ROOT}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    dashboard = Starlette(
        routes=[static, *ROUTES],
        exception_handlers={HTTPException: _not_found, Exception: _crashed},
    )
    dashboard.state.services = services
    dashboard.state.menu = [item for router in _ROUTERS for item in router.menu]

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


async def _not_found(request: Request, error: Exception) -> Response:
    status = HTTPStatus(getattr(error, "status_code", HTTPStatus.NOT_FOUND))
    return PageContext(request).error_page(PlaneyardError("NoSuchPage", "There is no such page."), status)


async def _crashed(request: Request, _: Exception) -> Response:
    return PageContext(request).error_page(internal_error())
