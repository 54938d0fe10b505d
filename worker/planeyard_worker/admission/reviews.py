"""Answers the management cluster's AdmissionReviews. Only what is known not to work is refused."""

import time

import structlog

from planeyard_core.admission.trials import try_datastore, try_scale, try_tenant
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import AlreadyExistsError, InvalidError, PlaneyardError, WrongStateError
from planeyard_core.manifests.resources import (
    READ_ANNOTATIONS,
    annotation_warnings,
    causes_of,
    read_generator,
    read_resource,
)
from planeyard_core.models.base import Document
from planeyard_core.models.merge import at_path
from planeyard_core.spec import TenantControlPlaneSpec
from planeyard_core.spec.resource import DATASTORE_KIND, GENERATOR_KIND, KIND
from planeyard_worker.kube import kinds
from planeyard_worker.kube.applier import Applier
from planeyard_worker.kube.errors import KubeError
from planeyard_worker.kube.namespaces import pod_security_in
from planeyard_worker.render.secrets import Part
from planeyard_worker.runtime.context import Context

log = structlog.get_logger(__name__)

# A pass frees the ports and names of a resource that has just been deleted, and that takes it a moment.
_TRIES_FOR_TAKEN, _PAUSE_SECONDS = 6, 0.5


def review(context: Context, request: Document) -> Document:
    try:
        answer: Document = {"allowed": True, "warnings": _warnings_or_refusal(context, request)}
    except (InvalidError, AlreadyExistsError, WrongStateError) as error:
        # After a 409, kubectl and controllers would send the same request again and again.
        code = 422 if isinstance(error, InvalidError) else 403
        answer = {"allowed": False, "status": {"code": code, "message": causes_of(error)}}
    except (PlaneyardError, KubeError) as error:
        log.warning("a resource was admitted unchecked", cause=str(error))
        answer = {"allowed": True, "warnings": ["Planeyard could not check this now. Look at its conditions."]}
    return answer | {"uid": request["uid"]}


def _warnings_or_refusal(context: Context, request: Document) -> list[str]:
    live, old = request["object"], request.get("oldObject")
    # A finalizer or a pause must get through, even on a resource whose spec would be refused today.
    if "deletionTimestamp" in live["metadata"]:
        return []
    if old and _asks_for(old) == _asks_for(live):
        # What is known of annotations is about those of a tenant.
        added = dict(_annotations(live).items() - _annotations(old).items()) if live["kind"] == KIND else {}
        warnings = annotation_warnings(added)
        return warnings if warnings and _is_crd_ours(context) else []
    if not _is_crd_ours(context):
        return []
    if live["kind"] == GENERATOR_KIND:
        read_generator(live)
    elif live["kind"] == KIND:
        return _review_tenant(context, live, old)
    else:
        with context.database.transaction(dry_run=True) as session:
            if live["kind"] == DATASTORE_KIND:
                try_datastore(session, context.vault, live)
            else:
                replicas = at_path(live, "spec.replicas") or 0
                try_scale(session, context.vault, request["namespace"], request["name"], replicas)
    return []


def _is_crd_ours(context: Context) -> bool:
    """If the CRD is Kamaji's again, its resources are not ours to refuse or to warn of."""
    try:
        context.clusters.first.crds.is_installed(kinds.TENANT_CONTROL_PLANE)
    except WrongStateError:
        return False
    return True


def _annotations(live: Document) -> dict[str, str]:
    return live["metadata"].get("annotations") or {}


def _asks_for(live: Document) -> object:
    return live.get("spec"), [_annotations(live).get(key) for key in READ_ANNOTATIONS]


def _review_tenant(context: Context, live: Document, old: Document | None) -> list[str]:
    cluster, metadata = Applier(context.clusters.first.client), live["metadata"]
    asked = read_resource(live, pod_security_in(cluster, metadata["namespace"]))
    ca = cluster.get(kinds.SECRET.path(metadata["namespace"], f"{metadata['name']}-{Part.CA}"))
    has_ca = bool(ca) and (old is not None or not at_path(ca, "metadata.ownerReferences"))
    stores = _new_datastores(context, cluster, asked.settings.spec)
    for tries_left in reversed(range(_TRIES_FOR_TAKEN)):
        try:
            with context.database.transaction(dry_run=True) as session:
                for store in stores:
                    try_datastore(session, context.vault, store)
                try_tenant(session, context.vault, live, asked, old, has_ca=has_ca)
            break
        except AlreadyExistsError:
            if not tries_left:
                raise
            time.sleep(_PAUSE_SECONDS)
    return asked.warnings


def _new_datastores(context: Context, cluster: Applier, spec: TenantControlPlaneSpec) -> list[Document]:
    """Returns the DataStores that the spec names and that no pass has read yet, as when one file has both."""
    names = {spec.data_store, *(override.data_store for override in spec.data_store_overrides)}
    with context.database.autocommit() as session:
        unknown = names - available_datastores(session).keys()
    found = (cluster.get(kinds.DATASTORE.path(None, name)) for name in sorted(filter(None, unknown)))
    return [live for live in found if live]
