"""A route needs an API key unless it is listed here, and no body is read before the key is checked."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from planeyard_api.rest.conventions import EVENT_STREAM
from planeyard_api.rest.problems import problem_response
from planeyard_core.access.service import ApiKeyService
from planeyard_core.errors import PlaneyardError

DOCS_ASSETS = "/docs/assets"
OPEN_PATHS = frozenset({"/healthz", "/readyz", "/openapi.json", "/docs"})


class RequireApiKey:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not _is_open(scope["path"]):
            headers = Headers(scope=scope)
            is_stream = EVENT_STREAM in headers.get("accept", "")
            api_keys: ApiKeyService = scope["app"].state.services.api_keys
            try:
                scope["caller"] = await api_keys.authenticate(headers.get("authorization"), is_stream=is_stream)
            except PlaneyardError as error:
                await problem_response(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)


def _is_open(path: str) -> bool:
    return path in OPEN_PATHS or path.startswith(f"{DOCS_ASSETS}/")
