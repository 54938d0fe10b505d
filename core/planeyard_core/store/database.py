"""Connections and transactions. Every wait on PostgreSQL has a deadline."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from select import POLLIN, poll
from typing import Any

import psycopg
import structlog
from psycopg.conninfo import conninfo_to_dict
from pydantic_core import from_json
from sqlalchemy import Connection, create_engine, event, exc, func, select, text
from sqlalchemy.orm import Session

from planeyard_core.errors import InvalidError, UnavailableError

log = structlog.get_logger(__name__)

_DEFAULTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    # The second limit frees the row locks of a process that froze inside a transaction.
    "options": "-c statement_timeout=15s -c idle_in_transaction_session_timeout=10s -c timezone=UTC",
}
_NOTIFY = text("SELECT pg_notify(:channel, :payload)")


def utc_now() -> datetime:
    return datetime.now(UTC)


def notify(session: Session, channel: str, payload: object = "") -> None:
    """Delivered when the transaction commits."""
    session.execute(_NOTIFY, {"channel": channel, "payload": str(payload)})


def take_turns(session: Session, topic: str, *, shared: bool = False) -> None:
    """Waits for every other transaction that has named this topic to end. Two that share do not wait for each other."""
    lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
    session.execute(select(lock(func.hashtextextended(topic, 0))))


def take_turn_if_free(session: Session, topic: str) -> bool:
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock(func.hashtextextended(topic, 0)))))


class Database:
    def __init__(self, url: str, pool_size: int = 10) -> None:
        try:
            self.parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            message = "must look like postgresql://user:password@host:5432/database"
            raise InvalidError.at("PLANEYARD_DATABASE_URL", message) from None
        self.engine = create_engine(
            "postgresql+psycopg://",
            connect_args=self.parameters,
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=10,
            pool_use_lifo=True,
            hide_parameters=True,
            json_deserializer=from_json,
        )
        event.listen(self.engine, "checkout", _refuse_if_closed)

    @contextmanager
    def transaction(self, *, dry_run: bool = False) -> Iterator[Session]:
        """Commits on a clean exit. A dry run does the same work, constraints included, and rolls it back."""
        with _reporting_outages(), Session(self.engine, expire_on_commit=False) as session:
            yield session
            session.flush()
            if not dry_run:
                session.commit()

    @contextmanager
    def one_statement(self) -> Iterator[Connection]:
        """For the hottest paths: it is atomic by itself, which spares two round trips."""
        with _reporting_outages(), self.engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            driver.autocommit = True
            try:
                yield connection
            finally:
                if not (connection.invalidated or driver.closed):
                    driver.autocommit = False

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.TimeoutError) as error:
        log.warning("database unavailable", cause=str(getattr(error, "orig", error)))
        raise UnavailableError("DatabaseUnavailable", "The database did not answer. Try again.") from error


def _refuse_if_closed(connection: psycopg.Connection, *_: object) -> None:
    """An idle connection has something to read only if it has ended. Looking costs no round trip, as a ping would."""
    looking = poll()
    if not connection.closed:
        looking.register(connection.fileno(), POLLIN)
    if connection.closed or looking.poll(0):
        raise exc.DisconnectionError
