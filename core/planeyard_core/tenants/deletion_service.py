"""Deletes a tenant, brings it back, or erases it."""

from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.reservations import reserve_again
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.operations.repository import add_warnings
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform import work
from planeyard_core.platform.database import advisory_lock
from planeyard_core.platform.service import Service
from planeyard_core.projects.repository import reopen_project
from planeyard_core.spec.resource import UNDELETE_ANNOTATION
from planeyard_core.tenants.deletion import bring_back, start_deletion, start_purge
from planeyard_core.tenants.limits import require_quota
from planeyard_core.tenants.relocation import leave_deleted_cluster
from planeyard_core.tenants.repository import lock_deleted, lock_listed, require_unprotected
from planeyard_core.tenants.schemas import DeleteOptions, ManagedBy, Tenant, Undelete
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, queue, require_editable


class DeletionService(Service):
    @with_impact
    def delete(self, caller: Caller, tenant_id: UUID, how: DeleteOptions, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            row = lock_listed(session, tenant_id, options)
            _require_forcible(caller, how)
            require_unprotected(row)
            if row.control_plane.phase != Phase.DELETING:
                require_editable(row)
                start_deletion(session, row)
            # A tenant applied with kubectl was deleted through its resource, so this request can only mean its data.
            _force_or_purge(session, row, force=how.force, purge=row.managed_by == ManagedBy.KUBERNETES)
            return TenantWriter(session, self._vault).view(row, dry_run=options.dry_run)

    def get(self, caller: Caller, tenant_id: UUID) -> Tenant:
        """Returns a tenant that is deleted or being deleted, for as long as its data is there."""
        with self._acting(caller, Role.VIEWER) as session:
            return TenantWriter(session, self._vault).view(
                lock_deleted(session, tenant_id, WriteOptions()), dry_run=False
            )

    @with_impact
    def purge(self, caller: Caller, tenant_id: UUID, how: DeleteOptions, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            row = lock_deleted(session, tenant_id, options)
            _require_forcible(caller, how)
            _force_or_purge(session, row, force=how.force, purge=True)
            return TenantWriter(session, self._vault).view(row, dry_run=options.dry_run)

    @with_impact
    def undelete(self, caller: Caller, tenant_id: UUID, request: Undelete, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            advisory_lock(session, CREATIONS, shared=True)
            row = lock_deleted(session, tenant_id, options)
            plane = row.control_plane
            if row.managed_by == ManagedBy.KUBERNETES:
                raise WrongStateError(
                    "ManagedByKubernetes",
                    f"Apply the TenantControlPlane {plane.resource_name} in the namespace {plane.namespace} again, "
                    f"with the annotation {UNDELETE_ANNOTATION}: {row.id}",
                )
            reopen_project(session, row.project)
            bring_back(session, row, request.name)
            warnings = [] if plane.cluster.deleted_at else reserve_again(session, plane)
            queue(session, row, OperationKind.UNDELETE)
            if plane.cluster.deleted_at:
                leave_deleted_cluster(session, row)
            add_warnings(session, row, warnings)
            require_quota(session, row, is_new=True, grows=row.wanted_replicas > 0)
            return TenantWriter(session, self._vault).view(row, dry_run=options.dry_run)


def _require_forcible(caller: Caller, how: DeleteOptions) -> None:
    if how.force:
        caller.require(Role.ADMIN, "A forced deletion")


def _force_or_purge(session: Session, row: TenantRow, *, force: bool, purge: bool) -> None:
    plane = row.control_plane
    changes = {"retention": purge and not plane.purging, "force": force and not plane.force_deletion}
    if fields := [name for name, is_changed in changes.items() if is_changed]:
        record_about(session, row, EventType.TENANT_UPDATED, {"fields": fields, "plan": row.plan.name})
    if changes["retention"]:
        start_purge(session, row)
    plane.force_deletion |= force
    work.mark_due(session, [row.id])
