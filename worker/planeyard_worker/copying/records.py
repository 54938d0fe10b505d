"""Selects the records that a copy takes, and compares a copy with its source."""

import hashlib
import time
from collections.abc import Iterable, Iterator

from planeyard_core.credentials.schemas import CREDENTIAL_PREFIX
from planeyard_worker.drivers.records import Record

# A credential that is still active is bound again by the next pass; a revoked one must not work for a moment.
NOT_RESTORED = (
    f"clusterrolebindings/{CREDENTIAL_PREFIX}".encode(),
    b"secrets/kube-system/bootstrap-token-",
    # These name the CAs of their time. The API server would add today's to the first, and drop none.
    b"configmaps/kube-system/extension-apiserver-authentication",
    b"configmaps/kube-public/cluster-info",
)
# A clone leaves these out too: the original's nodes, and its runtime state.
NOT_CLONED = (
    *(b"minions/", b"csinodes/", b"volumeattachments/", b"resourceslices/", b"leases/kube-node-lease/"),
    *(b"certificatesigningrequests/", b"events/", b"leases/kube-system/"),
)


def filter_records(records: Iterable[Record], unwanted: tuple[bytes, ...]) -> Iterator[Record]:
    """Leaves out the records that have expired, or whose keys start with one of `unwanted`."""
    now = time.time()
    return (record for record in records if not (record.key.startswith(unwanted) or 0 < record.expires_at <= now))


class RecordDigest:
    """Counts and hashes records in any order. Those that expire are not hashed, since they may go at any time."""

    def __init__(self) -> None:
        self.count = 0
        self._sum = 0

    @classmethod
    def of(cls, records: Iterable[Record]) -> "RecordDigest":
        result = cls()
        for _ in result.hashing(records):
            pass
        return result

    @property
    def digest(self) -> str:
        return f"{self._sum % 2**256:064x}"

    def hashing(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.count += 1
            if not record.expires_at:
                self._sum += int.from_bytes(hashlib.sha256(record.key + b"\0" + record.value).digest())
            yield record
