"""The stored totals of the installation's days never give another answer than the spans."""

from datetime import timedelta

import pytest

from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform.database import utc_now
from planeyard_core.tenants.schemas import TenantCreate
from planeyard_core.usage.days import days_to_store, store_day
from planeyard_core.usage.schemas import UsageFilters
from tests.support.servers.clock import standing_clock

DAY = 24 * 3600
NOON = utc_now().replace(hour=12, minute=0, second=0, microsecond=0)


@pytest.fixture
def clock(store):
    with standing_clock(store, NOON) as standing:
        store.services.tenants.create(store.admin, TenantCreate(name="a"), WriteOptions())
        store.sql("UPDATE usage_spans SET storage_bytes = :size", size=2**50)
        yield standing


def store_days(store):
    with store.database.transaction() as session:
        days = days_to_store(session)
        for day in days:
            store_day(session, day)
    return len(days)


def totals(store, **filters):
    return store.services.usage.totals(
        store.admin, UsageFilters.parse({"start": NOON.date() - timedelta(days=2)} | filters)
    )


def test_a_day_is_summed_again_until_all_of_it_is_settled(store, clock):
    clock.move(days=2)
    assert (store_days(store), store_days(store)) == (3, 3)
    assert totals(store) == totals(store, project="default")
    assert (totals(store).unavailable_seconds, totals(store).final) == (2 * DAY, False)

    store.sql("UPDATE usage_spans SET state = 'ready', settled = true")

    assert (store_days(store), store_days(store)) == (3, 1)
    assert totals(store) == totals(store, project="default")
    assert [day.ready_seconds for day in totals(store).days] == [0, 0, DAY / 2, DAY, DAY / 2]
    assert totals(store).storage_byte_seconds == 2 * DAY * 2**50


def test_today_ends_when_it_was_stored_unless_that_is_long_ago_or_an_end_is_given(store, clock):
    clock.move(minutes=10)
    store_days(store)
    clock.move(minutes=1)

    assert (totals(store).end - NOON, totals(store).unavailable_seconds) == (timedelta(minutes=10), 600)
    for minutes in (5, 11):
        assert totals(store, end=NOON + timedelta(minutes=minutes)).unavailable_seconds == 60 * minutes
    clock.move(days=1)
    assert totals(store) == totals(store, project="default")
