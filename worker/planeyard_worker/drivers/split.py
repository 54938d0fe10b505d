"""Treats a tenant's storage as one, although `dataStoreOverrides` spread it over several datastores.

It has the same name and login in each. A key counts only in the datastore where the API server would look for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain

from planeyard_core.spec.overrides import KEY_PREFIXES
from planeyard_worker.drivers.admin import TenantStorage
from planeyard_worker.drivers.capabilities import CopiesObjects, HasOwnLogins, TakesOverrides
from planeyard_worker.drivers.records import ALWAYS_THERE, Record, Snapshot, batches

# Records for different datastores come mixed, so this many are sorted out at a time.
_SORTED_AT_ONCE, _SORTED_BYTES = 4000, 8 * 1024 * 1024


class SplitAdmin(CopiesObjects, HasOwnLogins):
    def __init__(self, own: TakesOverrides, overrides: Mapping[str, TakesOverrides]) -> None:
        """`overrides` maps each resource to the admin of its datastore. All have their lease already."""
        self.own, self.overrides = own, overrides
        self._admins = list(dict.fromkeys([own, *overrides.values()]))
        self._routes = [(KEY_PREFIXES[resource], admin) for resource, admin in overrides.items()]

    def check(self) -> None:
        for admin in self._admins:
            admin.check()

    def occupied(self, storage: TenantStorage) -> list[str]:
        return list(dict.fromkeys(what for admin in self._admins for what in admin.occupied(storage)))

    def provision(self, storage: TenantStorage) -> None:
        for admin, part in self._parts(storage):
            admin.provision(part)

    def verify(self, storage: TenantStorage) -> None:
        for admin in self._admins:
            admin.verify(storage)

    def holds_objects(self, storage: TenantStorage) -> bool:
        self.verify(storage)
        return self._home_of(ALWAYS_THERE).holds_objects(storage)

    def measure(self, storage: TenantStorage) -> int:
        return sum(admin.measure(storage) or 0 for admin in self._admins)

    def erase(self, storage: TenantStorage) -> None:
        for admin in self._admins:
            admin.erase(storage)

    def add_login(self, storage: TenantStorage, beside: str) -> None:
        for admin, part in self._parts(storage):
            admin.add_login(part, beside)

    def end_login(self, login: str) -> None:
        for admin in self._admins:
            admin.end_login(login)

    @contextmanager
    def snapshot(self, storage: TenantStorage) -> Iterator[Snapshot]:
        """Each datastore is read at a revision of its own. The one returned is that of the tenant's own."""
        with ExitStack() as stack:
            taken = {admin: stack.enter_context(admin.snapshot(part)) for admin, part in self._parts(storage)}
            records = (self._at_home_in(admin, snapshot.records) for admin, snapshot in taken.items())
            yield Snapshot(taken[self.own].revision, chain.from_iterable(records))

    def load(self, storage: TenantStorage, records: Iterable[Record], above: int) -> None:
        for batch in batches(records, lambda record: record.size, _SORTED_AT_ONCE, _SORTED_BYTES):
            homes: dict[TakesOverrides, list[Record]] = defaultdict(list)
            for record in batch:
                homes[self._home_of(record.key)].append(record)
            for admin, theirs in homes.items():
                admin.load(storage, theirs, above)

    def _at_home_in(self, admin: TakesOverrides, records: Iterable[Record]) -> Iterator[Record]:
        return (record for record in records if self._home_of(record.key) is admin)

    def _home_of(self, key: bytes) -> TakesOverrides:
        return next((admin for prefixes, admin in self._routes if key.startswith(prefixes)), self.own)

    def _parts(self, storage: TenantStorage) -> Iterator[tuple[TakesOverrides, TenantStorage]]:
        for admin in self._admins:
            yield admin, replace(storage, may_be_empty=admin is not self._home_of(ALWAYS_THERE))
