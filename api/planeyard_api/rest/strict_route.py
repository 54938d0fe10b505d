"""These routes refuse what FastAPI would let pass: unknown query parameters, and odd or oversized JSON.

A mistyped `dryRun` that was ignored would make a real change.
"""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from planeyard_api.bodies import read_body
from planeyard_core.errors import InvalidError
from planeyard_core.models.base import clip, unknown_field
from planeyard_core.models.documents import load_json


class StrictRoute(APIRoute):
    takes_json = True

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strict_handler(request: Request) -> Response:
            self._check_query(request)
            body = await read_body(request)
            document = load_json(body, "body") if body and self.takes_json else None
            response = await handle(_BufferedRequest(request, body, document))
            response.headers["Cache-Control"] = "no-store"
            return response

        return strict_handler

    def _check_query(self, request: Request) -> None:
        if not request.query_params:
            return
        operation = request.app.openapi()["paths"][self.path][request.method.lower()]
        known = {item["name"]: item for item in operation.get("parameters", []) if item["in"] == "query"}
        for name in request.query_params:
            if name not in known:
                raise InvalidError.at(clip(name), unknown_field(name, known))
            if len(request.query_params.getlist(name)) > 1 and known[name]["schema"].get("type") != "array":
                raise InvalidError.at(name, "is given more than once")


class TextRoute(StrictRoute):
    """Leaves the body unparsed, for a service that parses it itself."""

    takes_json = False


class _BufferedRequest(Request):
    """Bodies are JSON whatever their content type says, since `curl -d` calls them forms."""

    def __init__(self, request: Request, body: bytes, document: Any) -> None:
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        super().__init__(request.scope, request.receive)
        self._bytes = body
        self._document = document

    async def body(self) -> bytes:
        return self._bytes

    async def json(self) -> Any:
        return self._document
