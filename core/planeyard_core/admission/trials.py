"""Tries a resource with the code that would store it. The caller rolls the transaction back."""

from functools import cache
from uuid import uuid4

from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import cluster_defaults
from planeyard_core.control_planes.effective import is_applied_with_kubectl
from planeyard_core.control_planes.repository import get_control_plane, lock_control_plane
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.datastores.repository import add_datastore, named_datastore, set_spec
from planeyard_core.datastores.schemas import DataStoreCreate
from planeyard_core.errors import InvalidError
from planeyard_core.manifests.resources import Asked, asked_for, unknown_predecessor
from planeyard_core.models.base import Document
from planeyard_core.models.documents import checked
from planeyard_core.models.merge import at_path
from planeyard_core.pki.identity import Identity
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.vault import Vault
from planeyard_core.spec.merging.layers import VERSION_FIELD, effective_spec
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.rules.changes import version_faults
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.applied import admit_resource, follow_resource, kept_tenants, living_control_plane, register
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.writer import TenantWriter
from planeyard_core.versions.repository import available_versions


def try_datastore(session: Session, vault: Vault, live: Document) -> None:
    request = DataStoreCreate.parse({"name": live["metadata"]["name"], "spec": checked(live.get("spec"), "spec")})
    row = named_datastore(session, request.name) or add_datastore(session, request.name, ManagedBy.KUBERNETES)
    if row.managed_by != ManagedBy.KUBERNETES:
        raise InvalidError.at("metadata.name", "is that of a datastore made through the API")
    set_spec(session, vault, row, request.spec)


def try_tenant(
    session: Session, vault: Vault, live: Document, asked: Asked, old: Document | None, *, has_ca: bool
) -> None:
    """`old` is the resource before an update. `has_ca` says whether a Secret with its CA is there ahead of it."""
    namespace, name = live["metadata"]["namespace"], live["metadata"]["name"]
    if plane_id := living_control_plane(session, namespace, name):
        lock_control_plane(session, plane_id)
    plane = get_control_plane(session, plane_id) if plane_id else None
    if plane and plane.admitted_at and old and plane.resource_uid == live["metadata"]["uid"]:
        if plane.phase != Phase.DELETING and is_applied_with_kubectl(plane):
            _check_version(session, asked, old, plane.running_version)
            follow_resource(session, vault, plane.owner, asked)
        return
    kept = [str(row.id) for row in kept_tenants(session, namespace, name)]
    if (plane and plane.admitted_at) or at_path(old, "status.storage") or asked_for(live) in kept or (kept and has_ca):
        # It may be a tenant that has its storage and its version already, which only a pass can tell.
        spec = effective_spec(cluster_defaults(session), {}, asked.settings.spec.document(), uuid4())
        if faults := list(spec_faults(spec, asked.settings.pod_security or PodSecurity.PRIVILEGED)):
            raise InvalidError.of(faults)
        if not (asked_for(live) or has_ca):
            _check_offered(session, spec.kubernetes.version, None)
        return
    if asked_for(live):
        raise unknown_predecessor()
    if old:
        _check_version(session, asked, old, None)
    register(session, namespace, name, asked.settings.project)
    plane = get_control_plane(session, living_control_plane(session, namespace, name) or uuid4())
    if not plane.admitted_at:
        admit_resource(session, vault, plane.owner, asked, _any_identity())


def try_scale(session: Session, vault: Vault, namespace: str, name: str, replicas: int) -> None:
    if plane_id := living_control_plane(session, namespace, name):
        lock_control_plane(session, plane_id)
        plane = get_control_plane(session, plane_id)
        if plane.admitted_at and plane.phase != Phase.DELETING and is_applied_with_kubectl(plane):
            TenantWriter(session, vault).scale(plane.owner, replicas)


def _check_version(session: Session, asked: Asked, old: Document, running: str | None) -> None:
    """A tenant that has not been Ready yet may have pods starting, which store objects in their version's form."""
    before = "v" + str(at_path(old, "spec.kubernetes.version")).removeprefix("v")
    wanted = at_path(asked.settings.spec.document(), VERSION_FIELD)
    if wanted and running is None and before in available_versions(session):
        _check_offered(session, wanted, before)


def _check_offered(session: Session, version: str, running: str | None) -> None:
    if faults := list(version_faults(version, available_versions(session), running)):
        raise InvalidError.of(faults)


@cache
def _any_identity() -> Identity:
    """Keys take time to make, and these are never stored."""
    return Identity.generate(utc_now())
