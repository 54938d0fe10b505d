"""Puts the spec of a resource that was applied with kubectl into the rows, if it is valid. Later phases read those."""

from planeyard_core.control_planes.effective import is_applied_with_kubectl
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import AlreadyExistsError, InvalidError, NoDataStoreError, WrongStateError
from planeyard_core.manifests.resources import asked_for, causes_of, named_project, read_resource, unknown_predecessor
from planeyard_core.models.base import Document
from planeyard_core.platform import work
from planeyard_core.spec.resource import UNDELETE_ANNOTATION
from planeyard_core.tenants import applied as resources
from planeyard_core.tenants.deletion import start_deletion
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_worker.controllers.control_plane.applied.adoption import (
    first_identity,
    node_ports_made_ahead,
    require_no_storage,
)
from planeyard_worker.controllers.control_plane.applied.succession import claimed_among, predecessor
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.kube.kamaji import remove_kamaji_finalizers
from planeyard_worker.kube.namespaces import pod_security_in
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.runtime.result import DONE, Result


def follow_applied_resource(current: Pass) -> Result:
    """Brings the rows in line with the resource. It ends the pass if there is no valid spec to provision."""
    if not is_applied_with_kubectl(current.plane):
        return DONE
    plane, live, result = current.plane, _present_resource(current), DONE
    if plane.phase == Phase.DELETING:
        if live and plane.deleted_at:
            result = _hand_over(current, live)
    elif live and _is_its_resource(current, live):
        result = _accept(current, live)
    else:
        current.management.identity.require(plane.cluster.uid, afresh=True)
        with current.changing() as (session, row):
            # If it has been transferred meanwhile, its resource is put back.
            if row.managed_by == ManagedBy.KUBERNETES:
                start_deletion(session, row)
    # The name is free only after this pass, so a resource that waits for it needs one more.
    is_awaited = live and current.plane.phase == Phase.DELETING and not current.plane.deleted_at
    return result | LOOK_AGAIN if is_awaited else result


def _present_resource(current: Pass) -> Document | None:
    path = kinds.TENANT_CONTROL_PLANE.path(current.plane.namespace, current.plane.resource_name)
    try:
        is_installed = current.management.crds.is_installed(kinds.TENANT_CONTROL_PLANE)
    except WrongStateError:
        if not current.plane.kamaji_pods:
            raise
        # Retries would only slow the command, which calls for a pass once it has taken over the CRD.
        message = "`planeyard admin adopt` has not finished. If it was cut off, run it again."
        raise NotReadyError("AwaitsAdoption", message) from None
    live = current.cluster.get(path) if is_installed else None
    if not (live and "deletionTimestamp" in live["metadata"]):
        return live
    # Kamaji's finalizers come along when a resource is copied, and nothing else here would remove them.
    remove_kamaji_finalizers(current.cluster, live)
    return None


def _is_its_resource(current: Pass, live: Document) -> bool:
    """Says whether the resource is this control plane's, since one can be deleted and re-created between passes."""
    plane, uid = current.plane, live["metadata"]["uid"]
    if plane.admitted_at is None:
        # It has no data yet, so it can make way if the resource has come to ask for a deleted tenant.
        is_its = predecessor(current, live) is None
    else:
        is_its = plane.resource_uid in (None, uid) or claimed_among(current, live, [plane]) is not None
    owners = (one for one in live["metadata"].get("ownerReferences", ()) if one.get("controller"))
    controller = next((f"The {one['kind']} {one['name']}" for one in owners), None)
    if is_its and (plane.resource_uid, plane.resource_controller) != (uid, controller):
        current.note(resource_uid=uid, resource_controller=controller)
    return is_its


def _hand_over(current: Pass, live: Document) -> Result:
    """Gives a resource that has this deleted tenant's name to the tenant that it asks for, or else to a new one."""
    plane = current.plane
    with current.lease.transaction() as session:
        if tenant_of(live) or resources.living_control_plane(session, plane.namespace, plane.resource_name):
            return DONE
    former = predecessor(current, live)
    if former and former.id == plane.id:
        return _accept(current, live)
    with current.lease.transaction() as session:
        if former:
            work.mark_due(session, [former.id])
        else:
            resources.register(session, plane.namespace, plane.resource_name, named_project(live["metadata"]))
    return DONE


def _accept(current: Pass, live: Document) -> Result:
    observed = current.observed
    if not current.plane.admitted_at:
        require_no_storage(current, live)
    observed.resource = live
    try:
        observed.spec_warnings = _store(current, live)
    except (InvalidError, AlreadyExistsError, WrongStateError, NoDataStoreError) as error:
        plane, advice = current.plane, ""
        if plane.deleted_at:
            advice = (
                f" The resource asks for the deleted tenant {plane.id}. For a new, empty one, apply it without the "
                f"annotation {UNDELETE_ANNOTATION} and without the old Secrets."
            )
        elif plane.admitted_at:
            advice = " The last valid spec stays in force."
        observed.spec_refusal = f"{causes_of(error)}.{advice}"
        # No watch reports that another tenant has freed a port, a name or capacity, so those errors are retried.
        refusal = NotReadyError("InvalidSpec", observed.spec_refusal, watched=isinstance(error, InvalidError))
        if plane.deleted_at or not plane.admitted_at:
            raise refusal from None
        return refusal.result
    return DONE


def _store(current: Pass, live: Document) -> list[str]:
    """Returns warnings."""
    plane = current.plane
    asked = read_resource(live, pod_security_in(current.cluster, plane.namespace))
    if plane.admitted_at and not plane.deleted_at and resources.is_in_force(plane.owner, asked):
        return asked.warnings
    if not plane.admitted_at and asked_for(live):
        raise unknown_predecessor()
    identity = None if plane.admitted_at else first_identity(current)
    node_ports = {} if plane.admitted_at else node_ports_made_ahead(current)
    with current.changing() as (session, row):
        if row.managed_by != ManagedBy.KUBERNETES or bool(row.control_plane.admitted_at) == bool(identity):
            raise NotReadyError("Queued", "The tenant has been transferred or adopted meanwhile.")
        if identity:
            row.control_plane.node_ports = node_ports
            resources.admit_resource(session, current.vault, row, asked, identity)
        else:
            resources.follow_resource(session, current.vault, row, asked)
            row.control_plane.resource_uid = live["metadata"]["uid"]
    return asked.warnings
