"""Works out how the tenants' sizes have changed between two revisions. It reads only the keys that were written."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing

import grpc

from planeyard_worker.drivers.admin import RenewLease
from planeyard_worker.drivers.etcd import api_pb2 as pb
from planeyard_worker.drivers.etcd.connection import Connection

_WATCH_SECONDS = 3
# A value can have 1.5 MiB, so this many always fit into one answer.
_KEYS_AT_ONCE = 32
# Beyond this, reading all of a tenant's keys in pages takes fewer calls than looking up the changed ones.
_MOST_KEYS = 2000


def growth(etcd: Connection, names: Collection[str], since: int, until: int, renew: RenewLease) -> dict[str, int]:
    """Returns the bytes that each storage has gained. One is left out if its history cannot tell."""
    renew()
    written = _written(etcd, since, until) if until > since else {}
    if written is None:
        return {}
    gained = {name: sum(written.get(name, {}).values()) for name in names if len(written.get(name, ())) <= _MOST_KEYS}
    keys = [key for name in gained for key in written.get(name, ())]
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        renew()
        reads = (pb.KeyRange(key=key, revision=since) for key in keys[start : start + _KEYS_AT_ONCE])
        request = pb.Transaction(steps=[pb.Transaction.Step(range=read) for read in reads])
        # This code says that the old revision has been compacted.
        if (answer := etcd.call("KV/Txn", request, unless=grpc.StatusCode.OUT_OF_RANGE)) is None:
            return {}
        for entry in (entry for step in pb.TransactionResult.FromString(answer).steps for entry in step.page.entries):
            gained[_storage_of(entry.key)] -= len(entry.key) + len(entry.value)
    return gained


def _written(etcd: Connection, since: int, until: int) -> dict[str, dict[bytes, int]] | None:
    """Returns the last size of each key that was written, by storage. It is None if etcd does not tell all in time."""
    written: dict[str, dict[bytes, int]] = defaultdict(dict)
    # Every revision changes some key, so only a watch of all keys is sure to reach `until`.
    everything = pb.WatchRequest.Create(key=b"\0", range_end=b"\0", start_revision=since + 1, fragment=True)
    with closing(etcd.stream("Watch/Watch", pb.WatchRequest(create=everything), _WATCH_SECONDS)) as answers:
        for answer in map(pb.Changes.FromString, answers):
            if answer.canceled:
                break
            for change in answer.changes:
                if (entry := change.entry).changed_at > until:
                    return written
                size = 0 if change.type == change.DELETE else len(entry.key) + len(entry.value)
                written[_storage_of(entry.key)][entry.key] = size
            if answer.changes and answer.changes[-1].entry.changed_at == until and not answer.fragment:
                return written
    return None


def _storage_of(key: bytes) -> str:
    return key.split(b"/", 2)[1].decode(errors="replace") if key.startswith(b"/") else ""
