"""Reads the event log, page by page or as it grows."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Sequence
from uuid import UUID

from sqlalchemy import Select, select

from planeyard_core.access.authentication import require_still_valid
from planeyard_core.errors import RateLimitedError
from planeyard_core.events.log_state import LogState, Reader, read_log_state
from planeyard_core.events.ordering import number_events, require_in_log
from planeyard_core.events.repository import event_view
from planeyard_core.events.schemas import (
    NOW,
    Event,
    EventFilters,
    EventHistory,
    EventHistoryQuery,
    EventPage,
    EventQuery,
    EventTopics,
    types_matching,
)
from planeyard_core.events.tables import EventRow
from planeyard_core.models.requests import Caller, Role
from planeyard_core.platform.batches import Batches
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.database import Database
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import newest_project_named

MAX_STREAMS = 10

_LOOK_SECONDS = 0.2
_HEARTBEAT_SECONDS = 5
# Few streams read at once, which leaves the other threads and connections to callers who wait for an answer.
_STREAM_READS_AT_ONCE = 2


class EventService(Service):
    def __init__(self, database: Database, vault: Vault) -> None:
        super().__init__(database, vault)
        self._streams: Counter[UUID] = Counter()
        self._reading = asyncio.Semaphore(_STREAM_READS_AT_ONCE)
        self._first_looks, self._looks = Batches(self._look), Batches(self._look, _LOOK_SECONDS)

    def list(self, caller: Caller, query: EventQuery) -> EventPage:
        head = self._head()
        after = head if query.cursor == NOW else int(query.cursor or 0)
        rows = _about(query).where(EventRow.position > after, EventRow.position <= head)
        with self._acting(caller, Role.VIEWER) as session:
            require_still_valid(session, caller)
            rows = rows.where(in_scope(session, EventRow.project_id))
            found = session.scalars(rows.order_by(EventRow.position).limit(query.page_size + 1)).all()
            # The cursor is checked after the read, since a pruning may have come in between.
            if query.cursor:
                require_in_log(session, after)
        items, has_more = _views(caller, found[: query.page_size]), len(found) > query.page_size
        return EventPage(items=items, next_cursor=items[-1].cursor if has_more else str(head), has_more=has_more)

    def history(self, caller: Caller, query: EventHistoryQuery) -> EventHistory:
        """Returns a page of events, the newest first."""
        rows = _about(query).where(EventRow.position <= self._head())
        with self._acting(caller, Role.VIEWER) as session:
            rows = rows.where(in_scope(session, EventRow.project_id))
            page, token = fetch_page(session, rows, EventRow.position, query, "events", newest_first=True)
        return EventHistory(items=_views(caller, page), next_page_token=token)

    def count(self, caller: Caller, topics: EventTopics) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, _about(topics).where(in_scope(session, EventRow.project_id)))

    async def follow(self, caller: Caller, filters: EventFilters) -> AsyncGenerator[EventPage, None]:
        """Yields pages as events come.

        The first comes at once, and an empty one every few seconds serves as a heartbeat.
        """
        if self._streams[caller.key_id] >= MAX_STREAMS:
            message = f"A key can have {MAX_STREAMS} streams open. Close one first."
            raise RateLimitedError("TooManyStreams", message, _HEARTBEAT_SECONDS)
        query = EventQuery.parse(filters.document() | {"pageSize": 200})
        self._streams[caller.key_id] += 1
        try:
            page = await self._next_page(caller, query, self._first_looks)
            while True:
                yield page
                heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
                while True:
                    query = query.model_copy(update={"cursor": page.next_cursor})
                    page = await (
                        self._read(caller, query) if page.has_more else self._next_page(caller, query, self._looks)
                    )
                    if page.items or time.monotonic() >= heartbeat:
                        break
        finally:
            self._streams -= Counter([caller.key_id])

    async def _next_page(self, caller: Caller, query: EventQuery, looks: Batches[Reader, LogState]) -> EventPage:
        cursor = None if query.cursor == NOW else int(query.cursor or 0)
        news = await looks.join(Reader(caller.key_id, cursor))
        if news.has_nothing_for(caller, cursor):
            return EventPage(items=[], next_cursor=str(news.head), has_more=False)
        return await self._read(caller, query)

    async def _read(self, caller: Caller, query: EventQuery) -> EventPage:
        async with self._reading:
            return await asyncio.to_thread(self.list, caller, query)

    async def _look(self, readers: Sequence[Reader]) -> LogState:
        def look() -> LogState:
            with self._database.transaction() as session:
                return read_log_state(session, readers)

        return await asyncio.to_thread(look)

    def _head(self) -> int:
        with self._database.transaction() as session:
            return number_events(session)


def _views(caller: Caller, rows: Iterable[EventRow]) -> list[Event]:
    return [event_view(row, for_member=not caller.is_admin) for row in rows]


def _about(topics: EventTopics) -> Select[EventRow]:
    rows = select(EventRow)
    if topics.project:
        rows = rows.where(EventRow.project_id == newest_project_named(topics.project))
    if topics.tenant_id:
        rows = rows.filter_by(tenant_id=topics.tenant_id)
    if topics.type:
        rows = rows.where(EventRow.type.in_(types_matching(topics.type)))
    return rows
