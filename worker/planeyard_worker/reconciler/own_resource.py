"""The resource of a tenant made through the API. The row owns its spec, all but a count set by `kubectl scale`."""

from planeyard_core.control_planes.effective import pod_security_of, spec_of
from planeyard_core.errors import AlreadyExistsError, InvalidError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.tenants.writer import REPLICAS, TenantWriter, require_editable
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.events import Event
from planeyard_worker.kube.ownership import was_scaled
from planeyard_worker.reconciler.state import NotYetError, Pass, alive
from planeyard_worker.render.resource import render_namespace, render_resource

_TRIES = 3


def write_resource(current: Pass) -> Document:
    tenant, tries = current.tenant, _TRIES
    if not current.crds.serve(kinds.TENANT_CONTROL_PLANE):
        message = "The management cluster lacks the CRD. Run `planeyard admin install-crds`."
        raise NotYetError("CrdMissing", message, watched=False)
    alive(
        current.cluster.apply(
            render_namespace(tenant.id, tenant.control_plane.namespace, pod_security_of(tenant.control_plane))
        )
    )
    while True:
        try:
            return _write(current)
        except RefusedError as error:
            # What came in between may have been a new count, so start again from reading it.
            tries -= 1
            if error.status != 409 or not tries:
                raise


def _write(current: Pass) -> Document:
    cluster = current.cluster
    live = cluster.get(
        kinds.TENANT_CONTROL_PLANE.path(
            current.tenant.control_plane.namespace, current.tenant.control_plane.resource_name
        )
    )
    if live and was_scaled(live):
        _take_replicas(current, at_path(live, f"spec.{REPLICAS}"))
    tenant = current.tenant
    manifest = render_resource(
        tenant.id, tenant.control_plane.namespace, tenant.control_plane.resource_name, spec_of(tenant.control_plane)
    )
    return cluster.replace(alive(cluster.apply_over(manifest, live, tries=1)), "spec", manifest["spec"])


def _take_replicas(current: Pass, replicas: int) -> None:
    if replicas == current.tenant.control_plane.resource_replicas:
        return
    try:
        with current.changing() as (session, row):
            # If the API has set a count too since the last pass, that one wins.
            if row.control_plane.resource_replicas in (
                None,
                spec_of(row.control_plane).control_plane.deployment.replicas,
            ):
                require_editable(row)
                if row.suspension is not None:
                    raise WrongStateError("TenantSuspended", "The tenant is suspended.")
                TenantWriter(session, current.vault).scale(row, replicas)
                row.control_plane.resource_replicas = replicas
    except (InvalidError, AlreadyExistsError, WrongStateError) as error:
        current.found.events.append(Event("ScaleRefused", f"The count was put back. {error.message}", warning=True))
