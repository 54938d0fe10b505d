"""Takes a tenant to another management cluster. Nothing is copied: both sides run on the same storage for a while.

No stage needs the old cluster. If that cannot be asked to stop its pods, ending their login keeps them from writing.
"""

from dataclasses import replace
from datetime import timedelta

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.effective import spec_of, wants_pods
from planeyard_core.control_planes.keys import find_keys, open_keys, store_leaves
from planeyard_core.control_planes.reservations import fixed_endpoint, served_port
from planeyard_core.control_planes.tables import ControlPlaneRow, KeysRow
from planeyard_core.datastores.repository import get_datastore
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.models.conditions import ConditionState
from planeyard_core.operations.repository import add_warnings
from planeyard_core.platform import work
from planeyard_core.platform.database import Session, utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.settings import WorkerSettings
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.workflows.relocations import get_relocation, has_only_old_login, swap_logins
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import RelocationRow, WorkflowRow
from planeyard_worker.copying.storage import Place, open_storage
from planeyard_worker.drivers.capabilities import HasOwnLogins
from planeyard_worker.drivers.errors import DataStoreError, require_up
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.pods import pod_state
from planeyard_worker.render.blueprint import tenant_selector
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.render.routes import listeners_for
from planeyard_worker.runtime.causes import cluster_unreachable
from planeyard_worker.runtime.result import DONE, FAILED, Result
from planeyard_worker.runtime.tries import JobError
from planeyard_worker.workflows.job import Job
from planeyard_worker.workflows.table import FAIL, FAIL_AT_ONCE, OnFailure, Step, Table, Wait

_LOOK_AGAIN, _WHILE_UNREACHABLE = timedelta(seconds=1), timedelta(seconds=5)
_FOR_GOOD = timedelta(days=3650)
# A pass that began before a relocation was given up may make its login once more, so that is ended after this long too.
_LAST_PASS_WITHIN = 2 * work.LEASE_TIME


def _prepare(job: Job) -> timedelta | None:
    with job.lease.transaction() as session:
        relocation, keys = get_relocation(session, job.workflow.id), find_keys(session, job.tenant.id)
    try:
        return _check_and_add_login(job, relocation, keys)
    except (JobError, DataStoreError):
        # To give up would start its pods with the login that those of the deleted cluster still have.
        if has_only_old_login(relocation):
            return _WHILE_UNREACHABLE
        raise


def _check_and_add_login(job: Job, relocation: RelocationRow, keys: KeysRow | None) -> timedelta | None:
    """Checks the new cluster, and gives its pods a login of their own."""
    plane, context = job.tenant.control_plane, job.context
    is_late = utc_now() - job.workflow.stage_since > context.operation_deadline
    try:
        cluster = _reach(job, plane.cluster)
        if not has_only_old_login(relocation):
            _require_listener(cluster, plane, relocation)
        # What an earlier stay has left may be being removed, and would take the new pods with it.
        if namespace := cluster.get(kinds.NAMESPACE.path(None, plane.namespace)):
            cluster.delete(namespace)
            if is_late:
                raise JobError(
                    "NamespaceNotRemoved", f"The old namespace {plane.namespace} on the new cluster does not go."
                )
            return _LOOK_AGAIN
    except KubeError as error:
        if is_late:
            raise JobError(*cluster_unreachable(error)[1:]) from error
        return _WHILE_UNREACHABLE
    assert keys
    identity, leaves = open_keys(keys, context.vault)
    if relocation.other_login:
        old, new = (
            open_storage(
                context.datastores,
                Place.of(plane)._replace(login=login),
                identity.datastore_password,
                job.lease.renew,
            )
            for login in (plane.storage_user, relocation.other_login)
        )
        assert isinstance(new.admin, HasOwnLogins)
        if plane.storage_ready_at is None:
            old.admin.provision(old.storage)
        new.admin.add_login(replace(new.storage, provisioned=True), plane.storage_user)
        new.admin.verify(new.storage)
    with job.completing() as (session, tenant):
        swap_logins(tenant.control_plane, get_relocation(session, job.workflow.id))
        # The new side gets a certificate of its own, which is how it is told from the old one at the endpoint.
        leaves.pop(LeafName.API_SERVER, None)
        store_leaves(session, context.vault, plane.id, leaves)
    return None


def _reach(job: Job, row: ClusterRow) -> Applier:
    return Applier(job.context.clusters.unless_down(row).identity.guarded_client(job.lease.renew, row.uid))


def _require_listener(cluster: Applier, plane: ControlPlaneRow, relocation: RelocationRow) -> None:
    if not (route := spec_of(plane).control_plane.gateway):
        return
    ports = [
        listener["port"]
        for parent in route.parent_refs
        for listener in listeners_for(
            cluster.get(kinds.GATEWAY.path(parent.namespace or plane.namespace, parent.name)),
            parent.document(),
            route.host,
        )
    ]
    needed = served_port(plane) if relocation.keeps_host and not route.port else None
    if not ports or needed not in (None, *ports):
        place = f"{route.host}:{needed}" if needed else route.host
        raise JobError(
            "EndpointCannotMove", f"No listener of the Gateway on '{plane.cluster.name}' passes {place} through."
        )


