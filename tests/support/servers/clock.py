"""One clock for Planeyard's code in this process and for one database. It stands still until the test moves it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from types import SimpleNamespace
from unittest.mock import patch

from planeyard_core.platform import database
from tests.support.servers.database import Store
from tests.support.servers.postgres import run_sql

# The tests' server has this schema ahead of pg_catalog in its search path, so these replace its own functions.
_SETUP = """
    DROP SCHEMA IF EXISTS clock CASCADE;
    CREATE SCHEMA clock;
    CREATE TABLE clock.reading AS SELECT now() AS moment;
    CREATE FUNCTION clock.now() RETURNS timestamptz STABLE RETURN (SELECT moment FROM clock.reading);
    CREATE FUNCTION clock.clock_timestamp() RETURNS timestamptz STABLE RETURN clock.now()
"""


class Clock:
    def __init__(self, url: str, moment: datetime) -> None:
        self._url = url
        self.set(moment)

    def set(self, moment: datetime) -> None:
        self.now = moment
        run_sql(self._url, "UPDATE clock.reading SET moment = %s", moment)

    def move(self, **amounts: float) -> None:
        self.set(self.now + timedelta(**amounts))


@contextmanager
def standing_clock(store: Store, moment: datetime) -> Iterator[Clock]:
    run_sql(store.url, _SETUP)
    clock = Clock(store.url, moment)
    # `utc_now` is imported by name all over, so it is the source of its reading that is replaced.
    with patch.object(database, "datetime", SimpleNamespace(now=lambda _: clock.now)):
        yield clock
