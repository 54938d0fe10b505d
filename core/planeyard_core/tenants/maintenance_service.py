"""Serves the actions on a tenant other than edits, such as sleep, rotate and restore. Each starts an operation."""

from collections.abc import Callable
from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.backups.repository import usable_backup
from planeyard_core.backups.schemas import Restore
from planeyard_core.control_planes.creation import CREATIONS
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import InvalidError, WrongStateError, not_available
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.merge import at_path, merge
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform.database import advisory_lock
from planeyard_core.platform.service import Service
from planeyard_core.rotations.repository import KeyRotator
from planeyard_core.rotations.schemas import Rotation
from planeyard_core.spec.merging.layers import REPLICAS
from planeyard_core.tenants.actions import state_of
from planeyard_core.tenants.limits import require_provider
from planeyard_core.tenants.ownership import transfer_tenant
from planeyard_core.tenants.relocation import relocate
from planeyard_core.tenants.repository import find_tenant, lock_for_change, require_admitted, require_living
from planeyard_core.tenants.schemas import ManagedBy, Relocation, Suspension, Tenant, TenantState, Transfer
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import TenantWriter, queue, require_editable, touch
from planeyard_core.workflows.schemas import TransferOptions
from planeyard_core.workflows.transfers import start_transfer


class MaintenanceService(Service):
    def state(self, caller: Caller, tenant_id: UUID) -> TenantState:
        with self._acting(caller, Role.VIEWER) as session:
            return state_of(session, find_tenant(session, tenant_id))

    @with_impact
    def sleep(self, caller: Caller, tenant_id: UUID, options: WriteOptions) -> Tenant:
        def change(session: Session, row: TenantRow) -> None:
            require_editable(row)
            row.asleep = True
            _start(session, row, OperationKind.SLEEP)

        return self._apply(caller, tenant_id, options, change)

    @with_impact
    def wake(self, caller: Caller, tenant_id: UUID, options: WriteOptions) -> Tenant:
        """Wakes the tenant. One that was scaled to zero gets its plan's replica count, or 1."""

        def change(session: Session, row: TenantRow) -> None:
            require_editable(row)
            if row.suspension is not None:
                raise WrongStateError("TenantSuspended", "The tenant is suspended. Only its provider can resume it.")
            row.asleep, plane = False, row.control_plane
            if spec_of(plane).control_plane.deployment.replicas:
                _start(session, row, OperationKind.WAKE)
            else:
                TenantWriter(session, self._vault).scale(
                    row, at_path(plane.plan_spec, REPLICAS) or 1, OperationKind.WAKE
                )

        return self._apply(caller, tenant_id, options, change)

    @with_impact
    def suspend(self, caller: Caller, tenant_id: UUID, request: Suspension, options: WriteOptions) -> Tenant:
        def change(session: Session, row: TenantRow) -> None:
            row.suspension = request.reason or ""
            _start(session, row, OperationKind.SUSPEND)

        caller.require(Role.ADMIN)
        return self._apply(caller, tenant_id, options, change)

    @with_impact
    def resume(self, caller: Caller, tenant_id: UUID, options: WriteOptions) -> Tenant:
        def change(session: Session, row: TenantRow) -> None:
            row.suspension = None
            _start(session, row, OperationKind.RESUME)

        caller.require(Role.ADMIN)
        return self._apply(caller, tenant_id, options, change)

    @with_impact
    def rotate(self, caller: Caller, tenant_id: UUID, request: Rotation, options: WriteOptions) -> Tenant:
        def change(session: Session, row: TenantRow) -> None:
            if (target := request.key_target()) is None:
                row.control_plane.rotation += 1
                _start(session, row, OperationKind.ROTATE, request.target)
            elif request.phase == "start":
                KeyRotator(session, self._vault, row, target).start()
            else:
                KeyRotator(session, self._vault, row, target).complete(force=request.force)

        return self._apply(caller, tenant_id, options, change)

    @with_impact
    def refresh(self, caller: Caller, tenant_id: UUID, options: WriteOptions) -> Tenant:
        return self._apply(caller, tenant_id, options, lambda s, row: TenantWriter(s, self._vault).refresh(row))

    @with_impact
    def relocate(self, caller: Caller, tenant_id: UUID, request: Relocation, options: WriteOptions) -> Tenant:
        with self._acting(caller, Role.ADMIN, options) as session:
            advisory_lock(session, CREATIONS, shared=True)
            row = lock_for_change(session, tenant_id, options)
            relocate(session, row, request.cluster, accept_new_endpoint=request.accept_new_endpoint)
            return TenantWriter(session, self._vault).view(row, dry_run=options.dry_run)

    @with_impact
    def transfer(self, caller: Caller, tenant_id: UUID, request: Transfer, options: WriteOptions) -> Tenant:
        caller.require(Role.ADMIN)
        return self._apply(caller, tenant_id, options, lambda session, row: transfer_tenant(session, row, request))

    @with_impact
    def restore(self, caller: Caller, tenant_id: UUID, request: Restore, options: WriteOptions) -> Tenant:
        def change(session: Session, row: TenantRow) -> None:
            project = row.project.name
            backup, _ = usable_backup(session, self._vault, request.backup_id, project, "backupId", of_tenant=row.id)
            _start(session, row, OperationKind.RESTORE)
            target, chosen = row.control_plane.datastore, row.spec.get("dataStore")
            if request.data_store not in (None, target.name):
                require_provider(session, "dataStore")
                if request.data_store not in (stores := available_datastores(session)):
                    raise InvalidError.of([not_available("dataStore", request.data_store, stores)])
                target = stores[request.data_store]
                if row.managed_by == ManagedBy.API:
                    row.spec = merge(row.spec, {"dataStore": request.data_store})
            how = TransferOptions(request.accept_client_restart)
            start_transfer(
                session, self._vault, row, target, how, field="dataStore", chosen_before=chosen, backup_id=backup.id
            )

        return self._apply(caller, tenant_id, options, change)

    def _apply(
        self, caller: Caller, tenant_id: UUID, options: WriteOptions, change: Callable[[Session, TenantRow], None]
    ) -> Tenant:
        with self._acting(caller, Role.MEMBER, options) as session:
            row = lock_for_change(session, tenant_id, options)
            require_living(row)
            require_admitted(row)
            change(session, row)
            return TenantWriter(session, self._vault).view(row, dry_run=options.dry_run)


def _start(session: Session, row: TenantRow, kind: OperationKind, target: str | None = None) -> None:
    touch(row)
    queue(session, row, kind, target=target)
