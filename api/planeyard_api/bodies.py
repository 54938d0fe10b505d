from starlette.requests import Request

from planeyard_core.errors import TooLargeError
from planeyard_core.models.base import MAX_REQUEST_BYTES


async def read_body(request: Request, limit: int = MAX_REQUEST_BYTES) -> bytes:
    body = bytearray()
    too_large = int(request.headers.get("content-length", 0)) > limit
    if not too_large:
        async for chunk in request.stream():
            body += chunk
            if too_large := len(body) > limit:
                break
    if too_large:
        raise TooLargeError("BodyTooLarge", f"The body is over the limit of {limit} bytes.")
    return bytes(body)
