"""The stages that a restore and a clone have in common."""

from planeyard_core.backups.repository import has_pending_backup
from planeyard_core.platform.database import Session
from planeyard_core.rotations.repository import recover_keys
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import WorkflowRow
from planeyard_core.workflows.transfers import highest_revision, note_restored
from planeyard_worker.copying.archive import Header
from planeyard_worker.copying.records import NOT_CLONED, NOT_RESTORED, RecordDigest, filter_records
from planeyard_worker.copying.tokens import invalidate_tokens
from planeyard_worker.drivers.errors import STORAGE_MISSING, DataStoreError
from planeyard_worker.runtime.tries import TRIES
from planeyard_worker.workflows.job import Job
from planeyard_worker.workflows.table import FAIL_AT_ONCE, Step, Wait
from planeyard_worker.workflows.transfer.copy import Transfer
from planeyard_worker.workflows.waits import is_down_or_could_restart

# Storage that is lost is taken to have made this many more revisions, which is more than a cluster makes in years.
_UNKNOWN_REVISIONS = 10**9
# An etcd that may have been rebuilt is taken to have made this many since its revision was last noted.
_SINCE_LAST_CHECK = 2000


def _has_earlier_backup(session: Session, workflow: WorkflowRow) -> bool:
    """A backup that was asked for first must have the data from before the restore."""
    return has_pending_backup(session, workflow.tenant_id)


def _check_backup(job: Job) -> None:
    """Reads the whole file while the tenant still runs."""
    transfer = Transfer(job)
    header, records = transfer.open_backup()
    RecordDigest.of(records)
    if transfer.keys is None:
        # A tenant that is being recovered has lost its keys, so it takes those in the backup.
        with job.changing() as (session, tenant):
            transfer.keys = recover_keys(session, job.context.vault, tenant, header.identity)
    transfer.check_target(_served_revision(transfer, header))
    job.complete()


def copy_backup(job: Job) -> None:
    transfer = Transfer(job, is_copying=True)
    header, records = transfer.open_backup()
    if transfer.is_from_other_tenant:
        records = invalidate_tokens(filter_records(records, NOT_CLONED), header.identity.encryption_keys)
    copy = transfer.fill_new_storage(filter_records(records, NOT_RESTORED), _served_revision(transfer, header))
    with job.completing() as (session, tenant):
        transfer.switch(session, tenant, copy)
        note_restored(session, tenant.control_plane, from_other_tenant=transfer.is_from_other_tenant)


def _served_revision(transfer: Transfer, header: Header) -> int:
    """Returns the highest revision that the tenant's clients may have seen."""
    if transfer.is_from_other_tenant:
        return 0
    job, source = transfer.job, transfer.present_storage()
    with job.lease.transaction() as session:
        beyond_all = max(header.revision, highest_revision(session, job.tenant.id)) + _UNKNOWN_REVISIONS
    if job.workflow.kind == WorkflowKind.CLONE:
        # An etcd that has got as far as the backup is taken for the one that the tenant was on.
        is_same = source.history and source.history.revision() >= header.revision
        return header.revision if is_same else beyond_all
    try:
        with source.snapshot() as snapshot:
            return snapshot.revision
    except DataStoreError as error:
        store = job.tenant.control_plane.datastore
        if not (error.reason == STORAGE_MISSING or store.fault_reason or job.lease.claim.attempts + 2 >= TRIES):
            raise
        if source.history and transfer.target.id == store.id:
            return max(header.revision, store.highest_revision + _SINCE_LAST_CHECK)
        return beyond_all


WAIT_FOR_TURN = Wait(
    Stage.QUEUED,
    until=is_down_or_could_restart,
    behind=_has_earlier_backup,
    then=Stage.PREPARING,
    on_failure=FAIL_AT_ONCE,
)
CHECK_BACKUP = Step(Stage.PREPARING, run=_check_backup, then=Stage.STOPPING, on_failure=FAIL_AT_ONCE, takes_slot=True)
