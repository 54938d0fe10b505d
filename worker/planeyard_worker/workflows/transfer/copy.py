"""Fills new storage for a tenant, and switches the tenant to it.

Every try fills storage with a new name, and the tenant's own is only read until the switch. So nothing that a failed
or frozen try does can reach data that is in use.
"""

import math
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from planeyard_core.backups.repository import get_backup
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.keys import find_keys, open_identity
from planeyard_core.control_planes.names import own_storage_name, unused_names
from planeyard_core.control_planes.overrides import stores_by_resource
from planeyard_core.datastores.repository import get_datastore
from planeyard_core.operations.repository import add_warnings
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.tables import InactiveStorageRow
from planeyard_core.workflows.transfers import add_inactive_storage, get_inactive_storage, get_transfer, swap_storage
from planeyard_worker.copying.archive import Header
from planeyard_worker.copying.location import open_backup
from planeyard_worker.copying.records import RecordDigest
from planeyard_worker.copying.storage import OpenStorage, Place, open_storage
from planeyard_worker.drivers.capabilities import SharesHistory
from planeyard_worker.drivers.records import Record
from planeyard_worker.runtime.tries import JobError
from planeyard_worker.workflows.job import Job


class Copy(NamedTuple):
    storage_id: UUID
    digest: str
    revision: int


class Transfer:
    """Gives a step the rows and the storage of its transfer."""

    def __init__(self, job: Job, *, is_copying: bool = False) -> None:
        """With `is_copying`, every outside call fails once the stage has taken longer than a copy may."""
        self.job = job
        with job.lease.transaction() as session:
            self.row = row = get_transfer(session, job.workflow.id)
            self.target = get_datastore(session, row.target_id)
            self.keys = find_keys(session, job.tenant.id)
            self._backup = get_backup(session, row.backup_id) if row.backup_id else None
        allowed = timedelta(seconds=row.copy_seconds or job.context.settings.copy_deadline_seconds)
        seconds_left = (job.workflow.stage_since + allowed - utc_now()).total_seconds() if is_copying else math.inf
        self._until = time.monotonic() + seconds_left

    @property
    def is_from_other_tenant(self) -> bool:
        return self._backup is not None and self._backup.tenant_id != self.job.tenant.id

    def open_backup(self) -> tuple[Header, Iterator[Record]]:
        assert self._backup
        return open_backup(self._backup, self.job.context.vault, self._renew)

    def present_storage(self) -> OpenStorage:
        return self.open(Place.of(self.job.tenant.control_plane))

    def open(self, place: Place) -> OpenStorage:
        assert self.keys
        password = open_identity(self.keys, self.job.context.vault).datastore_password
        return open_storage(self.job.context.datastores, place, password, self._renew)

    def check_target(self, revision: int) -> None:
        target = self.open(Place(self.target, "none", "none", self.row.overrides))
        target.admin.check()
        self._raise_revisions(target, revision)

    def fill_new_storage(self, records: Iterable[Record], revision: int) -> Copy:
        """Loads and verifies new storage. `revision` is the highest that the tenant's clients may have seen."""
        row, written = self._add_storage(), RecordDigest()
        target = self.open(Place(self.target, row.name, row.login, row.overrides))
        revision, has_fallen = self._raise_revisions(target, revision)
        if has_fallen:
            with self.job.changing() as (session, tenant):
                warning = "The revision has fallen. Restart the kubelets and every other program that watches it."
                add_warnings(session, tenant, [warning])
        target.admin.provision(target.storage)
        target.admin.verify(target.storage)
        target.admin.load(target.storage, written.hashing(records), revision)
        if target.digest() != written.digest:
            raise JobError("CopyDiffers", f"The copy in '{self.target.name}' does not read back as it was written.")
        return Copy(row.id, written.digest, revision)

    def switch(self, session: Session, tenant: TenantRow, copy: Copy) -> None:
        swap_storage(session, tenant.control_plane, get_inactive_storage(session, copy.storage_id))
        row = get_transfer(session, self.row.id)
        row.digest, row.revision = copy.digest, copy.revision

    def _raise_revisions(self, target: OpenStorage, revision: int) -> tuple[int, bool]:
        """Raises each of the target's datastores above those that its resources come from.

        Returns the revision that its own datastore needs, and whether any has to fall.
        """
        plane, own, needed = self.job.tenant.control_plane, revision, []
        before, after = stores_by_resource(plane.overrides), stores_by_resource(self.row.overrides)
        for resource in before | after:
            if before.get(resource, plane.datastore.name) == after.get(resource, self.target.name):
                continue
            seen = self.present_storage().overrides[resource].revision() if resource in before else revision
            if resource in after:
                needed.append((after[resource], target.overrides[resource], seen))
            else:
                own = max(own, seen)
        raised = [self._raise_revision(*one) for one in (*needed, (self.target.name, target.history, own))]
        return own, not all(raised)

    def _raise_revision(self, name: str, history: SharesHistory | None, revision: int) -> bool:
        """A watcher that has seen a higher revision than the store has would wait for it, and see nothing.

        Returns False if the revision has to fall, and the caller has accepted that.
        """
        if history is None or history.raise_revision(revision):
            return True
        if not self.row.accept_client_restart:
            raise JobError(
                "ClientRestartNeeded",
                f"The tenant's clients may have seen revision {revision}, and the etcd '{name}' is too "
                "far behind that. Ask again with acceptClientRestart, and afterwards restart the kubelets and every "
                "other program that watches the tenant.",
            )
        return False

    def _add_storage(self) -> InactiveStorageRow:
        """Records new storage before it exists, so that it is erased whatever happens next."""
        spec, own = spec_of(self.job.tenant.control_plane), own_storage_name(self.job.tenant.id)
        name, login = unused_names(spec.data_store_schema or own, spec.data_store_username or own)
        with self.job.changing() as (session, _):
            return add_inactive_storage(session, self.row.id, self.target.id, name, login, self.row.overrides)

    def _renew(self) -> None:
        if time.monotonic() > self._until:
            raise JobError("CopyTimedOut", "The copy took longer than PLANEYARD_COPY_DEADLINE_SECONDS allows.")
        self.job.lease.renew()