def _announce_endpoint(session: Session, tenant: TenantRow, _: Vault) -> None:
    plane = tenant.control_plane
    if wants_pods(plane) and (endpoint := fixed_endpoint(plane)):
        hosts = [endpoint[0], *filter(None, [spec_of(plane).tunnel_hostname])]
        record_about(session, tenant, EventType.TENANT_AWAITS_ENDPOINT, {"cluster": plane.cluster.name, "hosts": hosts})


def _patience(session: Session, workflow: WorkflowRow, settings: WorkerSettings) -> timedelta:
    """Going back to a cluster that is down would only stop the pods that can serve."""
    old = get_relocation(session, workflow.id).other_cluster
    if old.is_down or old.deleted_at:
        return _FOR_GOOD
    is_starting = workflow.stage == Stage.STARTING
    return timedelta(seconds=settings.operation_deadline_seconds if is_starting else settings.endpoint_deadline_seconds)


def _stop_old_pods(job: Job) -> timedelta | None:
    """Lets them end as in a rollout, once no client can still have their address from DNS."""
    plane, context = job.tenant.control_plane, job.context
    with job.lease.transaction() as session:
        relocation = get_relocation(session, job.workflow.id)
    old, waited = relocation.other_cluster, utc_now() - job.workflow.stage_since
    # Pods can serve on while their cluster's API is down, so they too keep their login for this long.
    ttl = timedelta(seconds=context.settings.dns_ttl_seconds if relocation.keeps_host and plane.replicas else 0)
    if waited < ttl:
        return ttl - waited
    try:
        cluster = _reach(job, old)
        if deployment := cluster.get(kinds.DEPLOYMENT.path(plane.namespace, plane.resource_name)):
            cluster.delete(deployment)
        pods = cluster.items(kinds.POD, plane.namespace, tenant_selector(plane.id)).values()
        have_ended = all(pod_state(pod).ended for pod in pods)
    except KubeError:
        have_ended = False
    if not (have_ended or old.is_down or old.deleted_at) and waited < ttl + context.operation_deadline:
        return _LOOK_AGAIN
    job.complete()
    return None


def _end_login(job: Job) -> None:
    _end_other_login(job, *_relocation_and_store(job))
    with job.completing() as (session, _):
        get_relocation(session, job.workflow.id).login_ended_at = utc_now()


def _relocation_and_store(job: Job) -> tuple[RelocationRow, DataStoreRow]:
    with job.lease.transaction() as session:
        relocation = get_relocation(session, job.workflow.id)
        return relocation, get_datastore(session, relocation.datastore_id)


def _end_other_login(job: Job, relocation: RelocationRow, row: DataStoreRow) -> None:
    if relocation.other_login and (store := job.context.datastores.open(row, job.lease.renew, relocation.overrides)):
        assert isinstance(store.admin, HasOwnLogins)
        require_up(row, writing=False)
        store.admin.end_login(relocation.other_login)


def _warn_of_login(session: Session, tenant: TenantRow, _: WorkflowRow) -> None:
    add_warnings(session, tenant, ["The old cluster's login is ended as soon as the datastore allows."])


def _tidy_up(job: Job) -> Result:
    """Ends the other side's login, however the relocation has ended. That side's cluster removes the rest."""
    relocation, store = _relocation_and_store(job)
    if relocation.login_ended_at:
        return DONE
    try:
        _end_other_login(job, relocation, store)
    except DataStoreError:
        # The server of a deleted store may be gone for good.
        if not store.deleted_at:
            return FAILED
    if (left := job.workflow.stage_since + _LAST_PASS_WITHIN - utc_now()) > timedelta(0):
        return Result(again_in=left)
    with job.lease.transaction() as session:
        get_relocation(session, job.workflow.id).login_ended_at = utc_now()
        work.mark_due(session, [job.tenant.id])
    return DONE


RELOCATE = Table(
    WorkflowKind.RELOCATE,
    ConditionState(False, "Relocating", "The tenant is being taken to another cluster. Its operation has the stage."),
    resource_state="Migrating",
    stages=(
        # After a failure in one of the first three stages, the tenant is back on its old cluster.
        Step(Stage.PREPARING, run=_prepare, then=Stage.STARTING, on_failure=FAIL_AT_ONCE),
        Wait(
            Stage.STARTING,
            until=lambda seen: seen.is_rolled_out,
            then=Stage.MOVING_ENDPOINT,
            on_failure=FAIL,
            patience=_patience,
            also=_announce_endpoint,
        ),
        Wait(
            Stage.MOVING_ENDPOINT,
            until=lambda seen: seen.has_endpoint,
            then=Stage.STOPPING_OLD_PODS,
            on_failure=FAIL,
            patience=_patience,
        ),
        Step(
            Stage.STOPPING_OLD_PODS,
            run=_stop_old_pods,
            then=Stage.ENDING_LOGIN,
            on_failure=OnFailure(Stage.ENDING_LOGIN, fails_operation=False),
        ),
        Step(
            Stage.ENDING_LOGIN,
            run=_end_login,
            then=None,
            on_failure=OnFailure(fails_operation=False, also=_warn_of_login),
        ),
    ),
    afterwards=_tidy_up,
)
