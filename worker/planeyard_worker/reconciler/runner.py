"""Runs one pass: take the lease, provision or tear down, report whatever happened, schedule the next."""

import random
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog
from sqlalchemy import select

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import KeysRow
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.errors import PlaneyardError, UnavailableError
from planeyard_core.master_keys import require_keys_of_backups
from planeyard_core.models.conditions import DATASTORE_READY, READY, ConditionState
from planeyard_core.monitoring import Watchdog
from planeyard_core.operations.repository import newest_operation
from planeyard_core.platform import work
from planeyard_core.platform.database import Database, utc_now
from planeyard_core.platform.migrations import require_current_schema
from planeyard_core.platform.tables import WorkKind
from planeyard_core.platform.vault import Vault
from planeyard_core.request_ids import serving
from planeyard_core.settings import WorkerSettings
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.repository import transfer_of
from planeyard_worker.copying.backup_job import BackupJob
from planeyard_worker.copying.transfer_job import TransferJob
from planeyard_worker.drivers.errors import DataStoreError
from planeyard_worker.drivers.pool import DataStorePool
from planeyard_worker.kube.applier import PARALLEL_WRITES, Applier
from planeyard_worker.kube.connect import management_client
from planeyard_worker.kube.crds import Crds
from planeyard_worker.kube.errors import KubeError, NotOursError, RefusedError, WrongClusterError
from planeyard_worker.kube.events import record_event
from planeyard_worker.kube.identity import ClusterIdentity
from planeyard_worker.metrics import PASSES, WORK_SECONDS
from planeyard_worker.reconciler.access import serve_waiting_callers
from planeyard_worker.reconciler.adoption import may_overwrite
from planeyard_worker.reconciler.applied_resource import follow_resource
from planeyard_worker.reconciler.evidence import observe_first
from planeyard_worker.reconciler.lease import Lease
from planeyard_worker.reconciler.objects import name_taken
from planeyard_worker.reconciler.patrol import patrol, plan_patrol
from planeyard_worker.reconciler.pause import PAUSE, check_pause, report_pause_to_resource, report_pause_to_row
from planeyard_worker.reconciler.provision import provision
from planeyard_worker.reconciler.report import report_to_row, start_operation_clock
from planeyard_worker.reconciler.resource_status import report_to_resource
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.reconciler.teardown import tear_down
from planeyard_worker.storekeeper.keeper import StoreKeeper
from planeyard_worker.webhooks.job import deliver

log = structlog.get_logger(__name__)

_LOOK_AGAIN = timedelta(seconds=0.25)
_SLOW_PASS = timedelta(seconds=2)
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 20.0


