from asyncio import to_thread
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from planeyard_api.rest.conventions import EVENT_STREAM, CallerDep, ServicesDep, api_router, json_response
from planeyard_api.rest.problems import problem_responses
from planeyard_core.errors import PlaneyardError
from planeyard_core.events.schemas import Cursor, EventPage, EventQuery

router = api_router("/events", "Events")


@router.get("", response_model=EventPage, responses={200: {"content": {EVENT_STREAM: {}}}} | problem_responses(410))
async def list_events(
    query: Annotated[EventQuery, Query()],
    caller: CallerDep,
    services: ServicesDep,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
    last_id: Annotated[Cursor | None, Header(alias="Last-Event-ID", include_in_schema=False)] = None,
) -> Response:
    """Oldest first. With `Accept: text/event-stream` it is a live stream, which `Last-Event-ID` resumes."""
    if EVENT_STREAM not in accept:
        return json_response(await to_thread(services.events.list, caller, query))
    pages = services.events.follow(caller, query.model_copy(update={"cursor": last_id or query.cursor}))
    # The first page is read before the response starts, so that an error can still set the status.
    first = await anext(pages)
    return StreamingResponse(_messages(first, pages), headers={"X-Accel-Buffering": "no"}, media_type=EVENT_STREAM)


async def _messages(page: EventPage, pages: AsyncGenerator[EventPage, None]) -> AsyncIterator[bytes]:
    async with aclosing(pages):
        # The client learns the cause when it connects again.
        with suppress(PlaneyardError):
            while True:
                messages = [format_sse_event(data_str=one.model_dump_json(), id=one.cursor) for one in page.items]
                # With no data, this only moves the client's cursor past what its filters left out.
                yield b"".join([*messages, format_sse_event(id=page.next_cursor)])
                page = await anext(pages)
