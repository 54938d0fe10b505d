import re
from http import HTTPStatus

from starlette.responses import Response

from planeyard_api.dashboard.context import COOKIE, ROOT, PageContext, redirect
from planeyard_api.dashboard.routing import PageRouter, require_csrf_token
from planeyard_core.access.session_service import LIFETIME
from planeyard_core.errors import UnauthenticatedError

router = PageRouter()


@router.page("/sign-in", None, "GET", "POST")
def sign_in(ctx: PageContext) -> Response:
    wanted = ctx.parameters.get("next", "")
    if not ctx.is_post:
        return _sign_in_page(ctx, "Your session has ended." if ctx.session and wanted else "", HTTPStatus.OK)
    if not (key := ctx.posted.get("key", "").strip()):
        return _sign_in_page(ctx, "Enter an API key.", HTTPStatus.UNPROCESSABLE_ENTITY)
    try:
        token = ctx.services.sessions.open(ctx.run_async(ctx.services.api_keys.authenticate(f"Bearer {key}")))
    except UnauthenticatedError as error:
        return _sign_in_page(ctx, error.message, HTTPStatus.FORBIDDEN)
    ctx.services.sessions.close(ctx.session)
    response = redirect(wanted if re.fullmatch(r"(/[-\w]+)+(\?[!-~]*)?", wanted, re.ASCII) else "")
    # Behind a proxy, only the browser knows that it is on HTTPS.
    is_secure = ctx.request.scope["scheme"] == "https" or ctx.request.headers.get("origin", "").startswith("https:")
    seconds = int(LIFETIME.total_seconds())
    response.set_cookie(COOKIE, token, seconds, path=ROOT, secure=is_secure, httponly=True, samesite="lax")
    return response


@router.page("/sign-out", None, "POST")
def sign_out(ctx: PageContext) -> Response:
    """It asks for no role, so that a key that is over its rate limit can still sign out."""
    require_csrf_token(ctx)
    ctx.services.sessions.close(ctx.session)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, path=ROOT)
    return response


def _sign_in_page(ctx: PageContext, problem: str, status: int) -> Response:
    return ctx.render("sign_in", status, title="Sign in", problem=problem)
