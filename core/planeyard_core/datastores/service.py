"""Serves datastores. The API stores one without connecting to it; a worker then says whether it is ready."""

import asyncio
from collections.abc import Sequence
from functools import partial, reduce

from sqlalchemy.orm import Session

from planeyard_core.datastores import repository as rows
from planeyard_core.datastores.in_use import why_in_use
from planeyard_core.datastores.schemas import DataStore, DataStoreCreate, DataStorePage, DataStorePatch
from planeyard_core.datastores.spec import DataStoreSpec, patched
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import AlreadyExistsError, FieldError, WrongStateError
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.operations.schemas import WaitQuery
from planeyard_core.platform import work
from planeyard_core.platform.changes import ChangeFeed
from planeyard_core.platform.database import Database
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.paging import fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.platform.vault import Vault


class DataStoreService(Service):
    def __init__(self, database: Database, vault: Vault, changes: ChangeFeed) -> None:
        super().__init__(database, vault)
        self._changes = changes

    @with_impact
    def create(self, caller: Caller, request: DataStoreCreate, options: WriteOptions) -> DataStore:
        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(
                ["create datastore", request.document()], DataStore, lambda: self._create(session, request)
            )

    async def get(self, caller: Caller, id_or_name: str, query: WaitQuery) -> DataStore:
        """With `wait`, returns once a worker has checked the newest spec."""
        store = await asyncio.to_thread(self._read, caller, id_or_name)
        if _is_checked(store) or not query.wait:
            return store
        read = partial(asyncio.to_thread, self._read, caller, str(store.id))
        return await self._changes.wait(store.id, query.wait, read, _is_checked)

    def in_use(self, caller: Caller) -> dict[str, str]:
        """Returns the names of those that cannot be deleted, each with the cause."""
        with self._acting(caller, Role.ADMIN) as session:
            stores = session.scalars(rows.living_datastores())
            return {row.name: cause for row in stores if (cause := why_in_use(session, row))}

    def list(self, caller: Caller, query: PageQuery) -> DataStorePage:
        with self._acting(caller, Role.ADMIN) as session:
            page, token = fetch_page(session, rows.living_datastores(), DataStoreRow.position, query, "datastores")
            return DataStorePage(items=[rows.datastore_view(session, row) for row in page], next_page_token=token)

    @with_impact
    def update(
        self, caller: Caller, id_or_name: str, patches: Sequence[DataStorePatch], options: WriteOptions
    ) -> DataStore:
        DataStoreSpec.refuse_unknown_removals((patch.spec for patch in patches), "spec.")
        with self._acting(caller, Role.ADMIN, options) as session:
            row = _lock_for_change(session, id_or_name, options)
            old = rows.full_spec(row, self._vault)
            spec = reduce(patched, (patch.spec for patch in patches), old.document() if old else {})
            rows.set_spec(session, self._vault, row, DataStoreSpec.parse(spec, "spec"))
            return rows.datastore_view(session, row)

    @with_impact
    def delete(self, caller: Caller, id_or_name: str, options: WriteOptions) -> DataStore:
        """Deletes the datastore, but nothing on its server. Deleted tenants' kept data is still erased at its time."""
        with self._acting(caller, Role.ADMIN, options) as session:
            row = _lock_for_change(session, id_or_name, options)
            if cause := why_in_use(session, row):
                raise WrongStateError("DataStoreInUse", cause)
            rows.forget_datastore(session, row)
            work.mark_due(session, [row.id])
            return rows.datastore_view(session, row)

    def _create(self, session: Session, request: DataStoreCreate) -> DataStore:
        if rows.named_datastore(session, request.name):
            message = f"There is a datastore named '{request.name}' already."
            raise AlreadyExistsError("NameTaken", message, [FieldError("name", "is taken")])
        return rows.datastore_view(session, rows.apply_datastore(session, self._vault, request)[0])

    def _read(self, caller: Caller, id_or_name: str) -> DataStore:
        with self._acting(caller, Role.ADMIN) as session:
            return rows.datastore_view(session, rows.find_datastore(session, id_or_name))


def _is_checked(store: DataStore) -> bool:
    return store.status.checked_at is not None and store.status.observed_generation == store.generation


def _lock_for_change(session: Session, id_or_name: str, options: WriteOptions) -> DataStoreRow:
    row = rows.find_datastore(session, id_or_name, lock=True)
    rows.require_ours(row)
    options.require_etag(rows.datastore_etag(row), "datastore")
    return row
