"""Reads and writes the keys under a tenant's prefix in etcd."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import attrgetter

import grpc

from planeyard_worker.drivers import errors
from planeyard_worker.drivers.admin import RenewLease
from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd.connection import LONG_CALL_SECONDS, SERVER, Connection
from planeyard_worker.drivers.records import ALWAYS_THERE, Record, Snapshot, batches

# Each added revision costs etcd one write, so this many take some seconds.
MAX_ADDED_REVISIONS = 10_000

_PAGE_BYTES = 2 * 1024 * 1024
_FEWEST_KEYS, _MOST_KEYS = 16, 4000
# By default etcd takes 128 steps and 1.5 MiB in one transaction.
_STEPS, _STEP_BYTES = 128, 1024 * 1024
# With no leading slash it is in no tenant's prefix.
_PADDING_KEY = b"planeyard-revision"
_PADDING_AT_ONCE = 16


def key_range(storage_name: str) -> tuple[bytes, bytes]:
    """Returns the start and the end of the storage's keys.

    The prefix ends in '/', so that `t1` never includes `t10`. '0' is the byte after '/'.
    """
    return f"/{storage_name}/".encode(), f"/{storage_name}0".encode()


def probe(etcd: Connection, name: str, renew: RenewLease) -> pb.Page:
    """Counts the one key that every cluster has."""
    renew()
    found = etcd.call("KV/Range", pb.KeyRange(key=key_range(name)[0] + ALWAYS_THERE, count_only=True))
    return pb.Page.FromString(found or b"")


def revision_of(etcd: Connection, name: str, renew: RenewLease, *, may_be_empty: bool = False) -> int:
    """Returns etcd's present revision. Raises if the tenant's keys are not there at that revision."""
    page = probe(etcd, name, renew)
    if not (page.count or may_be_empty):
        raise errors.missing(name)
    return page.header.revision


def pages(etcd: Connection, name: str, renew: RenewLease, revision: int = 0) -> Iterator[pb.Page]:
    """Yields pages of keys, each sized by the last. Without a revision, any member answers with what it has."""
    (key, range_end), limit = key_range(name), _FEWEST_KEYS
    while True:
        renew()
        request = pb.KeyRange(key=key, range_end=range_end, limit=limit, revision=revision, serializable=not revision)
        answer = etcd.call("KV/Range", request, unless=grpc.StatusCode.RESOURCE_EXHAUSTED, seconds=LONG_CALL_SECONDS)
        if answer is None and limit == _FEWEST_KEYS:
            raise errors.refused(SERVER, "the tenant's values are too large to read")
        if answer is None:
            limit = _FEWEST_KEYS
            continue
        page = pb.Page.FromString(answer)
        yield page
        if not page.more:
            return
        key = page.entries[-1].key + b"\0"
        limit = max(_FEWEST_KEYS, min(limit * 8, _MOST_KEYS, _PAGE_BYTES * limit // len(answer)))


def snapshot(etcd: Connection, name: str, renew: RenewLease, *, may_be_empty: bool) -> Snapshot:
    @cache
    def expiry_of(lease: int) -> int:
        renew()
        answer = etcd.call("Lease/LeaseTimeToLive", pb.LeaseQuery(id=lease), unless=grpc.StatusCode.NOT_FOUND)
        return round(time.time()) + pb.Lease.FromString(answer or b"").seconds

    prefix, revision = key_range(name)[0], revision_of(etcd, name, renew, may_be_empty=may_be_empty)
    entries = (entry for page in pages(etcd, name, renew, revision) for entry in page.entries)
    return Snapshot(revision, (Record(e.key[len(prefix) :], e.value, e.lease and expiry_of(e.lease)) for e in entries))


def load(etcd: Connection, name: str, records: Iterable[Record], renew: RenewLease) -> None:
    prefix = key_range(name)[0]
    leases = {0: 0}

    def lease_for(record: Record) -> int:
        # Keys that expire in the same minute share a lease, as with the API server. The time is rounded up.
        minute = -(-record.expires_at // 60)
        if minute not in leases:
            renew()
            grant = pb.LeaseGrant(seconds=record._replace(expires_at=minute * 60).seconds_left)
            leases[minute] = pb.Lease.FromString(etcd.call("Lease/LeaseGrant", grant) or b"").id
        return leases[minute]

    for batch in batches(records, attrgetter("size"), _STEPS, _STEP_BYTES):
        puts = [pb.Put(key=prefix + record.key, value=record.value, lease=lease_for(record)) for record in batch]
        renew()
        etcd.call(
            "KV/Txn", pb.Transaction(steps=[pb.Transaction.Step(put=put) for put in puts]), seconds=LONG_CALL_SECONDS
        )


def add_revisions(etcd: Connection, count: int, renew: RenewLease) -> bool:
    """A running etcd has no other way to raise its revision than one write for each."""
    if count > MAX_ADDED_REVISIONS:
        return False
    if count > 0:
        with ThreadPoolExecutor(_PADDING_AT_ONCE) as pool:
            for start in range(0, count, _PADDING_AT_ONCE):
                renew()
                writes = [pb.Put(key=_PADDING_KEY)] * min(_PADDING_AT_ONCE, count - start)
                list(pool.map(lambda put: etcd.call("KV/Put", put), writes))
        renew()
        etcd.call("KV/DeleteRange", pb.KeyRange(key=_PADDING_KEY))
    return True
