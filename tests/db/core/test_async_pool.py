"""The reads that run on the event loop, while PostgreSQL comes and goes."""

import asyncio

import pytest
from sqlalchemy import bindparam, func, select

from planeyard_core.errors import UnavailableError
from planeyard_core.platform.database import HotStatement
from tests.support.waiting import until

BACKEND = HotStatement(select(func.pg_backend_pid(), func.pg_sleep(bindparam("seconds"))))
BACKENDS = "FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"


async def backends_of_a_crowd(database):
    found = await asyncio.gather(*(database.fetch(BACKEND, seconds=0.02) for _ in range(20)))
    return {rows[0][0] for rows in found}


def end_connections(postgres, store):
    postgres.sql(f"SELECT pg_terminate_backend(pid, 5000) {BACKENDS}", store.name)


def test_each_event_loop_has_a_few_connections_and_leaves_none(empty_store, postgres, caplog):
    for _ in range(3):
        assert len(asyncio.run(backends_of_a_crowd(empty_store.database))) <= 4
        until(lambda: not postgres.sql(f"SELECT 1 {BACKENDS}", empty_store.name), "the connections are closed")

    assert caplog.records == []


def test_closing_leaves_no_connection_while_the_loop_runs_on(empty_store, postgres):
    async def read_and_close():
        await backends_of_a_crowd(empty_store.database)
        await empty_store.database.aclose()
        until(lambda: not postgres.sql(f"SELECT 1 {BACKENDS}", empty_store.name), "the connections are closed")

    asyncio.run(read_and_close())


def test_no_read_fails_on_a_connection_that_ended_while_it_was_idle(empty_store, postgres):
    async def read_twice():
        before = await backends_of_a_crowd(empty_store.database)
        end_connections(postgres, empty_store)
        return before & await backends_of_a_crowd(empty_store.database)

    assert asyncio.run(read_twice()) == set()


def test_reads_are_refused_without_a_timeout_in_an_outage_and_the_first_after_it_is_served(empty_store, postgres):
    database = empty_store.database

    async def ride_out():
        await backends_of_a_crowd(database)
        postgres.sql(f"ALTER DATABASE {empty_store.name} ALLOW_CONNECTIONS false")
        end_connections(postgres, empty_store)
        for _ in range(3):
            reads = (database.fetch(BACKEND, seconds=0) for _ in range(20))
            for error in await asyncio.gather(*reads, return_exceptions=True):
                assert isinstance(error, UnavailableError)
                assert not isinstance(error.__cause__, TimeoutError)
        postgres.sql(f"ALTER DATABASE {empty_store.name} ALLOW_CONNECTIONS true")
        return await database.fetch(BACKEND, seconds=0)

    assert asyncio.run(ride_out())


def test_reads_that_are_cancelled_do_not_use_up_the_pool(empty_store):
    async def cancel_and_read():
        for _ in range(6):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(empty_store.database.fetch(BACKEND, seconds=10), 0.1)
        return await backends_of_a_crowd(empty_store.database)

    assert asyncio.run(cancel_and_read())
