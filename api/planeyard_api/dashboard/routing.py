"""Pages are closed by default: every route checks the session, the role and, on a POST, where the form came from."""

from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from planeyard_api.bodies import read_body
from planeyard_api.dashboard.context import ROOT, PageContext, redirect
from planeyard_api.dashboard.forms import Form
from planeyard_api.dashboard.submitting import respond
from planeyard_core.errors import ForbiddenError, InvalidError, PlaneyardError, UnauthenticatedError
from planeyard_core.models.base import MAX_REQUEST_BYTES
from planeyard_core.models.documents import checked
from planeyard_core.models.requests import Role

Handler = Callable[..., Response]

_THREADS = 4
_MAX_FIELDS = 1024
_MAX_SIGN_IN_BYTES = 8192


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
            serve = partial(self._serve, handler, role, is_form=False)
            self.routes.append(Route(self._prefix + path, serve, methods=methods or ["GET"]))
            return handler

        return add

    def form(self, path: str, role: Role) -> Callable[[Callable[..., Form]], Callable[..., Form]]:
        def add(build: Callable[..., Form]) -> Callable[..., Form]:
            serve = partial(self._serve, lambda ctx, **ids: respond(ctx, build(ctx, **ids)), role, is_form=True)
            self.routes.append(Route(self._prefix + path, serve, methods=["GET", "POST"]))
            return build

        return add

    async def _serve(self, handler: Handler, role: Role | None, request: Request, *, is_form: bool) -> Response:
        ctx = PageContext(request)
        try:
            if ctx.is_post:
                _require_own_origin(request)
                ctx.posted = _fields(await read_body(request, MAX_REQUEST_BYTES if role else _sign_in_limit(ctx)))
            if role:
                ctx.caller = await ctx.services.sessions.resume(ctx.session)
                ctx.caller.require(role)
                # A form checks the token itself, so that it can show what was typed beside the refusal.
                if ctx.is_post and not is_form:
                    ctx.require_csrf_token()
            return await to_thread.run_sync(partial(handler, ctx, **request.path_params), limiter=self._threads)
        except UnauthenticatedError:
            return _ask_to_sign_in(ctx, is_form=is_form)
        except PlaneyardError as error:
            return ctx.error_page(error)


def _ask_to_sign_in(ctx: PageContext, *, is_form: bool) -> Response:
    here = ctx.url_with(draft=None).removeprefix(ROOT).removesuffix("?")
    if not ctx.posted:
        return redirect("/sign-in?" + urlencode({"next": here or "/"}))
    note = "Your session has ended, so nothing was done."
    if not is_form:
        before = ctx.request.headers.get("referer", "").partition(f"{ROOT}/")[2]
        return ctx.sign_in_page(HTTPStatus.FORBIDDEN, f"/{before}", note=f"{note} Sign in, and try it again.")
    draft = ctx.services.drafts.seal(ctx.path, ctx.posted)
    note += " Sign in to return to the form as you have filled it in."
    return ctx.sign_in_page(HTTPStatus.FORBIDDEN, here, note=note, draft=draft)


def _sign_in_limit(ctx: PageContext) -> int:
    """A sign-in that returns to a form carries that form, in base64."""
    return 2 * MAX_REQUEST_BYTES if "next" in ctx.parameters else _MAX_SIGN_IN_BYTES


def _require_own_origin(request: Request) -> None:
    """This guards sign-in too, which has no token yet. Over plain HTTP a browser sends only `Origin`."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    try:
        is_own = site == "same-origin" if site else not origin or urlsplit(origin).netloc == request.headers.get("host")
    except ValueError:
        is_own = False
    if not is_own:
        raise ForbiddenError("FormForged", "The form did not come from this dashboard.")


def _fields(body: bytes) -> dict[str, str]:
    """The check boxes of one list share a name, and each that is ticked becomes a line of its text."""
    try:
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise InvalidError.at("form", f"must be UTF-8, with at most {_MAX_FIELDS} fields") from None
    lines: dict[str, list[str]] = {}
    for name, value in pairs:
        lines.setdefault(checked(name, "form"), []).append(checked(value, "form").replace("\r\n", "\n"))
    return {name: "\n".join(values) for name, values in lines.items()}
