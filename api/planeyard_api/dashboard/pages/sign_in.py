import re
from http import HTTPStatus

from starlette.responses import Response

from planeyard_api.dashboard.routing import PageRouter, require_csrf_token
from planeyard_api.dashboard.visit import COOKIE, ROOT, Visit, go_to
from planeyard_core.access.session_service import LIFETIME
from planeyard_core.errors import UnauthenticatedError

router = PageRouter()


@router.page("/sign-in", None, "GET", "POST")
def sign_in(visit: Visit) -> Response:
    wanted = visit.parameters.get("next", "")
    if not visit.is_post:
        return _ask(visit, "Your session has ended." if visit.session and wanted else "", HTTPStatus.OK)
    if not (key := visit.posted.get("key", "").strip()):
        return _ask(visit, "Enter an API key.", HTTPStatus.UNPROCESSABLE_ENTITY)
    try:
        token = visit.services.sessions.open(visit.wait_for(visit.services.api_keys.authenticate(f"Bearer {key}")))
    except UnauthenticatedError as error:
        return _ask(visit, error.message, HTTPStatus.FORBIDDEN)
    visit.services.sessions.close(visit.session)
    response = go_to(wanted if re.fullmatch(r"(/[-\w]+)+(\?[!-~]*)?", wanted, re.ASCII) else "")
    # Behind a proxy, only the browser knows that it is on HTTPS.
    is_secure = visit.request.scope["scheme"] == "https" or visit.request.headers.get("origin", "").startswith("https:")
    seconds = int(LIFETIME.total_seconds())
    response.set_cookie(COOKIE, token, seconds, path=ROOT, secure=is_secure, httponly=True, samesite="lax")
    return response


@router.page("/sign-out", None, "POST")
def sign_out(visit: Visit) -> Response:
    """Also when the key has no requests left."""
    require_csrf_token(visit)
    visit.services.sessions.close(visit.session)
    response = go_to("/sign-in")
    response.delete_cookie(COOKIE, path=ROOT)
    return response


def _ask(visit: Visit, problem: str, status: int) -> Response:
    return visit.render("sign_in", status, title="Sign in", problem=problem)
