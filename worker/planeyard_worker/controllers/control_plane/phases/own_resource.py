"""Writes the namespace and the TenantControlPlane. The rows own its spec, all but a count set by `kubectl scale`."""

from planeyard_core.control_planes.effective import is_applied_with_kubectl, spec_of
from planeyard_core.control_planes.names import shares_namespace
from planeyard_core.errors import AlreadyExistsError, InvalidError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path, merge, nested
from planeyard_core.spec.merging.layers import REPLICAS
from planeyard_core.tenants.writer import TenantWriter, require_editable
from planeyard_worker.blueprints import namespace_of
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass, require_not_deleting
from planeyard_worker.kube import kinds
from planeyard_worker.kube.errors import RefusedError
from planeyard_worker.kube.events import Event
from planeyard_worker.kube.ownership import was_scaled
from planeyard_worker.render.resource import render_resource
from planeyard_worker.runtime.result import DONE, Result

_TRIES = 3


def write_own_resource(current: Pass) -> Result:
    plane, tries = current.plane, _TRIES
    if is_applied_with_kubectl(plane):
        return DONE
    if not current.management.crds.is_installed(kinds.TENANT_CONTROL_PLANE, afresh=not current.is_first):
        message = "The management cluster lacks the CRD. Run `planeyard admin install-crds`."
        raise NotReadyError("CrdMissing", message, watched=False)
    _write_namespace(current)
    while True:
        try:
            current.observed.resource = _write(current)
            return DONE
        except RefusedError as error:
            # The conflicting write may have set a new replica count, so read the resource again.
            tries -= 1
            if error.status != 409 or not tries:
                raise


def _write_namespace(current: Pass) -> None:
    namespace = namespace_of(current.plane)
    # Should the namespace be there after all, the write finds out.
    live = None if current.is_first else current.cluster.get(kinds.path_of(namespace))
    if shares_namespace(current.plane):
        # It is someone else's, and so gets no label of ours, even if it has to be made again.
        require_not_deleting(live or current.cluster.apply(merge(namespace, nested("metadata.labels", None))))
    else:
        require_not_deleting(current.cluster.apply_over(namespace, live))


def _write(current: Pass) -> Document:
    cluster = current.cluster
    live = cluster.get(kinds.TENANT_CONTROL_PLANE.path(current.plane.namespace, current.plane.resource_name))
    if live and was_scaled(live) and current.plane.tenant:
        _take_replicas(current, at_path(live, f"spec.{REPLICAS}"))
    plane = current.plane
    manifest = render_resource(plane.id, plane.namespace, plane.resource_name, spec_of(plane))
    return cluster.replace(require_not_deleting(cluster.apply_over(manifest, live, tries=1)), "spec", manifest["spec"])


def _take_replicas(current: Pass, replicas: int) -> None:
    if replicas == current.plane.resource_replicas:
        return
    try:
        with current.changing() as (session, row):
            require_editable(row)
            plane = row.control_plane
            # If the API has set a count too since the last pass, that one wins.
            if plane.resource_replicas in (None, spec_of(plane).control_plane.deployment.replicas):
                if row.suspension is not None:
                    raise WrongStateError("TenantSuspended", "The tenant is suspended.")
                TenantWriter(session, current.vault).scale(row, replicas)
                plane.resource_replicas = replicas
    except (InvalidError, AlreadyExistsError, WrongStateError) as error:
        current.observed.events.append(Event("ScaleRefused", f"The count was put back. {error.message}", warning=True))
