"""Checks whether a tenant can go to another management cluster, and starts its way there.

The caller holds the shared lock of creations, and then the control plane's.
"""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.clusters.isolation import NOT_ISOLATED, may_start_tenants
from planeyard_core.clusters.repository import living_clusters, named_cluster
from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.cluster_choice import (
    defaults_on,
    expose_on,
    ranked_clusters,
    require_runnable,
    take_place,
)
from planeyard_core.control_planes.effective import own_spec, spec_of
from planeyard_core.control_planes.names import own_storage_name, shares_namespace, unused_names
from planeyard_core.control_planes.reservations import (
    NEW_ENDPOINT,
    fixed_endpoint,
    reserve,
    reserve_again,
)
from planeyard_core.control_planes.schemas import Inheritance
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.drivers import TenantLogin
from planeyard_core.datastores.paths import why_unreachable
from planeyard_core.datastores.repository import get_datastore, public_spec
from planeyard_core.errors import WrongStateError
from planeyard_core.models.conditions import PAUSED
from planeyard_core.operations.repository import add_warnings
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform import work
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import queue, require_editable, touch
from planeyard_core.workflows.relocations import OF_CLUSTER
from planeyard_core.workflows.repository import require_no_workflow, start_workflow
from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_core.workflows.tables import RelocationRow

_NEW_ADDRESS = "Kubeconfigs that dial the old gateway's address stop working. Its nodes follow the hostname."


def relocate(session: Session, row: TenantRow, name: str | None, *, accept_new_endpoint: bool) -> None:
    """Without a name, it goes to the best other cluster that its plan has in the same region."""
    require_editable(row)
    require_no_workflow(session, row)
    require_can_leave(row)
    if name == row.control_plane.cluster.name:
        raise WrongStateError.about("cluster", "AlreadyThere", f"the tenant is on '{name}'")
    target = _choose_target(session, row, name, keeps_endpoint=not accept_new_endpoint)
    touch(row)
    queue(session, row, OperationKind.RELOCATE, target=target.name)
    _start(session, row, target, accept_new_endpoint=accept_new_endpoint)


def require_can_leave(row: TenantRow) -> None:
    plane = row.control_plane
    if any(condition["type"] == PAUSED for condition in plane.conditions) and not plane.cluster.is_down:
        raise WrongStateError("TenantPaused", "The tenant's resource is paused. Remove the annotation first.")
    if plane.inheritance == Inheritance.AWAITED:
        raise WrongStateError("TenantNeverReady", "The tenant has no data, since its backup could not be copied.")
    _require_relocatable(plane)


def leave_deleted_cluster(session: Session, row: TenantRow) -> None:
    """Relocates a tenant that is being brought back, as part of that operation."""
    clusters = living_clusters(session)
    if not (near := _near(row, clusters)):
        message = "The tenant's cluster has been deleted, and its plan has no other in the same region."
        raise WrongStateError("ClusterDeleted", message)
    _require_relocatable(row.control_plane)
    _start(session, row, _best_of(session, row, near, keeps_endpoint=True), accept_new_endpoint=True)


def _near(row: TenantRow, clusters: Sequence[ClusterRow]) -> list[ClusterRow]:
    """A cluster without a region has promised none, so its tenants may go to any."""
    source = row.control_plane.cluster
    others = (cluster for cluster in clusters if cluster is not source and row.plan.may_use(cluster.name))
    return [cluster for cluster in others if source.region in (None, cluster.region)]


def _choose_target(session: Session, row: TenantRow, name: str | None, *, keeps_endpoint: bool) -> ClusterRow:
    clusters = living_clusters(session)
    allowed = [named_cluster(clusters, name, "cluster")] if name else _near(row, clusters)
    return _best_of(session, row, allowed, keeps_endpoint=keeps_endpoint)


def _best_of(session: Session, row: TenantRow, allowed: Sequence[ClusterRow], *, keeps_endpoint: bool) -> ClusterRow:
    plane = row.control_plane
    ranked = ranked_clusters(session, plane, row.plan, allowed, may_wait=False, is_new=False)
    if keeps_endpoint:
        ranked.sort(key=lambda cluster: _route_on(plane, cluster) != _route_on(plane, None))
    return take_place(session, ranked)


