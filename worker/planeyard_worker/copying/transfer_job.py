"""The stages of a transfer that touch data. Each can be cut off and made again.

Every try at the copy fills storage with a new name, and the tenant's own is only read until the switch. So nothing
that a failed or frozen try does can reach data that is in use.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from planeyard_core.backups.tables import BackupRow
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.names import own_storage_name, unused_names
from planeyard_core.control_planes.tables import IDENTITY, KeysRow
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.models.conditions import ConditionState
from planeyard_core.operations.repository import add_warnings
from planeyard_core.platform import work
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import end_transfer, enter_stage, keep_source, note_failure
from planeyard_core.workflows.schemas import Stage
from planeyard_core.workflows.tables import SpareStorageRow, TransferRow
from planeyard_worker.copying.archive import Cover
from planeyard_worker.copying.backup_job import open_backup
from planeyard_worker.copying.errors import TRIES, CopyError, judge, require_tries_left
from planeyard_worker.copying.old_storage import OldStorage, secure_old_storage
from planeyard_worker.copying.places import Place, open_place
from planeyard_worker.copying.records import NOT_CLONED, NOT_RESTORED, Tally, sifted
from planeyard_worker.copying.spares import LAST_SWEEP_AFTER, erase_spares
from planeyard_worker.copying.switch import note_restored, swap_storage
from planeyard_worker.copying.tokens import with_void_tokens
from planeyard_worker.drivers.capabilities import SharesHistory
from planeyard_worker.drivers.errors import STORAGE_MISSING, DataStoreError
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.records import Record
from planeyard_worker.reconciler.lease import Lease

# For storage that is lost: more revisions than a cluster makes in years.
_UNKNOWN_REVISIONS = 10**9
# For an etcd that may have been rebuilt: what it had made since its revision was last noted.
_SINCE_LAST_CHECK = 2000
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
            self._is_clone = bool(self._backup and self._backup.tenant_id != transfer.tenant_id)
            self._keys = session.get(KeysRow, transfer.tenant_id)
            earlier = select(func.max(TransferRow.revision)).filter_by(tenant_id=transfer.tenant_id)
            self._earlier_revision = session.scalars(earlier).one()

    def run(self) -> None:
        steps = {
            Stage.PREPARING: self._prepare,
            Stage.COPYING: self._copy,
            Stage.TAKING_BACK: self._take_back,
            Stage.CLEANING: self._clean_up,
        }
        if self._tenant.control_plane.transfer_id != self._transfer.id:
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
            self._take_keys(cover)
            revision = self._served_revision(cover.revision)
        else:
            with self._source().snapshot() as snapshot:
                revision = snapshot.revision
        target = self._place(self._target, "none", "none")
        target.admin.check()
        self._outrun(target, revision)
        with self._changing() as (session, tenant, transfer):
            enter_stage(session, tenant, transfer, Stage.STOPPING)

    def _take_keys(self, cover: Cover) -> None:
        """A tenant that is being recovered has lost its own."""
        if self._keys is None:
            with self._changing() as (session, tenant, _):
                sealed = self._vault.seal(IDENTITY, tenant.id, cover.identity)
                session.add(keys := KeysRow(control_plane_id=tenant.id, sealed_identity=sealed))
            self._keys = keys

    def _copy(self) -> None:
        allowed = timedelta(seconds=self._transfer.copy_seconds or self._settings.copy_deadline_seconds)
        self._copy_until = time.monotonic() + (self._transfer.stage_since + allowed - utc_now()).total_seconds()
        spare = self._new_spare()
        target = self._place(self._target, spare.name, spare.login)
        if self._backup:
            cover, records = open_backup(self._backup, self._vault, self._hold)
            revision = self._served_revision(cover.revision)
            if self._is_clone:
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
            # A tenant that is made from a backup has nothing to go back to.
            enter_stage(
                session, tenant, transfer, Stage.CLEANING if tenant.control_plane.inheritance else Stage.STARTING
            )
            if self._backup:
                note_restored(session, tenant, is_clone=self._is_clone)

    def _fill(self, target: Place, records: Iterable[Record], revision: int) -> str:
        written = Tally()
        self._outrun(target, revision)
        target.admin.provision(target.storage)
        target.admin.verify(target.storage)
        target.admin.load(target.storage, written.watching(records), revision)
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
        old = secure_old_storage(self._lease, self._place)
        if old == OldStorage.BEING_BACKED_UP:
            return
        warnings = erase_spares(self._lease, self._pool, source_too=True) if old == OldStorage.SAVED else [old.value]
        with self._changing() as (session, tenant, _):
            add_warnings(session, tenant, warnings)
            end_transfer(session, tenant, self._deadline())

    def _sweep(self) -> None:
        """After the transfer has ended, however it did."""
        tenant, transfer = self._tenant, self._transfer
        is_needed = transfer.source_is_unique or (transfer.keeps_source and not tenant.control_plane.ready_replicas)
        keeps = not tenant.control_plane.purging and (
            is_needed or secure_old_storage(self._lease, self._place) != OldStorage.SAVED
        )
        left = erase_spares(self._lease, self._pool, source_too=not keeps)
        if tenant.control_plane.purging and not tenant.control_plane.erased_at:
            with self._lease.transaction() as session:
                work.mark_due(session, [tenant.id])
        is_recent = utc_now() - transfer.stage_since < LAST_SWEEP_AFTER
        self._lease.end(_WHILE_KEPT if keeps else LAST_SWEEP_AFTER if is_recent else None, failed=bool(left))

    def _give_up(self, cause: ConditionState) -> bool:
        try:
            with self._changing() as (session, tenant, transfer):
                if transfer.stage == Stage.TAKING_BACK:
                    keep_source(session, tenant, transfer)
                elif transfer.stage != Stage.CLEANING:
                    note_failure(session, tenant, cause)
                must_restart = transfer.stage != Stage.PREPARING and not tenant.control_plane.inheritance
                is_over = not must_restart and transfer.stage != Stage.CLEANING
                end_transfer(session, tenant, utc_now() if is_over else self._deadline())
        except _OvertakenError:
            return False
        return True

    def _served_revision(self, at_backup: int) -> int:
        if self._is_clone:
            return 0
        source, beyond_all = self._source(), max(at_backup, self._earlier_revision) + _UNKNOWN_REVISIONS
        if self._tenant.control_plane.inheritance:
            # An etcd that has got as far as the backup is taken for the one that the tenant was on.
            is_same = isinstance(source.admin, SharesHistory) and source.admin.revision() >= at_backup
            return at_backup if is_same else beyond_all
        try:
            with source.snapshot() as snapshot:
                return snapshot.revision
        except DataStoreError as error:
            store = self._tenant.control_plane.datastore
            if not (error.reason == STORAGE_MISSING or store.fault_reason or self._lease.claim.attempts + 2 >= TRIES):
                raise
            if isinstance(source.admin, SharesHistory) and self._target.id == store.id:
                return max(at_backup, store.highest_revision + _SINCE_LAST_CHECK)
            return beyond_all

    def _outrun(self, target: Place, revision: int) -> None:
        """A watcher that has seen a higher revision than the store has would wait for it, and see nothing."""
        if not isinstance(target.admin, SharesHistory) or target.admin.raise_revision(revision):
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
                add_warnings(session, tenant, [warning])

    def _new_spare(self) -> SpareStorageRow:
        """Recorded before it exists, so that it is erased whatever happens next."""
        spec, own = spec_of(self._tenant.control_plane), own_storage_name(self._tenant.id)
        name, login = unused_names(spec.data_store_schema or own, spec.data_store_username or own)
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
        return self._place(
            self._tenant.control_plane.datastore,
            self._tenant.control_plane.storage_name,
            self._tenant.control_plane.storage_user,
        )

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
            if (tenant.control_plane.transfer_id, transfer.stage) != (transfer.id, self._transfer.stage):
                raise _OvertakenError
            yield session, tenant, transfer
