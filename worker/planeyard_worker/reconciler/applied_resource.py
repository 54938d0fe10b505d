"""A resource applied with kubectl. Its spec goes into the row if it is valid; the rest of the pass reads the row."""

from planeyard_core.control_planes.reservations import reserve
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import AlreadyExistsError, InvalidError, NoDataStoreError, WrongStateError
from planeyard_core.manifests.schemas import ANNOTATIONS
from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import SPEC_ACCEPTED, ConditionState
from planeyard_core.models.documents import checked
from planeyard_core.models.merge import merge, nested
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.platform import work
from planeyard_core.spec.old_spellings import Modernized
from planeyard_core.spec.resource import UNDELETE_ANNOTATION
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants import applied as resources
from planeyard_core.tenants.deletion import start_deletion
from planeyard_core.tenants.schemas import TenantCreate
from planeyard_core.tenants.writer import REPLICAS, TenantWriter
from planeyard_core.workflows.schemas import TransferOptions
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.adoption import first_identity
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.reconciler.succession import asked_for, claimed_among, predecessor
from planeyard_worker.render.blueprint import tenant_of
from planeyard_worker.render.resource import POD_SECURITY_LABEL

_MAX_LABELS = 64
_KAMAJI_FINALIZER = "finalizer.kamaji.clastix.io"


def follow_resource(current: Pass) -> None:
    """Returns if the row has a spec to provision, or is deleted."""
    tenant, live = current.tenant, _present_resource(current)
    if tenant.control_plane.phase == Phase.DELETING:
        if live and tenant.deleted_at:
            _hand_over(current, live)
    elif live and _is_its_resource(current, live):
        _accept(current, live)
    else:
        current.cluster_identity.require(tenant.control_plane.cluster.uid, afresh=True)
        with current.changing() as (session, row):
            start_deletion(session, row)
    # The name is free only after this pass, so a resource that waits for it needs one more.
    current.found.look_again |= (
        bool(live) and current.tenant.control_plane.phase == Phase.DELETING and not current.tenant.deleted_at
    )


def _present_resource(current: Pass) -> Document | None:
    path = kinds.TENANT_CONTROL_PLANE.path(
        current.tenant.control_plane.namespace, current.tenant.control_plane.resource_name
    )
    live = current.cluster.get(path) if current.crds.serve(kinds.TENANT_CONTROL_PLANE) else None
    if not (live and "deletionTimestamp" in live["metadata"]):
        return live
    if finalizers := live["metadata"].get("finalizers"):
        # Copied from a Kamaji installation; nobody here would ever remove them.
        others = [name for name in finalizers if not name.startswith(_KAMAJI_FINALIZER)]
        current.cluster.replace(live, "metadata", live["metadata"] | {"finalizers": others})
    return None


def _is_its_resource(current: Pass, live: Document) -> bool:
    """One can be deleted and another applied before any pass has seen the name free."""
    tenant, uid = current.tenant, live["metadata"]["uid"]
    if tenant.control_plane.admitted_at is None:
        # It has no data yet, so it can make way if the resource has come to ask for a deleted tenant.
        is_its = predecessor(current, live) is None
    else:
        is_its = tenant.control_plane.resource_uid in (None, uid) or claimed_among(current, live, [tenant]) is not None
    if is_its and tenant.control_plane.resource_uid != uid:
        current.note(resource_uid=uid)
    return is_its


def _hand_over(current: Pass, live: Document) -> None:
    """Gives a resource that has this deleted tenant's name to the tenant that it asks for, or else to a new one."""
    tenant = current.tenant
    with current.lease.transaction() as session:
        if tenant_of(live) or resources.living_tenant(
            session, tenant.control_plane.namespace, tenant.control_plane.resource_name
        ):
            return
    former = predecessor(current, live)
    if former and former.id == tenant.id:
        _accept(current, live)
        return
    with current.lease.transaction() as session:
        if former:
            work.mark_due(session, [former.id])
        else:
            resources.register(session, tenant.control_plane.namespace, tenant.control_plane.resource_name)


def _accept(current: Pass, live: Document) -> None:
    found = current.found
    found.resource = live
    try:
        _store(current, live)
    except (InvalidError, AlreadyExistsError, WrongStateError, NoDataStoreError) as error:
        causes = "; ".join(f"{field}: {message}" for field, message in error.errors[:10]) or error.message
        tenant, advice = current.tenant, ""
        if tenant.deleted_at:
            advice = (
                f" The resource asks for the deleted tenant {tenant.id}. For a new, empty one, apply it without the "
                f"annotation {UNDELETE_ANNOTATION} and without the old Secrets."
            )
        elif tenant.control_plane.admitted_at:
            advice = " The last valid spec stays in force."
        refusal = NotYetError("InvalidSpec", f"{clip(causes, 2000).removesuffix('.')}.{advice}")
        found.verdicts[SPEC_ACCEPTED] = refusal.verdict
        # Nothing announces that another tenant has let go of a port, a name or a place.
        found.retry |= not isinstance(error, InvalidError)
        if tenant.deleted_at or not tenant.control_plane.admitted_at:
            raise refusal from None
    else:
        found.verdicts[SPEC_ACCEPTED] = ConditionState(True, "Accepted", "The spec is valid.")


def _store(current: Pass, live: Document) -> None:
    tenant = current.tenant
    settings = _settings(current, live)
    wanted = (settings.spec.document(), settings.labels, settings.pod_security, settings.storage_quota)
    stored = (tenant.spec, tenant.labels, tenant.pod_security, tenant.storage_quota)
    if tenant.control_plane.admitted_at and not tenant.deleted_at and wanted == stored:
        return
    if not tenant.control_plane.admitted_at and asked_for(live):
        cause = "names no deleted tenant of this namespace and name whose data is kept; remove it to start empty"
        raise InvalidError.at(f"metadata.annotations.{UNDELETE_ANNOTATION}", cause)
    identity = None if tenant.control_plane.admitted_at else first_identity(current)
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