def _route_on(plane: ControlPlaneRow, cluster: ClusterRow | None) -> str | None:
    defaults = defaults_on(plane, cluster) if cluster else plane.defaults
    route = effective_spec(defaults, plane.plan_spec, own_spec(plane), plane.id).control_plane.route
    return route.host if route else None


def _require_relocatable(plane: ControlPlaneRow) -> None:
    driver = public_spec(plane.datastore).driver
    if shares_namespace(plane):
        message = f"The tenant began as a resource, and may need objects of the namespace {plane.namespace}."
        raise WrongStateError("NotRelocatable", f"{message} Clone it onto the other cluster.")
    if driver.capabilities.is_single_pod:
        raise WrongStateError(
            "NotRelocatable", f"The tenant is on {driver}, so its data is on a volume of its cluster."
        )
    if driver.capabilities.tenant_login != TenantLogin.OWN and (plane.cluster.is_down or plane.cluster.deleted_at):
        message = f"The tenant is on {driver}, where the login of its lost cluster cannot be ended. Bring that back."
        raise WrongStateError("NotRelocatable", message)


def _start(session: Session, row: TenantRow, target: ClusterRow, *, accept_new_endpoint: bool) -> None:
    plane, source = row.control_plane, row.control_plane.cluster
    for store in (plane.datastore, *(get_datastore(session, UUID(one["id"])) for one in plane.overrides)):
        if cause := why_unreachable(session, target, store):
            raise WrongStateError.about("cluster", "DataStoreOutOfReach", f"the datastore '{store.name}' {cause}")
    if not may_start_tenants(target):
        raise WrongStateError.about("cluster", NOT_ISOLATED, f"'{target.name}' is not known to enforce NetworkPolicy")
    kept, before = {column: getattr(plane, column) for column in OF_CLUSTER}, fixed_endpoint(plane)
    _switch(session, plane, target)
    after = fixed_endpoint(plane)
    keeps_host = bool(before and after and before[0] == after[0])
    if plane.endpoint and not (before and before == after):
        is_address_only = before and after and before[:2] == after[:2]
        if not accept_new_endpoint:
            cause = "the address in its kubeconfigs" if is_address_only else f"its endpoint, {plane.endpoint},"
            raise WrongStateError.about(
                "acceptNewEndpoint",
                "EndpointCannotMove",
                f"is required, since {cause} cannot move to the cluster '{target.name}'",
            )
        add_warnings(session, row, [_NEW_ADDRESS if is_address_only else NEW_ENDPOINT])
    elif plane.endpoint and not plane.replicas and not source.deleted_at:
        add_warnings(session, row, ["It has no pods, so nothing waits for its endpoint. Move that before it wakes."])
    # Asking a side that has died would only hold up each pass until the call times out.
    if source.is_down and not row.is_serving:
        plane.ready_replicas = 0
    has_login = plane.owns_storage and public_spec(plane.datastore).driver.capabilities.tenant_login == TenantLogin.OWN
    own = own_storage_name(plane.id)
    workflow = start_workflow(session, row, WorkflowKind.RELOCATE, Stage.PREPARING)
    relocation = RelocationRow(
        id=workflow.id,
        workflow=workflow,
        other_cluster=source,
        other_settings=kept,
        datastore_id=plane.datastore.id,
        overrides=plane.overrides,
        other_login=unused_names(own, spec_of(plane).data_store_username or own)[1] if has_login else None,
        keeps_host=keeps_host,
    )
    session.add(relocation)
    work.change_cluster(session, plane.id, target.id)
    work.mark_due(session, [workflow.id])


def _switch(session: Session, plane: ControlPlaneRow, target: ClusterRow) -> None:
    is_coming_back = plane.cluster.deleted_at
    expose_on(plane, target)
    require_runnable(plane)
    if is_coming_back:
        add_warnings(session, plane.owner, reserve_again(session, plane))
    else:
        reserve(session, plane)
