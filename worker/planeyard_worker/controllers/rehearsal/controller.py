"""Copies a tenant's objects into its rehearsal's clone, while the tenant serves. Ordinary passes then start that."""

import time

from planeyard_core.control_planes.keys import open_identity
from planeyard_core.control_planes.pass_rows import PassRows, pass_rows
from planeyard_core.platform import work
from planeyard_core.platform.database import Session
from planeyard_core.platform.tables import WorkKind
from planeyard_core.rollouts.rehearsals import fail_rehearsal, lock_rehearsal, note_copied
from planeyard_core.rollouts.repository import get_member
from planeyard_worker.copying.records import NOT_CLONED, NOT_RESTORED, filter_records
from planeyard_worker.copying.storage import OpenStorage, Place, open_storage
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, FAILED, Result
from planeyard_worker.runtime.tries import JobError, cause_to_give_up, require_tries_left

# The clone can dial nobody, and with one of these that fails closed it could not even elect its leaders.
_WEBHOOKS = (b"validatingwebhookconfigurations/", b"mutatingwebhookconfigurations/")


class RehearsalController(Controller):
    kind = WorkKind.REHEARSAL

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_rehearsal(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            member = get_member(session, lease.claim.subject_id)
            if member.clone_id is None:
                return DONE
            original, clone = (pass_rows(session, plane_id) for plane_id in (member.tenant_id, member.clone_id))
        if clone.plane.storage_ready_at:
            return DONE
        try:
            require_tries_left(lease.claim)
            self._copy(lease, original, clone)
        except work.LeaseLostError:
            raise
        except Exception as error:
            if (cause := cause_to_give_up(error, lease.claim)) is None:
                return FAILED
            with lease.transaction() as session:
                fail_rehearsal(
                    session, get_member(session, member.id), f"It could not be copied ({cause.reason})", cause.message
                )
            return DONE
        with lease.transaction() as session:
            note_copied(session, clone.plane.id)
        return DONE

    def _copy(self, lease: Lease, original: PassRows, clone: PassRows) -> None:
        until = time.monotonic() + self.context.settings.copy_deadline_seconds

        def renew() -> None:
            if time.monotonic() > until:
                raise JobError("CopyTimedOut", "The copy took longer than PLANEYARD_COPY_DEADLINE_SECONDS allows.")
            lease.renew()

        def opened(rows: PassRows) -> OpenStorage:
            if rows.keys is None:
                raise JobError("TenantDeleted", "The tenant has been erased.")
            password = open_identity(rows.keys, self.context.vault).datastore_password
            return open_storage(self.context.datastores, Place.of(rows.plane), password, renew)

        source, target = opened(original), opened(clone)
        if lease.claim.attempts:
            target.admin.erase(target.storage)
        target.admin.provision(target.storage)
        target.admin.verify(target.storage)
        with source.snapshot() as snapshot:
            target.admin.load(
                target.storage, filter_records(snapshot.records, (*NOT_RESTORED, *NOT_CLONED, *_WEBHOOKS)), 0
            )
