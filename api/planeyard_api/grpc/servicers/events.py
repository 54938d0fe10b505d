from asyncio import to_thread
from collections.abc import AsyncGenerator
from contextlib import aclosing

from planeyard.v1 import events_pb2 as pb
from planeyard.v1.events_pb2_grpc import EventServiceServicer
from planeyard_api.grpc.calls import Call, Servicer, rpc, streaming_rpc
from planeyard_api.grpc.responses import to_message
from planeyard_core.events.schemas import EventFilters, EventQuery


class Events(Servicer, EventServiceServicer):
    @rpc
    async def ListEvents(self, call: Call[pb.ListEventsRequest]) -> pb.ListEventsResponse:
        page = await to_thread(self.services.events.list, call.caller, EventQuery.parse(call.fields))
        return to_message(page, pb.ListEventsResponse)

    @streaming_rpc
    async def WatchEvents(self, call: Call[pb.WatchEventsRequest]) -> AsyncGenerator[pb.WatchEventsResponse, None]:
        async with aclosing(self.services.events.follow(call.caller, EventFilters.parse(call.fields))) as pages:
            async for page in pages:
                items = [to_message(event, pb.Event) for event in page.items]
                yield pb.WatchEventsResponse(items=items, next_cursor=page.next_cursor)
