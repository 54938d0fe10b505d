import re
from http import HTTPStatus

from starlette.responses import Response

from planeyard_api.dashboard.context import COOKIE, ROOT, PageContext, redirect
from planeyard_api.dashboard.routing import PageRouter
from planeyard_core.access.session_service import LIFETIME
from planeyard_core.errors import UnauthenticatedError

router = PageRouter()

_OWN_PAGE = re.compile(r"(/\.?[-\w][-.\w]*)+(\?[!-~]*)?", re.ASCII)


@router.page("/sign-in", None, "GET", "POST")
def sign_in(ctx: PageContext) -> Response:
    wanted, draft = ctx.parameters.get("next", ""), ctx.posted.get("draft", "")
    if not ctx.is_post:
        return ctx.sign_in_page(HTTPStatus.OK, wanted, note="Your session has ended." if ctx.session and wanted else "")
    if not (key := ctx.posted.get("key", "").strip()):
        return ctx.sign_in_page(HTTPStatus.UNPROCESSABLE_ENTITY, wanted, problem="Enter an API key.", draft=draft)
    try:
        caller = ctx.run_async(ctx.services.api_keys.authenticate(f"Bearer {key}"))
    except UnauthenticatedError as error:
        return ctx.sign_in_page(HTTPStatus.FORBIDDEN, wanted, problem=error.message, draft=draft)
    token = ctx.services.sessions.open(caller)
    ctx.services.sessions.close(ctx.session)
    if not _OWN_PAGE.fullmatch(wanted):
        wanted = ""
    elif draft:
        wanted += f"{'&' if '?' in wanted else '?'}draft={ctx.services.drafts.store(caller, draft)}"
    response = redirect(wanted)
    # Behind a proxy, only the browser knows that it is on HTTPS.
    is_secure = ctx.request.scope["scheme"] == "https" or ctx.request.headers.get("origin", "").startswith("https:")
    seconds = int(LIFETIME.total_seconds())
    response.set_cookie(COOKIE, token, seconds, path=ROOT, secure=is_secure, httponly=True, samesite="lax")
    return response


@router.page("/sign-out", None, "POST")
def sign_out(ctx: PageContext) -> Response:
    """It asks for no role, so that a key that is over its rate limit can still sign out."""
    ctx.require_csrf_token()
    ctx.services.sessions.close(ctx.session)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, path=ROOT)
    return response
