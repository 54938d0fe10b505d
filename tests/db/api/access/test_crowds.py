"""What a crowd of callers costs the database. `bench/crowd.py` measures what it costs another caller."""

import asyncio
from contextlib import suppress

import pytest
from sqlalchemy import event

from planeyard_core.access.schemas import ApiKeyCreate
from planeyard_core.errors import PlaneyardError
from planeyard_core.events.schemas import EventFilters
from planeyard_core.events.service import MAX_STREAMS
from planeyard_core.models.requests import WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.tenants.schemas import TenantCreate

CROWD = 200


@pytest.fixture
def statements(store, monkeypatch):
    """Every statement from now on, in a thread or on the event loop."""
    assert store.admin
    sent, fetch = [], store.database.fetch
    event.listen(store.database.engine, "before_cursor_execute", lambda *call: sent.append(call[2]))
    monkeypatch.setattr(store.database, "fetch", lambda one, **given: sent.append(one.text) or fetch(one, **given))
    return sent


def new_key(store, name, **fields):
    request = ApiKeyCreate.parse({"name": name, "role": "member", "project": "other", **fields})
    return store.services.api_keys.create(store.admin, request, WriteOptions())


@pytest.mark.parametrize("reason", ["ApiKeyInvalid", "ApiKeyRevoked", "RateLimited"])
def test_a_flood_of_keys_that_are_refused_shares_one_statement(store, statements, reason):
    keys, issued = store.services.api_keys, new_key(store, "bad", requestsPerMinute=1)
    if reason == "ApiKeyRevoked":
        store.sql("UPDATE api_keys SET revoked_at = now() WHERE name = 'bad'")
    tokens = [f"wrong-{number}" if reason == "ApiKeyInvalid" else issued.key for number in range(CROWD)]

    async def flood():
        for _ in range(2):
            with suppress(PlaneyardError):
                await keys.authenticate(f"Bearer {tokens[0]}")
        statements.clear()
        return await asyncio.gather(*(keys.authenticate(f"Bearer {token}") for token in tokens), return_exceptions=True)

    assert {error.reason for error in asyncio.run(flood())} == {reason}
    assert len(statements) == 1


def test_long_polls_share_their_statements(store, statements):
    services = store.services
    operation = services.tenants.create(store.admin, TenantCreate.parse({"name": "a"}), WriteOptions()).operation

    async def poll():
        statements.clear()
        wait = WaitQuery.parse({"wait": 0.1})
        return await asyncio.gather(*(services.operations.get(store.admin, operation.id, wait) for _ in range(CROWD)))

    assert {found.state for found in asyncio.run(poll())} == {"pending"}
    assert len(statements) < CROWD / 10


def test_streams_share_their_statements_and_read_nothing_for_another_projects_events(store, statements):
    services, now = store.services, EventFilters.parse({"cursor": "now"})
    callers = [store.caller(new_key(store, f"key-{number}").key) for number in range(CROWD // MAX_STREAMS)]

    def create(project):
        services.tenants.create(store.admin, TenantCreate.parse({"name": "a", "project": project}), WriteOptions())

    async def follow():
        statements.clear()
        streams = [services.events.follow(caller, now) for caller in callers * MAX_STREAMS]
        await asyncio.gather(*map(anext, streams))
        watcher = services.events.follow(store.admin, now)
        await anext(watcher)
        waiting = asyncio.gather(*map(anext, streams))
        create("default")
        assert (await anext(watcher)).items
        before_their_own = len(statements)
        create("other")
        return before_their_own, await waiting

    before_their_own, pages = asyncio.run(follow())

    assert before_their_own < CROWD / 2
    assert {(page.items[0].type, page.items[0].project) for page in pages} == {("tenant.created", "other")}
