"""The stages of a transfer that touch data. Each can be cut off and made again.

Every try at the copy fills storage with a new name, and the tenant's own is only read until the switch. So nothing
that a failed or frozen try does can reach data that is in use.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from uuid import uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.models.conditions import Verdict
from planeyard_core.models.tenant import Phase
from planeyard_core.models.transfer import Stage
from planeyard_core.services.operations import newest_operation
from planeyard_core.services.placement import own_storage_name
from planeyard_core.services.tenant_rows import spec_of
from planeyard_core.services.transfers import end_transfer, enter_stage, keep_source, note_failure
from planeyard_core.settings import WorkerSettings
from planeyard_core.store import work
from planeyard_core.store.database import utc_now
from planeyard_core.store.tables import BackupRow, DataStoreRow, SpareStorageRow, TenantKeysRow, TenantRow, TransferRow
from planeyard_core.store.vault import IDENTITY, Vault
from planeyard_worker.copying.backup_job import open_backup
from planeyard_worker.copying.errors import TRIES, CopyError, judge, require_tries_left
from planeyard_worker.copying.places import Place, open_place
from planeyard_worker.copying.records import NOT_CLONED, NOT_RESTORED, Tally, sifted
from planeyard_worker.copying.spares import LAST_SWEEP_AFTER, erase_spares
from planeyard_worker.copying.switch import note_restored, swap_storage
from planeyard_worker.copying.tokens import with_void_tokens
from planeyard_worker.datastores.contents import Record
from planeyard_worker.datastores.errors import STORAGE_MISSING, DataStoreError
from planeyard_worker.datastores.etcd import EtcdStore
from planeyard_worker.datastores.pool import DataStorePool
from planeyard_worker.reconciler.lease import Lease

# For storage that is lost: more revisions than a cluster makes in years.
_UNKNOWN_REVISIONS = 10**9
# For an etcd that may have been rebuilt: what it had made since its revision was last noted.
_SINCE_LAST_CHECK = 2000
_LATE_WRITES = "A pod that had not stopped wrote to the old storage after the copy. That storage is kept."
_WHILE_KEPT = timedelta(seconds=30)


class _OvertakenError(Exception):
    """The transfer has ended or gone on meanwhile."""


class TransferJob:
    def __init__(self, lease: Lease, vault: Vault, pool: DataStorePool, settings: WorkerSettings) -> None:
        self._lease = lease
        self._vault = vault
        self._pool = pool
        self._settings = settings
        self._copy_until: float | None = None
        with lease.transaction() as session:
            self._transfer = transfer = session.get_one(TransferRow, lease.claim.subject_id)
            self._tenant = session.get_one(TenantRow, transfer.tenant_id)
            self._target = session.get_one(DataStoreRow, transfer.target_id)
            self._backup = session.get_one(BackupRow, transfer.backup_id) if transfer.backup_id else None
            self._keys = session.get(TenantKeysRow, transfer.tenant_id)
            earlier = select(func.max(TransferRow.revision)).filter_by(tenant_id=transfer.tenant_id)
            self._earlier_revision = session.scalars(earlier).one()

    def run(self) -> None:
        steps = {
            Stage.PREPARING: self._prepare,
            Stage.COPYING: self._copy,
            Stage.TAKING_BACK: self._take_back,
            Stage.CLEANING: self._clean_up,
        }
        if self._tenant.transfer_id != self._transfer.id:
            self._sweep()
            return
        failed = False
        try:
            if step := steps.get(self._transfer.stage):
                require_tries_left(self._lease.claim)
                step()
        except _OvertakenError:
            pass
        except work.LeaseLostError:
            raise
        except Exception as error:
            failed = not ((cause := judge(error, self._lease.claim)) and self._give_up(cause))
        self._lease.end(None, failed=failed)

    def _prepare(self) -> None:
        """Finds out all that it can while the tenant still runs."""
        if self._backup:
            cover, records = open_backup(self._backup, self._vault, self._hold)
            Tally.of(records)
            revision = self._served_revision(cover.revision)
        else:
            with self._source().snapshot() as snapshot:
                revision = snapshot.revision
        target = self._place(self._target, "none", "none")
        target.driver.check(self._hold)
        self._outrun(target, revision)
        with self._changing() as (session, tenant, transfer):
            enter_stage(session, tenant, transfer, Stage.STOPPING)

    def _copy(self) -> None:
        allowed = timedelta(seconds=self._transfer.copy_seconds or self._settings.copy_deadline_seconds)
        self._copy_until = time.monotonic() + (self._transfer.stage_since + allowed - utc_now()).total_seconds()
        spare = self._new_spare()
        target = self._place(self._target, spare.name, spare.login)
        if self._backup:
            cover, records = open_backup(self._backup, self._vault, self._hold)
            revision = self._served_revision(cover.revision)
            if self._tenant.inheritance:
                records = with_void_tokens(sifted(records, NOT_CLONED), cover.identity.encryption_keys)
            digest = self._fill(target, sifted(records, NOT_RESTORED), revision)
        else:
            with self._source().snapshot() as snapshot:
                revision = snapshot.revision
                digest = self._fill(target, sifted(snapshot.records, ()), revision)
            # A pod on a node that is cut off runs on after its object has been removed by force.
            if self._source().digest() != digest:
                raise CopyError("SourceChanged", "Something wrote to the tenant's storage while its pods were stopped.")
        with self._changing() as (session, tenant, transfer):
            swap_storage(session, tenant, session.get_one(SpareStorageRow, spare.id))
            transfer.digest, transfer.revision = digest, revision
            # A clone has nothing to go back to.
            enter_stage(session, tenant, transfer, Stage.CLEANING if tenant.inheritance else Stage.STARTING)
            if self._backup:
                note_restored(session, tenant)

    def _fill(self, target: Place, records: Iterable[Record], revision: int) -> str:
        written = Tally()
        self._outrun(target, revision)
        target.driver.provision(target.storage, self._hold)
        target.driver.verify(target.storage, self._hold)
        target.driver.load(target.storage, written.watching(records), revision, self._hold)
        if target.digest() != written.digest:
            raise CopyError("CopyDiffers", f"The copy in '{self._target.name}' does not read back as it was written.")
        return written.digest

    def _take_back(self) -> None:
        """Only if no pod has written to the new storage, or that write would be lost."""
        is_untouched = self._source().digest() == self._transfer.digest
        with self._changing() as (session, tenant, transfer):
            if is_untouched:
                source = select(SpareStorageRow).filter_by(transfer_id=transfer.id, is_source=True)
                swap_storage(session, tenant, session.scalars(source).one())
            else:
                keep_source(session, tenant, transfer)
            end_transfer(session, tenant, self._deadline())

    def _clean_up(self) -> None:
        is_unique = not self._backup and self._source_has_changed()
        warnings = [_LATE_WRITES] if is_unique else erase_spares(self._lease, self._pool, source_too=True)
        with self._changing() as (session, tenant, transfer):
            transfer.source_is_unique = is_unique
            operation = newest_operation(session, tenant)
            operation.warnings = [*operation.warnings, *warnings]
            end_transfer(session, tenant, self._deadline())

    def _source_has_changed(self) -> bool:
        """A pod that outlived the fence could still write there while the new ones started."""
        with self._changing() as (session, _, transfer):
            left = select(SpareStorageRow, DataStoreRow).join(DataStoreRow).where(SpareStorageRow.is_source)
            spare, store = session.execute(left.where(SpareStorageRow.transfer_id == transfer.id)).one()
        with suppress(DataStoreError, CopyError):
            if not store.fault_reason:
                return self._place(store, spare.name, spare.login).digest() != self._transfer.digest
        return False

    def _sweep(self) -> None:
        """After the transfer has ended, however it did."""
        tenant, transfer = self._tenant, self._transfer
        is_leaving = tenant.phase == Phase.DELETING
        is_needed = transfer.source_is_unique or (transfer.keeps_source and not tenant.ready_replicas)
        keeps = is_needed and not (is_leaving and not tenant.retained_until)
        left = erase_spares(self._lease, self._pool, source_too=not keeps)
        if is_leaving and not tenant.deleted_at:
            with self._lease.transaction() as session:
                work.mark_due(session, [tenant.id])
        is_recent = utc_now() - transfer.stage_since < LAST_SWEEP_AFTER
        self._lease.end(_WHILE_KEPT if keeps else LAST_SWEEP_AFTER if is_recent else None, failed=bool(left))

    def _give_up(self, cause: Verdict) -> bool:
        try:
            with self._changing() as (session, tenant, transfer):
                if transfer.stage == Stage.TAKING_BACK:
                    keep_source(session, tenant, transfer)
                elif transfer.stage != Stage.CLEANING:
                    note_failure(session, tenant, cause)
                must_restart = transfer.stage != Stage.PREPARING and not tenant.inheritance
                is_over = not must_restart and transfer.stage != Stage.CLEANING
                end_transfer(session, tenant, utc_now() if is_over else self._deadline())
        except _OvertakenError:
            return False
        return True

    def _served_revision(self, at_backup: int) -> int:
        if self._tenant.inheritance:
            return 0
        source = self._source()
        try:
            with source.snapshot() as snapshot:
                return snapshot.revision
        except DataStoreError as error:
            store = self._tenant.datastore
            if not (error.reason == STORAGE_MISSING or store.fault_reason or self._lease.claim.attempts + 2 >= TRIES):
                raise
            if isinstance(source.driver, EtcdStore) and self._target.id == store.id:
                return max(at_backup, store.highest_revision + _SINCE_LAST_CHECK)
            return max(at_backup, self._earlier_revision) + _UNKNOWN_REVISIONS

    def _outrun(self, target: Place, revision: int) -> None:
        """A watcher that has seen a higher revision than the store has would wait for it, and see nothing."""
        if not isinstance(target.driver, EtcdStore) or target.driver.raise_revision(revision, self._hold):
            return
        if not self._transfer.accept_client_restart:
            raise CopyError(
                "ClientRestartNeeded",
                f"The tenant's clients may have seen revision {revision}, and the etcd '{self._target.name}' is too "
                "far behind that. Ask again with acceptClientRestart, and afterwards restart the kubelets and every "
                "other program that watches the tenant.",
            )
        with self._changing() as (session, tenant, transfer):
            if transfer.stage == Stage.COPYING:
                warning = "The revision has fallen. Restart the kubelets and every other program that watches it."
                newest_operation(session, tenant).warnings = [warning]

    def _new_spare(self) -> SpareStorageRow:
        """Recorded before it exists, so that it is erased whatever happens next."""
        spec, own, mark = spec_of(self._tenant), own_storage_name(self._tenant.id), secrets.token_hex(4)
        name, login = (
            f"{(chosen or own)[:23]}_{mark}" for chosen in (spec.data_store_schema, spec.data_store_username)
        )
        with self._changing() as (session, _, transfer):
            spare = SpareStorageRow(
                id=uuid4(),
                transfer_id=transfer.id,
                datastore_id=transfer.target_id,
                name=name,
                login=login,
                is_source=False,
            )
            session.add(spare)
        return spare

    def _source(self) -> Place:
        """What the tenant is on now."""
        return self._place(self._tenant.datastore, self._tenant.storage_name, self._tenant.storage_user)

    def _place(self, store: DataStoreRow, name: str, login: str) -> Place:
        assert self._keys
        password = self._vault.open(IDENTITY, self._tenant.id, self._keys.sealed_identity).datastore_password
        return open_place(self._pool, store, (name, login), password, self._hold)

    def _hold(self) -> None:
        if self._copy_until is not None and time.monotonic() > self._copy_until:
            raise CopyError("CopyTimedOut", "The copy took longer than PLANEYARD_COPY_DEADLINE_SECONDS allows.")
        self._lease.hold()

    def _deadline(self) -> datetime:
        return utc_now() + timedelta(seconds=self._settings.operation_deadline_seconds)

    @contextmanager
    def _changing(self) -> Iterator[tuple[Session, TenantRow, TransferRow]]:
        with self._lease.transaction() as session:
            tenant, transfer = (
                session.get_one(TenantRow, self._tenant.id),
                session.get_one(TransferRow, self._transfer.id),
            )
            if (tenant.transfer_id, transfer.stage) != (transfer.id, self._transfer.stage):
                raise _OvertakenError
            yield session, tenant, transfer
