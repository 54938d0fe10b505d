"""Takes a backup, and later removes it. A try starts from nothing and has a file of its own, so any can be cut off."""

from datetime import timedelta

from planeyard_core.backups.recovery import recovery_settings
from planeyard_core.backups.repository import (
    discard_backup,
    get_backup,
    is_being_restored,
    lock_backup,
    prune_scheduled_backups,
    restores_awaiting,
)
from planeyard_core.backups.schemas import BackupState, Original, Ownership
from planeyard_core.backups.tables import ORIGINAL, BackupRow
from planeyard_core.control_planes.effective import own_files, planned_files, spec_of
from planeyard_core.control_planes.keys import find_keys, open_identity
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.status import set_conditions
from planeyard_core.control_planes.tables import KeysRow
from planeyard_core.models.conditions import BACKED_UP, ConditionState
from planeyard_core.operations.repository import end_operation
from planeyard_core.operations.schemas import OperationState
from planeyard_core.pki.identity import Identity
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_core.tenants.repository import schedule_of
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.transfers import get_inactive_storage
from planeyard_worker.copying.archive import Header, write_archive
from planeyard_worker.copying.location import BackupLocation, open_backup
from planeyard_worker.copying.records import RecordDigest
from planeyard_worker.copying.storage import Place, open_storage
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import Result
from planeyard_worker.runtime.tries import JobError, cause_to_give_up, require_tries_left

_WHILE_IN_USE = timedelta(minutes=1)
_AFTER_A_FAILURE = timedelta(minutes=5)


class BackupController(Controller):
    kind = WorkKind.BACKUP

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_backup(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        return _Job(self.context, lease).run()


class _Job:
    def __init__(self, context: Context, lease: Lease) -> None:
        self._lease = lease
        self._vault = context.vault
        self._pool = context.datastores

    def run(self) -> Result:
        lease = self._lease
        with lease.transaction() as session:
            backup = self._row(session)
            is_spent = backup.expires_at and backup.expires_at <= utc_now() and backup.state != BackupState.DELETING
            if is_spent and not is_being_restored(session, backup):
                discard_backup(session, backup)
            if backup.state == BackupState.PENDING:
                backup.operation.state = OperationState.RUNNING
            keys = find_keys(session, backup.tenant_id)
        failed = False
        try:
            if backup.state == BackupState.PENDING:
                self._take(backup, keys)
            elif not backup.deleted_at:
                self._tidy(backup)
        except work.LeaseLostError:
            raise
        except Exception as error:
            failed = True
            if cause := cause_to_give_up(error, lease.claim):
                self._conclude(None, cause)
        wait = backup.expires_at and backup.state != BackupState.DELETING and backup.expires_at - utc_now()
        return Result(again_in=max(wait, _WHILE_IN_USE) if wait else None, failed=failed)

    def _take(self, backup: BackupRow, keys: KeysRow | None) -> None:
        tenant, renew = backup.tenant, self._lease.renew
        require_tries_left(self._lease.claim)
        if keys is None:
            raise JobError("TenantDeleted", "The tenant was erased before its backup could be taken.")
        identity = open_identity(keys, self._vault)
        source, location = self._source(backup), BackupLocation(backup.location_url, renew)
        backup.path, written = f"{_folder(backup)}/{self._lease.claim.epoch}.backup", RecordDigest()
        self._enter("Copying")
        with open_storage(self._pool, source, identity.datastore_password, renew).snapshot() as snapshot:
            header = self._header(tenant, identity, snapshot.revision)
            pieces = write_archive(self._vault, backup.id, header, written.hashing(snapshot.records))
            backup.size_bytes, backup.sha256 = location.write(backup.path, pieces)
        backup.master_key_id, backup.objects = self._vault.key_ids[0], written.count
        self._enter("Verifying")
        if RecordDigest.of(open_backup(backup, self._vault, renew)[1]).digest != written.digest:
            raise JobError("CopyDiffers", "The file does not read back as it was written.", final=False)
        backup.version, backup.taken_at = header.version, header.taken_at
        backup.sealed_original = self._vault.seal(ORIGINAL, backup.id, header.original)
        self._conclude(backup, ConditionState(True, "BackedUp", "The last scheduled backup is ready."))

    def _source(self, backup: BackupRow) -> Place:
        if backup.inactive_storage_id is None:
            return Place.of(backup.tenant.control_plane)
        with self._lease.transaction() as session:
            return Place.of_inactive(session, get_inactive_storage(session, backup.inactive_storage_id))

    def _header(self, tenant: TenantRow, identity: Identity, revision: int) -> Header:
        original = Original(
            plan=tenant.plan.name,
            spec=tenant.spec,
            effective_spec=spec_of(tenant.control_plane).document(),
            files=own_files(tenant, self._vault).contents(),
            pod_security=tenant.pod_security,
            storage_quota=tenant.storage_quota,
            encryption_keys=identity.encryption_keys,
            ownership=Ownership(
                project_id=tenant.project.id,
                project=tenant.project.name,
                project_external_id=tenant.project.external_id,
            ),
            particulars=recovery_settings(tenant),
            cluster=cluster.name if (cluster := tenant.control_plane.cluster).is_registered else None,
            region=cluster.region,
            plan_files=planned_files(tenant.control_plane, self._vault).contents(),
        )
        return Header(
            tenant.id, tenant.name, str(tenant.control_plane.running_version), revision, utc_now(), original, identity
        )

    def _conclude(self, taken: BackupRow | None, outcome: ConditionState) -> None:
        with self._lease.transaction() as session:
            row, now = self._row(session), utc_now()
            if row.state != BackupState.PENDING:
                return
            operation, tenant = row.operation, row.tenant
            if taken:
                facts = ("path", "taken_at", "version", "objects", "size_bytes", "sha256", "master_key_id")
                for name in (*facts, "sealed_original"):
                    setattr(row, name, getattr(taken, name))
                row.state, operation.stage = BackupState.READY, "Done"
            else:
                row.state = BackupState.FAILED
                operation.error_reason, operation.error_message = outcome.reason, outcome.message
                outcome = ConditionState(False, "BackupFailed", f"The last scheduled backup failed. {outcome.message}")
            end_operation(session, tenant, operation, OperationState.SUCCEEDED if taken else OperationState.FAILED)
            if row.scheduled:
                set_conditions(session, tenant.control_plane, {BACKED_UP: outcome}, now)
                prune_scheduled_backups(session, row)
                if not taken and (schedule := schedule_of(tenant)):
                    tenant.scheduled_backup_at = now + _AFTER_A_FAILURE - timedelta(seconds=schedule.interval_seconds)
            # The backup's next run removes the files of other tries. A deletion or a restore may be waiting for it.
            deletions = [tenant.id] if tenant.control_plane.phase == Phase.DELETING else []
            work.mark_due(session, [row.id, *deletions, *restores_awaiting(session, row)])

    def _tidy(self, backup: BackupRow) -> None:
        is_kept = backup.state == BackupState.READY
        BackupLocation(backup.location_url, self._lease.renew).clear(
            _folder(backup), but=backup.path if is_kept else None
        )
        if backup.state == BackupState.DELETING:
            with self._lease.transaction() as session:
                row = self._row(session)
                row.deleted_at, row.sealed_original = utc_now(), None

    def _enter(self, stage: str) -> None:
        with self._lease.transaction() as session:
            self._row(session).operation.stage = stage

    def _row(self, session: Session) -> BackupRow:
        return get_backup(session, self._lease.claim.subject_id)


def _folder(backup: BackupRow) -> str:
    return f"{backup.tenant_id}/{backup.id}"
