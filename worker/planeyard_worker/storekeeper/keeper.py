"""Runs one pass over a datastore, and schedules the next."""

from dataclasses import dataclass
from datetime import timedelta

import structlog
from sqlalchemy import or_

from planeyard_core.control_planes.repository import mark_control_planes_due
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.connection import StoreAccess, access_of
from planeyard_core.datastores.repository import full_spec
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.errors import InvalidError, PlaneyardError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.conditions import READY, VERSION_SAFE, Condition, ConditionState, update_conditions
from planeyard_core.platform import work
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_worker.drivers.admin import Admin
from planeyard_worker.drivers.capabilities import CompactsTenants, SharesHistory
from planeyard_worker.drivers.errors import FULL, DataStoreError
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.drivers.registry import new_admin
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.client import KubeClient
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.reconciler.lease import Lease
from planeyard_worker.storekeeper.etcd_room import EtcdRoom
from planeyard_worker.storekeeper.holds import Holds
from planeyard_worker.storekeeper.resource import VALIDATION, StoreResource
from planeyard_worker.storekeeper.room import Room
from planeyard_worker.storekeeper.sql_room import SqlRoom
from planeyard_worker.storekeeper.usage import Meter
from planeyard_worker.storekeeper.values import read_values

log = structlog.get_logger(__name__)

_RETRY = timedelta(seconds=2)
_VALID = ConditionState(True, "DataStoreIsValid", "Every value of the spec could be read.")
_CONNECTED = ConditionState(True, "Connected", "A worker has connected, and has the rights that it needs.")


@dataclass
class _Checked:
    validation: ConditionState | None
    """None if the values could not be read this time."""
    ready: ConditionState
    proven: StoreAccess | None = None
    """New settings that work."""
    fault: ConditionState | None = None
    """Why the settings that tenants have do not."""
    warning: str | None = None
    """What is wrong with the server's version."""


