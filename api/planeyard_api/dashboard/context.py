"""A page's handler gets a `PageContext`, which holds the request and its caller, and renders the response."""

import hashlib
from collections.abc import Coroutine
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlencode
from uuid import UUID, uuid4

from anyio import from_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from planeyard_api.dashboard.templating import TEMPLATES
from planeyard_api.statuses import status_of
from planeyard_core.errors import PlaneyardError, RateLimitedError
from planeyard_core.models.base import Input
from planeyard_core.models.requests import Caller, PageQuery, Role
from planeyard_core.services import Services
from planeyard_core.tenants.schemas import Tenant

ROOT = "/dashboard"
COOKIE = "planeyard_session"
# One page of this size fills the choices of a form, or a list that is always short.
LARGEST_PAGE = PageQuery.parse({"pageSize": 500})

Query = TypeVar("Query", bound=Input)
T = TypeVar("T")


class PageContext:
    caller: Caller
    """It is unset on pages that need no sign-in."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.services: Services = request.app.state.services
        self.session = request.cookies.get(COOKIE, "")
        self.posted: dict[str, str] = {}

    @property
    def csrf_token(self) -> str:
        return hashlib.sha256(f"csrf/{self.session}".encode()).hexdigest()

    @property
    def is_post(self) -> bool:
        return self.request.method == "POST"

    @property
    def path(self) -> str:
        return str(self.request.scope["path"])

    @property
    def parameters(self) -> dict[str, str]:
        """Returns the query parameters without the empty ones, which a filter form sends too."""
        return {name: value.strip() for name, value in self.request.query_params.items() if value.strip()}

    def has_role(self, role: str) -> bool:
        return self.caller.has(Role(role))

    def query(self, model: type[Query], **fixed: object) -> Query:
        return model.parse(self.parameters | fixed)

    def url_with(self, **changes: str | None) -> str:
        """Returns this page's URL with some query parameters changed or removed."""
        return f"{self.path}?{urlencode({name: value for name, value in (self.parameters | changes).items() if value})}"

    def run_async(self, call: Coroutine[Any, Any, T]) -> T:
        """Runs a service's coroutine on the event loop, and waits for it in the page's thread."""
        return from_thread.run(lambda: call)

    def tenant(self, tenant_id: UUID) -> Tenant:
        return self.run_async(self.services.tenants.get(self.caller, tenant_id))

    def render(self, template: str, status: int = HTTPStatus.OK, /, **context: object) -> Response:
        shared = {
            "ctx": self,
            "root": ROOT,
            "menu": self.request.app.state.menu,
            "caller": getattr(self, "caller", None),
            "nonce": uuid4().hex,
        }
        return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | context), status)

    def error_page(self, error: PlaneyardError, status: HTTPStatus | None = None) -> Response:
        status = status or status_of(error).http
        response = self.render("shared/error", status, title=status.phrase, error=error)
        if isinstance(error, RateLimitedError):
            response.headers["Retry-After"] = str(error.retry_seconds)
        return response


def redirect(path: str) -> Response:
    return RedirectResponse(ROOT + path, HTTPStatus.SEE_OTHER)


def download(text: str, name: str, media_type: str) -> Response:
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type)
