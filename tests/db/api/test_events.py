import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from itertools import chain, islice

import pytest

from planeyard.v1.events_pb2 import WatchEventsRequest
from planeyard_core.errors import ExpiredError
from planeyard_core.events.ordering import prune_events
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventQuery, EventType
from planeyard_core.events.service import MAX_STREAMS
from tests.support.clients.grpc_client import RefusalError, Rpc
from tests.support.clients.rest import expect, faults, reason
from tests.support.servers.database import new_store
from tests.support.specs import deployment
from tests.support.waiting import until

STREAM = {"Accept": "text/event-stream"}


def note(session, subject):
    record(session, EventType.PLAN_UPDATED, subject, {})
    session.flush()


def sent(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def test_the_log_says_who_did_what_and_holds_no_value(api, member, project):
    once = {"Idempotency-Key": "once"}
    member.post("/tenants?dryRun=true", json={"name": "own"})
    tenant, _ = (member.post("/tenants", json={"name": "own"}, headers=once).json() for _ in range(2))
    member.post("/tenants", json={"name": "own"})
    api.change(tenant, externalId="order-1", spec=deployment(extraArgs={"apiServer": ["--oidc-client-id=private"]}))
    member.remove(tenant)

    events = member.events(tenantId=tenant["id"])

    assert [(event["type"], event["actor"]["role"], event["data"].get("kind")) for event in events] == [
        ("tenant.created", "member", None),
        ("operation.started", "member", "create"),
        ("tenant.updated", "admin", None),
        ("operation.superseded", "admin", "create"),
        ("operation.started", "admin", "update"),
        ("operation.superseded", "member", "update"),
        ("operation.started", "member", "delete"),
        ("tenant.phase_changed", "member", None),
    ]
    assert events[2]["data"] == {
        "tenantName": "own",
        "externalId": "order-1",
        "fields": ["externalId", "spec"],
        "plan": "standard",
    }
    assert "private" not in json.dumps(events)
    assert api.events(project=project, type="tenant.*") == [e for e in events if e["type"].startswith("tenant.")]
    assert member.events(pageSize=3) == member.events()
    assert "tenant.*" in faults(api.get("/events?type=tenants"))["type"]
    for bad, status in (("-1", 422), ("9" * 18, 410)):
        assert list(faults(api.get("/events", params={"cursor": bad}), status)) == ["cursor"]


def test_forcing_a_deletion_that_has_begun_is_told(api, name):
    tenant = api.remove(api.create(name))

    api.delete(f"/tenants/{tenant['id']}?force=true")

    assert [event["data"]["fields"] for event in api.events(tenantId=tenant["id"], type="tenant.updated")] == [
        ["force"]
    ]


def test_a_cursor_does_not_skip_an_event_that_commits_late(server, api):
    start = api.newest_cursor()

    with server.store.database.transaction() as slow:
        note(slow, "written first")
        with server.store.database.transaction() as quick:
            note(quick, "committed first")
        first = api.get("/events", params={"cursor": start}).json()

    assert [event["subject"] for event in first["items"]] == ["committed first"]
    assert [event["subject"] for event in api.events(cursor=first["nextCursor"])] == ["written first"]


def test_racing_readers_all_see_every_event_of_racing_writers_in_one_order(server, api):
    start, subjects = api.newest_cursor(), [str(number) for number in range(120)]

    def write(subject):
        with server.store.database.transaction() as session:
            note(session, subject)

    def read():
        seen, cursor = [], [start]

        def has_all():
            page = api.get("/events", params={"cursor": cursor.pop(), "pageSize": 7}).json()
            seen.extend(event["subject"] for event in page["items"])
            cursor.append(page["nextCursor"])
            return len(seen) >= len(subjects)

        until(has_all, "it has read them all", period=0)
        return seen

    with ThreadPoolExecutor(9) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        list(pool.map(write, subjects))

    first, *others = (reader.result() for reader in readers)
    assert (sorted(first), others) == (sorted(subjects), [first] * 2)


def test_a_stream_is_live_resumes_and_ends_with_its_key(server, api, member, name):
    rpc, filters = Rpc(server.grpc_address, member.token), {"cursor": "now", "type": "tenant.created"}

    with member.stream("GET", "/events", params=filters, headers=STREAM) as response:
        api.create(name)
        member.create("first")
        first = next(sent(response))
    member.create("second")
    request = WatchEventsRequest(**filters | {"cursor": first["cursor"]}).SerializeToString()
    with (
        member.stream(
            "GET", "/events", params=filters, headers=STREAM | {"Last-Event-ID": first["cursor"]}
        ) as response,
        closing(rpc.stream("WatchEvents", request)) as replies,
    ):
        streams = sent(response), chain.from_iterable(reply.get("items", []) for reply in replies)
        member.create("third")
        names = [[event["data"]["tenantName"] for event in islice(stream, 2)] for stream in streams]
        api.delete(f"/api-keys/{first['actor']['keyId']}")

        assert (first["data"]["tenantName"], names) == ("first", [["second", "third"]] * 2)
        assert list(streams[0]) == []
        with pytest.raises(RefusalError, match="revoked"):
            next(streams[1])


def test_a_key_has_a_limit_of_open_streams_and_gets_each_back(member):
    def opened(stack):
        return stack.enter_context(member.stream("GET", "/events", headers=STREAM))

    def has_room():
        with ExitStack() as stack:
            return all(opened(stack).is_success for _ in range(MAX_STREAMS))

    with ExitStack() as stack:
        assert all(opened(stack).is_success for _ in range(MAX_STREAMS))
        assert reason(member.get("/events", headers=STREAM), 429) == "TooManyStreams"
    until(has_room, "the closed streams no longer count", period=1)
    expect(member.get("/events?cursor=" + "9" * 18, headers=STREAM), 410)


def test_old_events_are_pruned_and_a_cursor_from_before_them_is_told_so(store):
    def read(**query):
        return store.services.events.list(store.admin, EventQuery.parse(query))

    events = read().items
    aged = [events[index].id for index in (0, 1, 3)]
    store.sql("UPDATE events SET created_at = now() - interval '91 days' WHERE id = ANY(:ids)", ids=aged)

    with store.database.transaction() as session:
        assert prune_events(session, timedelta(days=90)) is False

    for page in (read(), read(cursor=events[1].cursor)):
        assert [event.id for event in page.items] == [event.id for event in events[2:]]
    with pytest.raises(ExpiredError):
        read(cursor=events[0].cursor)
    with store.database.transaction() as session:
        prune_events(session, timedelta(0) - timedelta(minutes=1))
        note(session, "next")
    assert [event.subject for event in read(cursor=events[-1].cursor).items] == ["next"]


def test_a_cursor_from_the_history_that_a_restored_database_has_lost_is_refused(postgres, store):
    def write_and_read(on, count, **query):
        with on.database.transaction() as session:
            for number in range(count):
                note(session, str(number))
        return on.services.events.list(on.admin, EventQuery.parse(query))

    before_backup = write_and_read(store, 1).next_cursor
    with new_store(postgres, store) as restored:
        lost = write_and_read(store, 3).next_cursor

        with pytest.raises(ExpiredError, match="restored"):
            write_and_read(restored, 10, cursor=lost)
        assert len(write_and_read(restored, 0, cursor=before_backup).items) > 10
