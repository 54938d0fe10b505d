"""Reads and writes the table that kine keeps in a tenant's database. A row's id is its revision."""

import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from planeyard_worker.drivers import errors
from planeyard_worker.drivers.records import ALWAYS_THERE, Record, Snapshot, batches
from planeyard_worker.drivers.sql.connections import Query

_PREFIX = "/registry/"
# kine writes this one itself when it starts.
_HEALTH = f"{_PREFIX}health"
_COMPACTED = "compact_rev_key"
_LISTED_AT_ONCE = 4000
_ROWS, _ROW_BYTES = 500, 2 * 1024 * 1024
_VERSIONS = """
    SELECT name, id, deleted, coalesce(octet_length(value), 0) FROM kine
    WHERE name >= %s AND (name > %s OR id > %s) ORDER BY name, id LIMIT %s
"""
_INSERT = "INSERT INTO kine (id, name, prev_revision, lease, value, created, deleted, create_revision) VALUES "
_VALUES = "(%s, %s, %s, %s, %s, 1, 0, 0)"

_INDEXES = {
    "name": "name",
    "name_id": "name, id",
    "id_deleted": "id, deleted",
    "prev_revision": "prev_revision",
}
# The indexes have kine's names for them, or it would make each again.
INDEXES = (
    *(f"CREATE INDEX kine_{name}_index ON kine ({columns})" for name, columns in _INDEXES.items()),
    "CREATE UNIQUE INDEX kine_name_prev_revision_uindex ON kine (name, prev_revision)",
)


def has_objects(query: Query) -> bool:
    return bool(query("SELECT 1 FROM kine WHERE name = %s LIMIT 1", _PREFIX + ALWAYS_THERE.decode()))


def snapshot(query: Query, name: str) -> Snapshot:
    """Reads the live records. `query` must be inside a repeatable-read transaction."""
    if not has_objects(query):
        raise errors.missing(name)
    return Snapshot(last_revision(query), _records(query))


def load(query: Query, records: Iterable[Record], above: int) -> int:
    """Inserts the records with ids above `above`, and returns the last id.

    Lower revisions count as compacted, so an older watch is told to start again.
    """
    last = above + 1
    query(_INSERT + _VALUES, last, _COMPACTED, last, 0, b"")
    for batch in batches(records, attrgetter("size"), _ROWS, _ROW_BYTES):
        values: list[object] = []
        for record in batch:
            last += 1
            values += (last, _PREFIX + record.key.decode(), 0, record.seconds_left, record.value)
        query(_INSERT + ", ".join([_VALUES] * len(batch)), *values)
    return last


def compact(query: Query) -> None:
    """Removes the versions that are out of date, as kine would if it did not keep the last 1,000.

    It is one transaction, since a version that outlived the record of its deletion would bring its object back.
    """
    # The last row stays, since its id is the present revision.
    revision = last_revision(query) - 1
    # kine reads its own table four times a second to serve watches, and must not find these rows gone.
    time.sleep(1)
    query("BEGIN")
    query("UPDATE kine SET prev_revision = %s WHERE name = %s AND prev_revision < %s", revision, _COMPACTED, revision)
    for batch in batches(_outdated(query, revision), itemgetter(3), _ROWS, 8 * _ROW_BYTES):
        query(f"DELETE FROM kine WHERE id IN ({_ids(batch)})")
    query("COMMIT")


def last_revision(query: Query) -> int:
    return int(query("SELECT max(id) FROM kine")[0][0])


def _outdated(query: Query, revision: int) -> Iterator[tuple[Any, ...]]:
    for _, versions in groupby((row for row in _versions(query) if row[1] <= revision), itemgetter(0)):
        *older, newest = versions
        yield from older
        if newest[2]:
            yield newest


def _ids(rows: Iterable[tuple[Any, ...]]) -> str:
    return ", ".join(str(int(row[1])) for row in rows)


def _records(query: Query) -> Iterator[Record]:
    newest = (_last(versions) for _, versions in groupby(_versions(query), itemgetter(0)))
    live = (row for row in newest if not row[2] and row[0].startswith(_PREFIX) and row[0] != _HEALTH)
    for batch in batches(live, itemgetter(3), _ROWS, _ROW_BYTES):
        # kine stores how long a key lives, and not since when.
        now = round(time.time())
        for name, value, lease in query(f"SELECT name, value, lease FROM kine WHERE id IN ({_ids(batch)})"):
            yield Record(name.removeprefix(_PREFIX).encode(), value or b"", now + lease if lease else 0)


def _versions(query: Query) -> Iterator[tuple[Any, ...]]:
    """Pages along one index and without the values, so that no page depends on the planner or on their size."""
    name, after = "", 0
    while page := query(_VERSIONS, name, name, after, _LISTED_AT_ONCE):
        yield from page
        name, after = page[-1][:2]


def _last(versions: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    return max(versions, key=itemgetter(1))
