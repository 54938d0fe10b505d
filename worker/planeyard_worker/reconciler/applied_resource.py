"""A resource applied with kubectl. Its spec goes into the row if it is valid; the rest of the pass reads the row."""

from datetime import timedelta

from planeyard_core.errors import AlreadyExistsError, InvalidError, NoDataStoreError, WrongStateError
from planeyard_core.models.base import Document, clip
from planeyard_core.models.conditions import SPEC_ACCEPTED, Verdict
from planeyard_core.models.documents import checked
from planeyard_core.models.manifests import ANNOTATIONS
from planeyard_core.models.merge import merge, nested
from planeyard_core.models.operation import OperationKind
from planeyard_core.models.spec.old_spellings import Modernized
from planeyard_core.models.spec.security import PodSecurity
from planeyard_core.models.tenant import Phase, TenantCreate
from planeyard_core.models.transfer import TransferOptions
from planeyard_core.services import resources
from planeyard_core.services.reservations import release, reserve
from planeyard_core.services.tenant_writer import REPLICAS, TenantWriter
from planeyard_core.store.tables import TenantRow
from planeyard_worker.kube import kinds
from planeyard_worker.reconciler.adoption import first_identity
from planeyard_worker.reconciler.state import NotYetError, Pass
from planeyard_worker.render.blueprint import tenant_selector
from planeyard_worker.render.resource import POD_SECURITY_LABEL

_MAX_LABELS = 64
_KAMAJI_FINALIZER = "finalizer.kamaji.clastix.io"


def follow_resource(current: Pass) -> None:
    """Returns if the row has a spec to provision, or is to be erased."""
    tenant = current.tenant
    if _is_being_erased(tenant):
        return
    path = kinds.TENANT_CONTROL_PLANE.path(tenant.namespace, tenant.resource_name)
    live = current.cluster.get(path) if current.crds.serve(kinds.TENANT_CONTROL_PLANE) else None
    if live and "deletionTimestamp" not in live["metadata"]:
        _accept(current, live)
        return
    if live and (finalizers := live["metadata"].get("finalizers")):
        # Copied from a Kamaji installation; nobody here would ever remove them.
        others = [name for name in finalizers if not name.startswith(_KAMAJI_FINALIZER)]
        current.cluster.replace(live, "metadata", live["metadata"] | {"finalizers": others})
    _keep_data(current)


def _is_being_erased(tenant: TenantRow) -> bool:
    return tenant.phase == Phase.DELETING and tenant.retained_until is None


def _keep_data(current: Pass) -> None:
    # They outlast the resource by a moment, or for good after `--cascade=orphan`.
    ours = (current.tenant.namespace, tenant_selector(current.tenant.id))
    is_exposed = any(current.cluster.items(kind, *ours) for kind in (kinds.SERVICE, kinds.INGRESS, kinds.TLS_ROUTE))
    with current.changing() as (session, row):
        if row.phase != Phase.DELETING:
            resources.retain(session, row, current.now + timedelta(seconds=current.settings.retention_seconds))
        if not is_exposed:
            release(session, row)
        if row.retained_until and row.retained_until <= current.now:
            row.retained_until = None
    if until := current.tenant.retained_until:
        raise NotYetError(
            "Retained",
            f"The resource was deleted, and its data is kept until {until:%Y-%m-%d %H:%M} UTC. Apply it again to "
            f"bring the tenant back, or erase it now with DELETE /tenants/{current.tenant.id}.",
        )


def _accept(current: Pass, live: Document) -> None:
    found = current.found
    found.resource = live
    try:
        _store(current, live)
    except (InvalidError, AlreadyExistsError, WrongStateError, NoDataStoreError) as error:
        causes = "; ".join(f"{field}: {message}" for field, message in error.errors[:10]) or error.message
        tenant, advice = current.tenant, ""
        if tenant.retained_until:
            advice = f" The data of an earlier resource of this name is kept; DELETE /tenants/{tenant.id} erases it."
        elif tenant.admitted_at:
            advice = " The last valid spec stays in force."
        refusal = NotYetError("InvalidSpec", f"{clip(causes, 2000).removesuffix('.')}.{advice}")
        found.verdicts[SPEC_ACCEPTED] = refusal.verdict
        # Nothing announces that another tenant has let go of a port, a name or a place.
        found.retry |= not isinstance(error, InvalidError)
        if tenant.retained_until or not tenant.admitted_at:
            raise refusal from None
    else:
        found.verdicts[SPEC_ACCEPTED] = Verdict(True, "Accepted", "The spec is valid.")


def _store(current: Pass, live: Document) -> None:
    tenant = current.tenant
    settings = _settings(current, live)
    wanted = (settings.spec.document(), settings.labels, settings.pod_security, settings.storage_quota)
    stored = (tenant.spec, tenant.labels, tenant.pod_security, tenant.storage_quota)
    if tenant.admitted_at and not tenant.retained_until and wanted == stored:
        return
    identity = None if tenant.admitted_at else first_identity(current)
    with current.changing() as (session, row):
        writer = TenantWriter(session, current.vault)
        if identity:
            writer.admit(row, settings, identity)
        elif not _is_being_erased(row):
            was_retained = row.retained_until is not None
            uncounted = [merge(spec, nested(REPLICAS, None)) for spec in (row.spec, wanted[0])]
            kind = OperationKind.SCALE if uncounted[0] == uncounted[1] else OperationKind.UPDATE
            if was_retained:
                resources.revive(session, row)
            writer.edit(row, settings, kind, TransferOptions.from_annotations(live["metadata"].get("annotations", {})))
            if was_retained:
                reserve(session, row)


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