class StoreKeeper:
    def __init__(
        self,
        settings: WorkerSettings,
        database: Database,
        vault: Vault,
        cluster: KubeClient,
        crds: Crds,
        identity: ClusterIdentity,
        pool: DataStorePool,
    ) -> None:
        self._period = timedelta(seconds=settings.datastore_check_seconds)
        self._longest_copy = timedelta(seconds=settings.copy_deadline_seconds)
        self._database = database
        self._vault = vault
        self._cluster = cluster
        self._crds = crds
        self._identity = identity
        self._pool = pool
        self._meter = Meter(database, vault, timedelta(seconds=settings.measure_seconds), self._period)

    def look_after(self, lease: Lease) -> None:
        cluster = Applier(self._identity.guarded_client(lease.hold, None))
        resource = StoreResource(lease, cluster, self._crds, self._identity, self._vault)
        with lease.transaction() as session:
            row = session.get_one(DataStoreRow, lease.claim.subject_id)
        # Before all else, since a store can fill while the management cluster is slow to answer.
        if room := self._room(lease, row):
            room.look_if_due()
        row = resource.follow()
        if row.deleted_at:
            self._pool.open(row, lease.hold)
            self._release(lease, None if resource.let_go(row) else self._period, failed=False)
            return
        row = self._record(lease, row, self._check(lease, cluster, row, resource.fault))
        resource.report(row)
        if room := room or self._room(lease, row):
            room.look_if_due()
        pause = room.pause if room else self._period
        store = self._pool.open(row, lease.hold) if row.fault_reason in (None, FULL) else None
        if store and self._meter.measure_due(lease, row, store, room.look_if_due if room else lease.hold):
            pause = timedelta(0)
        self._release(lease, pause if row.ready else min(pause, _RETRY), failed=not row.ready)

    def _room(self, lease: Lease, row: DataStoreRow) -> Room | None:
        """None if the store is down, or no tenant shares it with another."""
        try:
            store = None if row.deleted_at or row.fault_reason not in (None, FULL) else self._pool.open(row, lease.hold)
        except PlaneyardError:
            return None
        if store is None or not isinstance(store.admin, SharesHistory | CompactsTenants):
            return None
        holds = Holds(self._database, self._vault, lease, row, store)
        if isinstance(store.admin, SharesHistory):
            return EtcdRoom(lease, row, holds, self._period, store.admin, self._longest_copy)
        return SqlRoom(lease, row, holds, self._period, store.admin)

    def _check(self, lease: Lease, cluster: Applier, row: DataStoreRow, spec_fault: ConditionState | None) -> _Checked:
        warnings: list[str | None] = []

        def attempt(admin: Admin) -> ConditionState:
            try:
                warnings.append(admin.check())
            except DataStoreError as error:
                return ConditionState(False, error.reason, str(error))
            except KubeError as error:
                return _cluster_fault(error)
            return _CONNECTED

        try:
            known = self._pool.open(row, lease.hold)
            wanted, validation = self._wanted(cluster, row)
        except PlaneyardError as error:
            return _Checked(None, ConditionState(False, error.reason, error.message))
        validation = spec_fault or validation
        ready = None if validation is None or validation.holds else validation
        if wanted and not (known and known.access == wanted):
            outcome = attempt(new_admin(wanted, self._cluster).under(lease.hold))
            if outcome.holds:
                return _Checked(validation, ready or outcome, proven=wanted, warning=warnings[0])
            ready = ready or outcome
        serving = attempt(known.admin) if known else None
        unread = ConditionState(
            False, "ClusterUnreachable", "The store's Secrets cannot be read from the management cluster."
        )
        fault = serving if serving and not serving.holds else None
        return _Checked(validation, ready or serving or unread, fault=fault, warning=next(iter(warnings), None))

    def _wanted(self, cluster: Applier, row: DataStoreRow) -> tuple[StoreAccess | None, ConditionState | None]:
        spec = full_spec(row, self._vault)
        if spec is None:
            return None, None
        try:
            return access_of(spec, read_values(cluster, spec)), _VALID
        except InvalidError as error:
            if error.errors[0].field.startswith("spec.basicAuth"):
                return None, ConditionState(False, "BasicAuthValidationFailed", error.message)
            return None, ConditionState(False, "TLSConfigurationValidationFailed", error.message)
        except KubeError:
            # An outage of the management cluster says nothing about the store.
            return None, None

    def _record(self, lease: Lease, checked_row: DataStoreRow, checked: _Checked) -> DataStoreRow:
        now = utc_now()
        with lease.transaction() as session:
            row = session.get_one(DataStoreRow, checked_row.id)
            if row.deleted_at:
                return row
            before = (row.ready, row.fault_reason, row.sealed_access, row.observed_generation)
            if row.ready != checked.ready.holds:
                data = {"name": row.name, "ready": checked.ready.holds, "reason": checked.ready.reason}
                record(session, EventType.DATASTORE_READINESS_CHANGED, row.id, data)
            if checked.proven:
                row.sealed_access = self._vault.seal(DATASTORE_ACCESS, row.id, checked.proven)
            row.fault_reason, row.fault_message = checked.fault[1:] if checked.fault else (None, None)
            row.ready, row.checked_at, row.observed_generation = checked.ready.holds, now, checked_row.generation
            warning = ConditionState(False, "VersionHarmsTenants", checked.warning) if checked.warning else None
            verdicts = {READY: checked.ready, VERSION_SAFE: warning}
            verdicts |= {VALIDATION: checked.validation} if checked.validation else {}
            conditions = update_conditions(map(Condition.model_validate, row.conditions), verdicts, now)
            row.conditions = [condition.document() for condition in conditions]
            announce_change(session, row.id)
        # Apart from the store's lock, which a tenant's pass takes after its own.
        with self._database.transaction() as session:
            if before != (row.ready, row.fault_reason, row.sealed_access, row.observed_generation):
                log.info("datastore changed", name=row.name, ready=row.ready, reason=checked.ready.reason)
                waiting = or_(ControlPlaneRow.datastore_id == row.id, ControlPlaneRow.admitted_at.is_(None))
                mark_control_planes_due(session, waiting, ControlPlaneRow.deleted_at.is_(None))
            if row.fault_reason is None:
                mark_control_planes_due(
                    session, ControlPlaneRow.datastore_id == row.id, ControlPlaneRow.storage_left_behind.expression
                )
        return row

    def _release(self, lease: Lease, again_in: timedelta | None, *, failed: bool) -> None:
        with lease.transaction() as session:
            work.release(session, lease.claim, again_in=again_in, failed=failed)


def _cluster_fault(error: KubeError) -> ConditionState:
    return ConditionState(False, "ClusterUnreachable", f"The management cluster cannot be used: {error}.")