class Reconciler:
    def __init__(self, settings: WorkerSettings) -> None:
        self.watchdog = Watchdog()
        self._settings = settings
        self._database = Database(settings.database_url.get_secret_value(), pool_size=settings.worker_threads + 2)
        self._vault = Vault(settings.master_keys.get_secret_value())
        # A worker may start before its database is there.
        with suppress(UnavailableError):
            require_current_schema(self._database)
            require_keys_of_backups(self._database, self._vault)
        self._cluster = management_client(settings.kubeconfig, settings.worker_threads * PARALLEL_WRITES)
        self._datastores = DataStorePool(self._vault, self._cluster)
        self._crds = Crds(self._cluster)
        self._identity = ClusterIdentity(self._cluster, self._database)
        self._keeper = StoreKeeper(
            settings, self._database, self._vault, self._cluster, self._crds, self._identity, self._datastores
        )

    def reconcile(self, subject_id: UUID) -> None:
        with structlog.contextvars.bound_contextvars(subject=str(subject_id)):
            try:
                self._run(subject_id)
            except work.LeaseLostError:
                log.warning("pass abandoned: another worker has taken over")
            except PlaneyardError as error:
                log.warning("pass abandoned; it is due again when its lease runs out", cause=error.message)

    def _run(self, subject_id: UUID) -> None:
        started = time.monotonic()
        with self._database.transaction() as session:
            claim = work.claim(session, subject_id)
        if claim is None:
            return
        with serving(claim.request_id), WORK_SECONDS.labels("patrol" if claim.is_patrol else claim.kind.value).time():
            self._work_on(Lease(self._database, claim, started))

    def _work_on(self, lease: Lease) -> None:
        claim = lease.claim
        if claim.kind == WorkKind.DATASTORE:
            self._keeper.look_after(lease)
            return
        if claim.kind == WorkKind.BACKUP:
            BackupJob(lease, self._vault, self._datastores).run()
            return
        if claim.kind == WorkKind.TRANSFER:
            TransferJob(lease, self._vault, self._datastores, self._settings).run()
            return
        if claim.kind == WorkKind.WEBHOOK:
            deliver(lease, self._vault, self._settings.webhook_allowed_cidrs)
            return
        with self.watchdog.step():
            current = self._begin(lease)
            if claim.is_patrol:
                patrol(current, self._settings.patrol_seconds)
                return
            _attempt(current)
            self._finish(current)
        PASSES.labels("failed" if current.found.retry else "ready" if current.found.ready.holds else "waiting").inc()

    def _begin(self, lease: Lease) -> Pass:
        tenant_id, now = lease.claim.subject_id, utc_now()
        with lease.transaction() as session:
            tenant = session.get_one(TenantRow, tenant_id)
            operation = newest_operation(session, tenant)
            if not lease.claim.is_patrol:
                deadline = now + timedelta(seconds=self._settings.operation_deadline_seconds)
                start_operation_clock(operation, deadline)
            client = self._identity.guarded_client(lease.hold, tenant.control_plane.cluster.uid)
            unsettled = select(GrantRow).filter_by(tenant_id=tenant_id, unbound_at=None)
            current = Pass(
                tenant=tenant,
                keys=session.get(KeysRow, tenant_id),
                grants=list(session.scalars(unsettled)),
                now=now,
                lease=lease,
                cluster=Applier(client),
                vault=self._vault,
                datastores=self._datastores,
                crds=self._crds,
                cluster_identity=self._identity,
                settings=self._settings,
                transfer=transfer_of(session, tenant),
                operation=operation,
            )
        if tenant.managed_by == ManagedBy.KUBERNETES:
            current.cluster = Applier(client, partial(may_overwrite, current))
        return current

    def _finish(self, current: Pass) -> None:
        paused = current.found.paused
        try:
            if paused:
                report_pause_to_resource(current, paused)
            else:
                report_to_resource(current)
        except KubeError as error:
            log.info("the resource's status was not written", cause=str(error))
            current.found.retry = True
        with current.lease.transaction() as session:
            delays = []
            if appointment := (report_pause_to_row if paused else report_to_row)(session, current):
                delays.append(appointment - utc_now())
            if current.found.retry:
                delays.append(_back_off(current))
            if current.found.look_again:
                delays.append(_LOOK_AGAIN)
            if not current.found.is_gone:
                delays.append(_resync_delay(current))
            again_in, is_slow = min(delays, default=None), utc_now() - current.now > _SLOW_PASS
            work.release(session, current.lease.claim, again_in=again_in, failed=current.found.retry, slow=is_slow)
            plan_patrol(session, current, self._settings.patrol_seconds)
        # After the commit, so that no caller waits for them.
        if resource := current.found.resource:
            for event in current.found.events:
                record_event(self._cluster, resource["metadata"], event)


def _work(current: Pass) -> ConditionState:
    if current.tenant.control_plane.phase != Phase.DELETING:
        serve_waiting_callers(current)
    observe_first(current)
    if check_pause(current):
        return PAUSE
    if current.tenant.managed_by == ManagedBy.KUBERNETES:
        follow_resource(current)
    return tear_down(current) if current.tenant.control_plane.phase == Phase.DELETING else provision(current)


def _attempt(current: Pass) -> None:
    """However the work ends, the Ready condition says how."""
    found, retry = current.found, True
    try:
        ready = _work(current)
        retry = False
    except work.LeaseLostError:
        raise
    except NotYetError as waiting:
        ready, retry = waiting.verdict, not waiting.watched
    except DataStoreError as error:
        ready = found.verdicts[DATASTORE_READY] = ConditionState(False, error.reason, str(error))
    except NotOursError as error:
        ready = name_taken(error)
    except WrongClusterError as error:
        ready = ConditionState(False, "WrongCluster", str(error))
    except RefusedError as error:
        ready = ConditionState(False, "ClusterRefused", f"The management cluster refused a request: {error}")
    except KubeError as error:
        ready = ConditionState(False, "ClusterUnreachable", f"The management cluster cannot be used: {error}.")
    except PlaneyardError as error:
        ready = ConditionState(False, error.reason, error.message)
    except Exception:
        log.exception("pass failed")
        ready = ConditionState(False, "InternalError", "The worker failed. Its log has the cause.")
    found.verdicts[READY] = ready
    found.retry |= retry
    log.debug("pass made", reason=ready.reason, seconds=round((utc_now() - current.now).total_seconds(), 3))


def _resync_delay(current: Pass) -> timedelta:
    """Watches report all else, so a resync is for the datastore login, which only a running tenant uses."""
    deployment = current.found.deployment
    is_dormant = deployment and not deployment.get("status", {}).get("readyReplicas")
    return timedelta(seconds=current.settings.resync_seconds * (4 if is_dormant else 1) * random.uniform(0.8, 1))


def _back_off(current: Pass) -> timedelta:
    store, attempts = current.found.verdicts.get(DATASTORE_READY), current.lease.claim.attempts
    # The check that found the store down also wakes its tenants when it is back.
    if store and store.reason == current.tenant.control_plane.datastore.fault_reason:
        return timedelta(seconds=_LONGEST_RETRY_SECONDS * random.uniform(0.5, 1))
    return timedelta(seconds=min(_FIRST_RETRY_SECONDS * 2 ** min(attempts, 16), _LONGEST_RETRY_SECONDS))
