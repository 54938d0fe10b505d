"""Makes a pass over a datastore: follows its resource, checks the server, keeps it from filling, and measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from planeyard_core.clusters.repository import first_cluster
from planeyard_core.control_planes.by_datastore import wake_control_planes, wake_left_behind
from planeyard_core.datastores.connection import StoreAccess, access_of
from planeyard_core.datastores.paths import CHECKING_PATH, adopt_tried_rules, clusters_using, sync_paths
from planeyard_core.datastores.repository import full_spec, get_datastore, lock_datastore
from planeyard_core.datastores.tables import DATASTORE_ACCESS, DataStoreRow
from planeyard_core.errors import InvalidError, PlaneyardError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.conditions import READY, VERSION_SAFE, Condition, ConditionState, update_conditions
from planeyard_core.platform import work
from planeyard_core.platform.changes import announce_change
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.tables import WorkKind
from planeyard_worker.controllers.datastore.measuring import SizeMeter
from planeyard_worker.controllers.datastore.resource import VALIDATION, StoreResource
from planeyard_worker.controllers.datastore.separate_histories import SeparateHistoriesMonitor
from planeyard_worker.controllers.datastore.shared_history import SharedHistoryMonitor
from planeyard_worker.controllers.datastore.space import SpaceMonitor
from planeyard_worker.controllers.datastore.throttle import Throttle
from planeyard_worker.controllers.datastore.usability import Trial, Usability
from planeyard_worker.controllers.datastore.values import read_values
from planeyard_worker.drivers.admin import Admin
from planeyard_worker.drivers.capabilities import CompactsTenants, SharesHistory
from planeyard_worker.drivers.errors import FULL, DataStoreError
from planeyard_worker.drivers.registry import new_admin
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.runtime.context import Context
from planeyard_worker.runtime.controller import Controller
from planeyard_worker.runtime.lease import Lease
from planeyard_worker.runtime.result import DONE, BackOff, Result

log = structlog.get_logger(__name__)

_VALID = ConditionState(True, "DataStoreIsValid", "Every value of the spec could be read.")
_CONNECTED = ConditionState(True, "Connected", "A worker has connected, and has the rights that it needs.")
_UNREAD = ConditionState(False, "ClusterUnreachable", "The store's Secrets cannot be read from the management cluster.")


class _Server(NamedTuple):
    warning: str | None
    """Says what is wrong with its version."""
    lacks_watch_progress: bool


@dataclass
class _Checked:
    validation: ConditionState | None
    """This is None if the values could not be read this time."""
    ready: ConditionState
    proven: StoreAccess | None = None
    """These are new settings that work."""
    fault: ConditionState | None = None
    """Says why the settings that the tenants have do not work."""
    server: _Server | None = None
    """This is None if no server has passed the check."""

    @property
    def is_undecided(self) -> bool:
        """Says whether the settings in the spec are still to be tried."""
        return self.ready in (CHECKING_PATH, _UNREAD)


class DataStoreController(Controller):
    kind = WorkKind.DATASTORE
    # Its tenants wait for the check that finds it back, so the delay does not grow.
    back_off = BackOff(first_seconds=2, longest_seconds=2)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._period = timedelta(seconds=context.settings.datastore_check_seconds)
        self._vault, self._pool = context.vault, context.datastores
        self._meter = SizeMeter(context, self._period)

    def hold(self, session: Session, claim: work.Claim) -> None:
        lock_datastore(session, claim.subject_id)
        work.renew(session, claim)

    def reconcile(self, lease: Lease) -> Result:
        with lease.transaction() as session:
            row, first = get_datastore(session, lease.claim.subject_id), first_cluster(session)
        home = self.context.clusters.unless_down(first) if first else self.context.clusters.first
        cluster = Applier(home.identity.guarded_client(lease.renew, first.uid if first else None))
        resource = StoreResource(lease, cluster, home.crds, home.identity, self._vault)
        # This comes before all else, since a store can fill while the management cluster is slow to answer.
        if space := self._space_monitor(lease, row):
            space.check_if_due()
        resource.follow()
        with lease.transaction() as session:
            row = get_datastore(session, row.id)
            usability = Usability(row, sync_paths(session, row), clusters_using(session, row.id))
        if row.deleted_at:
            self._pool.open(row, lease.renew)
            return DONE if resource.release(row) or (first and first.deleted_at) else Result(again_in=self._period)
        checked = self._check(lease, cluster, usability, resource.fault)
        row = self._record(lease, row, checked, usability.trial)
        resource.report(row)
        if space := space or self._space_monitor(lease, row):
            space.check_if_due()
        pause = space.pause if space else self._period
        store = self._pool.open(row, lease.renew) if row.fault_reason in (None, FULL) else None
        if store and self._meter.measure_due(lease, row, store, space.check_if_due if space else lease.renew):
            pause = timedelta(0)
        if checked.ready == CHECKING_PATH:
            pause = min(pause, timedelta(seconds=1))
        return Result(again_in=pause, failed=not row.ready)

    def _space_monitor(self, lease: Lease, row: DataStoreRow) -> SpaceMonitor | None:
        """Returns None if the datastore is down, or if its driver does not share space between tenants."""
        try:
            store = (
                None if row.deleted_at or row.fault_reason not in (None, FULL) else self._pool.open(row, lease.renew)
            )
        except PlaneyardError:
            return None
        if store is None or not isinstance(store.admin, SharesHistory | CompactsTenants):
            return None
        throttle = Throttle(self.context, row, store)
        if isinstance(store.admin, SharesHistory):
            return SharedHistoryMonitor(
                lease,
                row,
                throttle,
                self._period,
                store.admin,
                timedelta(seconds=self.context.settings.copy_deadline_seconds),
            )
        return SeparateHistoriesMonitor(lease, row, throttle, self._period, store.admin)

    def _check(
        self, lease: Lease, cluster: Applier, usability: Usability, spec_fault: ConditionState | None
    ) -> _Checked:
        row, servers = usability.row, list[_Server]()

        def attempt(admin: Admin) -> ConditionState:
            try:
                servers.append(_Server(admin.check(), admin.lacks_watch_progress))
            except DataStoreError as error:
                return ConditionState(False, error.reason, str(error))
            return _CONNECTED

        try:
            known = self._pool.open(row, lease.renew)
            wanted, validation = self._wanted(cluster, row)
        except PlaneyardError as error:
            return _Checked(None, ConditionState(False, error.reason, error.message))
        validation = spec_fault or validation
        ready = None if validation is None or validation.holds else validation
        if wanted and not (known and known.access == wanted):
            outcome = attempt(admin := new_admin(wanted).with_lease(lease.renew))
            unusable = usability.check_new(admin, wanted) if outcome.holds else outcome
            if unusable is None:
                return _Checked(validation, ready or outcome, wanted, None, servers[0])
            ready = ready or unusable
        serving = attempt(known.admin) if known else None
        if known and ready is None and serving == _CONNECTED:
            ready = usability.check_known(known)
        fault = serving if serving and not serving.holds else None
        # That the former settings work says nothing of an edit whose Secrets could not be read.
        if validation is None and row.checked_at is None and fault is None:
            ready = ready or _UNREAD
        # The settings in force were tried last.
        server = servers[-1] if servers else None
        return _Checked(validation, ready or serving or _UNREAD, None, fault, server)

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

    def _record(self, lease: Lease, checked_row: DataStoreRow, checked: _Checked, trial: Trial | None) -> DataStoreRow:
        now = utc_now()
        with lease.transaction() as session:
            row = get_datastore(session, checked_row.id)
            if row.deleted_at or self._has_other_connection(row, checked_row):
                return row
            before = _what_tenants_go_by(row)
            # A datastore that serves stays ready until its new settings have been tried.
            if checked.is_undecided and row.ready and checked.fault is None:
                if row.checked_at is None:
                    _set_conditions(row, {READY: checked.ready}, now)
                return row
            if row.ready != checked.ready.holds:
                data = {"name": row.name, "ready": checked.ready.holds, "reason": checked.ready.reason}
                record(session, EventType.DATASTORE_READINESS_CHANGED, row.id, data)
            if checked.proven:
                row.sealed_access = self._vault.seal(DATASTORE_ACCESS, row.id, checked.proven)
                adopt_tried_rules(session, row.id, checked_row.generation)
            row.fault_reason, row.fault_message = checked.fault[1:] if checked.fault else (None, None)
            row.ready = checked.ready.holds
            if trial:
                row.tried_at, row.trial_fault = now, trial.fault
            # Callers take the status for the outcome of their change once this has caught up.
            if checked.ready != CHECKING_PATH:
                row.observed_generation, row.checked_at = checked_row.generation, now
            warning = None
            if checked.server:
                warning, row.lacks_watch_progress = checked.server
            harm = ConditionState(False, "VersionHarmsTenants", warning) if warning else None
            states = {READY: checked.ready, VERSION_SAFE: harm}
            states |= {VALIDATION: checked.validation} if checked.validation else {}
            _set_conditions(row, states, now)
            announce_change(session, row.id)
        # This is done without the store's lock, which a control plane's pass takes after its own.
        with self.context.database.transaction() as session:
            if before != _what_tenants_go_by(row):
                log.info("datastore changed", name=row.name, ready=row.ready, reason=checked.ready.reason)
                wake_control_planes(session, row.id)
            if row.fault_reason is None:
                wake_left_behind(session, row.id)
        return row

    def _has_other_connection(self, row: DataStoreRow, checked_row: DataStoreRow) -> bool:
        """Says whether an edit during the check has made its outcome useless. That edit has called for another."""
        if row.generation == checked_row.generation:
            return False
        present, checked = full_spec(row, self._vault), full_spec(checked_row, self._vault)
        return not (present and checked and present.connects_like(checked))


def _set_conditions(row: DataStoreRow, states: Mapping[str, ConditionState | None], now: datetime) -> None:
    conditions = update_conditions(map(Condition.model_validate, row.conditions), states, now)
    row.conditions = [condition.document() for condition in conditions]


def _what_tenants_go_by(row: DataStoreRow) -> object:
    return row.ready, row.fault_reason, row.sealed_access, row.observed_generation
