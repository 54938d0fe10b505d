"""Puts the spec of a resource that was applied with kubectl into the rows, if it is valid. Later phases read those."""

from planeyard_core.control_planes.effective import is_applied_with_kubectl
from planeyard_core.control_planes.reservations import reserve
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import AlreadyExistsError, InvalidError, NoDataStoreError, WrongStateError
from planeyard_core.manifests.schemas import ANNOTATIONS
from planeyard_core.models.base import Document, clip
from planeyard_core.models.documents import checked
from planeyard_core.models.merge import merge, nested
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform import work
from planeyard_core.spec.merging.layers import REPLICAS
from planeyard_core.spec.old_spellings import Modernized
from planeyard_core.spec.resource import UNDELETE_ANNOTATION
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants import applied as resources
from planeyard_core.tenants.deletion import start_deletion
from planeyard_core.tenants.schemas import TenantCreate
from planeyard_core.tenants.writer import TenantWriter
from planeyard_core.workflows.schemas import TransferOptions
from planeyard_worker.controllers.control_plane.applied.adoption import first_identity
from planeyard_worker.controllers.control_plane.applied.succession import asked_for, claimed_among, predecessor
from planeyard_worker.controllers.control_plane.state import LOOK_AGAIN, NotReadyError, Pass
from planeyard_worker.kube import kinds
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.render.resource import POD_SECURITY_LABEL
from planeyard_worker.runtime.result import DONE, Result

_MAX_LABELS = 64
_KAMAJI_FINALIZER = "finalizer.kamaji.clastix.io"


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
            start_deletion(session, row)
    # The name is free only after this pass, so a resource that waits for it needs one more.
    is_awaited = live and current.plane.phase == Phase.DELETING and not current.plane.deleted_at
    return result | LOOK_AGAIN if is_awaited else result


def _present_resource(current: Pass) -> Document | None:
    path = kinds.TENANT_CONTROL_PLANE.path(current.plane.namespace, current.plane.resource_name)
    live = current.cluster.get(path) if current.management.crds.is_installed(kinds.TENANT_CONTROL_PLANE) else None
    if not (live and "deletionTimestamp" in live["metadata"]):
        return live
    if finalizers := live["metadata"].get("finalizers"):
        # Kamaji's finalizers come along when a resource is copied, and nothing else here would remove them.
        others = [name for name in finalizers if not name.startswith(_KAMAJI_FINALIZER)]
        current.cluster.replace(live, "metadata", live["metadata"] | {"finalizers": others})
    return None


def _is_its_resource(current: Pass, live: Document) -> bool:
    """Says whether the resource is this control plane's, since one can be deleted and re-created between passes."""
    plane, uid = current.plane, live["metadata"]["uid"]
    if plane.admitted_at is None:
        # It has no data yet, so it can make way if the resource has come to ask for a deleted tenant.
        is_its = predecessor(current, live) is None
    else:
        is_its = plane.resource_uid in (None, uid) or claimed_among(current, live, [plane]) is not None
    if is_its and plane.resource_uid != uid:
        current.note(resource_uid=uid)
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
            resources.register(session, plane.namespace, plane.resource_name)
    return DONE


def _accept(current: Pass, live: Document) -> Result:
    observed = current.observed
    observed.resource = live
    try:
        _store(current, live)
    except (InvalidError, AlreadyExistsError, WrongStateError, NoDataStoreError) as error:
        causes = "; ".join(f"{field}: {message}" for field, message in error.errors[:10]) or error.message
        plane, advice = current.plane, ""
        if plane.deleted_at:
            advice = (
                f" The resource asks for the deleted tenant {plane.id}. For a new, empty one, apply it without the "
                f"annotation {UNDELETE_ANNOTATION} and without the old Secrets."
            )
        elif plane.admitted_at:
            advice = " The last valid spec stays in force."
        observed.spec_refusal = f"{clip(causes, 2000).removesuffix('.')}.{advice}"
        # No watch reports that another tenant has freed a port, a name or capacity, so those errors are retried.
        refusal = NotReadyError("InvalidSpec", observed.spec_refusal, watched=isinstance(error, InvalidError))
        if plane.deleted_at or not plane.admitted_at:
            raise refusal from None
        return refusal.result
    observed.spec_accepted = True
    return DONE


def _store(current: Pass, live: Document) -> None:
    plane, tenant = current.plane, current.plane.owner
    settings = _settings(current, live)
    wanted = (settings.spec.document(), settings.labels, settings.pod_security, settings.storage_quota)
    stored = (tenant.spec, tenant.labels, tenant.pod_security, tenant.storage_quota)
    if plane.admitted_at and not plane.deleted_at and wanted == stored:
        return
    if not plane.admitted_at and asked_for(live):
        cause = "names no deleted tenant of this namespace and name whose data is kept; remove it to start empty"
        raise InvalidError.at(f"metadata.annotations.{UNDELETE_ANNOTATION}", cause)
    identity = None if plane.admitted_at else first_identity(current)
    with current.changing() as (session, row):
        writer = TenantWriter(session, current.vault)
        if identity:
            writer.admit(row, settings, identity)
        else:
            was_retained = row.deleted_at is not None
            uncounted = [merge(spec, nested(REPLICAS, None)) for spec in (row.spec, wanted[0])]
            kind = OperationKind.SCALE if uncounted[0] == uncounted[1] else OperationKind.UPDATE
            if was_retained:
                resources.revive(session, row)
                row.control_plane.resource_uid = live["metadata"]["uid"]
            writer.edit(row, settings, kind, TransferOptions.from_annotations(live["metadata"].get("annotations", {})))
            if was_retained:
                reserve(session, row.control_plane)


def _settings(current: Pass, live: Document) -> TenantCreate:
    metadata = live["metadata"]
    namespace = current.cluster.get(kinds.NAMESPACE.path(None, metadata["namespace"])) or {"metadata": {}}
    return TenantCreate.parse(
        {
            "name": metadata["name"],
            "labels": dict(sorted(metadata.get("labels", {}).items())[:_MAX_LABELS]),
            "spec": Modernized(checked(live["spec"], "spec"), metadata["name"], metadata["namespace"]).spec,
            "podSecurity": namespace["metadata"].get("labels", {}).get(POD_SECURITY_LABEL, PodSecurity.PRIVILEGED),
            "storageQuota": metadata.get("annotations", {}).get(ANNOTATIONS["storageQuota"]),
        }
    )
