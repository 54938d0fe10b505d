"""A page's handler gets a `PageContext`, which holds the request and its caller, and renders the response."""

import hashlib
import hmac
from collections.abc import Coroutine
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlencode
from uuid import UUID, uuid4

from anyio import from_thread
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from planeyard_api.dashboard.templating import TEMPLATES
from planeyard_api.statuses import status_of
from planeyard_core.errors import ForbiddenError, PlaneyardError, RateLimitedError
from planeyard_core.models.base import Input
from planeyard_core.models.requests import Caller, PageQuery, Role
from planeyard_core.services import Services
from planeyard_core.tenants.schemas import Tenant

ROOT = "/dashboard"
COOKIE = "planeyard_session"
# One page of this size fills the choices of a form, or a list that is always short.
LARGEST_PAGE = PageQuery.parse({"pageSize": 500})

_NOTICE_COOKIE = "planeyard_notice"
_ERROR_TITLES = {
    HTTPStatus.FORBIDDEN: "Not allowed",
    HTTPStatus.CONFLICT: "Not possible now",
    HTTPStatus.UNPROCESSABLE_ENTITY: "The request has a mistake",
}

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
        # These hold what is wrong with each of a list's filters, and the projects that may have been meant.
        self.faults: dict[str, str] = {}
        self.similar_projects: list[str] = []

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

    def require_csrf_token(self) -> None:
        if not hmac.compare_digest(self.posted.get("csrf", "").encode(), self.csrf_token.encode()):
            raise ForbiddenError(
                "FormForged", "The form is from an earlier sign-in, so nothing was done. Try it again."
            )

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
        notice = unquote(self.request.cookies.get(_NOTICE_COOKIE, ""))
        shared = {
            "ctx": self,
            "root": ROOT,
            "menu": self.request.app.state.menu,
            "caller": getattr(self, "caller", None),
            "nonce": uuid4().hex,
            "notice": notice,
        }
        status = HTTPStatus.UNPROCESSABLE_ENTITY if self.faults else status
        response = HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(shared | context), status)
        if notice:
            response.delete_cookie(_NOTICE_COOKIE, path=ROOT)
        return response

    def sign_in_page(self, status: int, wanted: str, *, note: str = "", problem: str = "", draft: str = "") -> Response:
        """`wanted` is the page to go on to, and `draft` what has been typed there, sealed."""
        return self.render("sign_in", status, title="Sign in", wanted=wanted, note=note, problem=problem, draft=draft)

    def error_page(self, error: PlaneyardError, status: HTTPStatus | None = None) -> Response:
        status = status or status_of(error).http
        title = _ERROR_TITLES.get(status, status.phrase.capitalize())
        is_temporary = status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
        response = self.render("shared/error", status, title=title, error=error, is_temporary=is_temporary)
        if isinstance(error, RateLimitedError):
            response.headers["Retry-After"] = str(error.retry_seconds)
        return response


def redirect(path: str, notice: str = "") -> Response:
    """The next page shows the `notice`, once."""
    response = RedirectResponse(ROOT + path, HTTPStatus.SEE_OTHER)
    if notice:
        response.set_cookie(_NOTICE_COOKIE, quote(notice), max_age=30, path=ROOT, httponly=True, samesite="lax")
    return response


def download(text: str, name: str, media_type: str) -> Response:
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type)
