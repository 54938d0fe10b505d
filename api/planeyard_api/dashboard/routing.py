"""Pages are closed by default: every route checks the session, the role and, on a POST, where the form came from."""

import hmac
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from planeyard_api.bodies import read_body
from planeyard_api.dashboard.context import ROOT, PageContext, redirect
from planeyard_api.dashboard.forms import Form, respond
from planeyard_core.errors import ForbiddenError, InvalidError, PlaneyardError, UnauthenticatedError
from planeyard_core.models.base import MAX_REQUEST_BYTES
from planeyard_core.models.documents import checked
from planeyard_core.models.requests import Role

Handler = Callable[..., Response]

_THREADS = 4
_MAX_FIELDS = 64
_MAX_ANONYMOUS_BYTES = 8192
_FORGED = "The form did not come from this dashboard, or from an earlier sign-in. Load the page again, and retry."


class MenuItem(NamedTuple):
    path: str
    label: str
    role: Role | None


class PageRouter:
    """Collects one module's pages. A handler takes a `PageContext` and the path's parameters, and runs in a thread."""

    def __init__(self, prefix: str = "") -> None:
        # Each router has its own threads, so that pages which wait for a worker hold up neither the others nor REST.
        self._threads = CapacityLimiter(_THREADS)
        self._prefix = ROOT + prefix
        self.routes: list[Route] = []
        self.menu: list[MenuItem] = []

    def page(self, path: str, role: Role | None, *methods: str, menu: str = "") -> Callable[[Handler], Handler]:
        """`role` is the lowest one allowed, and None needs no sign-in. `menu` is its label, if it is in the menu."""
        if menu:
            self.menu.append(MenuItem(self._prefix + path, menu, role))

        def add(handler: Handler) -> Handler:
            self.routes.append(
                Route(self._prefix + path, partial(_serve, handler, role, self._threads), methods=methods or ["GET"])
            )
            return handler

        return add

    def form(self, path: str, role: Role) -> Callable[[Callable[..., Form]], Handler]:
        def add(build: Callable[..., Form]) -> Handler:
            return self.page(path, role, "GET", "POST")(lambda ctx, **ids: respond(ctx, build(ctx, **ids)))

        return add


async def _serve(handler: Handler, role: Role | None, threads: CapacityLimiter, request: Request) -> Response:
    ctx = PageContext(request)
    try:
        if role:
            ctx.caller = await ctx.services.sessions.resume(ctx.session)
            ctx.caller.require(role)
        if ctx.is_post:
            _require_own_origin(request)
            ctx.posted = _fields(await read_body(request, MAX_REQUEST_BYTES if role else _MAX_ANONYMOUS_BYTES))
            if role:
                require_csrf_token(ctx)
        return await to_thread.run_sync(partial(handler, ctx, **request.path_params), limiter=threads)
    except UnauthenticatedError:
        wanted = "" if ctx.is_post else ctx.url_with().removeprefix(ROOT).removesuffix("?")
        return redirect("/sign-in?" + urlencode({"next": wanted or "/"}))
    except PlaneyardError as error:
        return ctx.error_page(error)


def require_csrf_token(ctx: PageContext) -> None:
    if not hmac.compare_digest(ctx.posted.get("csrf", "").encode(), ctx.csrf_token.encode()):
        raise ForbiddenError("FormForged", _FORGED)


def _require_own_origin(request: Request) -> None:
    """This guards sign-in too, which has no token yet. Over plain HTTP a browser sends only `Origin`."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    try:
        is_own = site == "same-origin" if site else not origin or urlsplit(origin).netloc == request.headers.get("host")
    except ValueError:
        is_own = False
    if not is_own:
        raise ForbiddenError("FormForged", _FORGED)


def _fields(body: bytes) -> dict[str, str]:
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise InvalidError.at("form", f"must be UTF-8, with at most {_MAX_FIELDS} fields") from None
    return {checked(name, "form"): checked(value, "form").replace("\r\n", "\n") for name, value in pairs}
