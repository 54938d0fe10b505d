"""Serves the available Kubernetes versions. A change here reaches a tenant only when it is upgraded or refreshed."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.clusters.defaults import default_version
from planeyard_core.control_planes.repository import mark_control_planes_due
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import AlreadyExistsError, FieldError, NotFoundError, WrongStateError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.base import clip
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Caller, PageQuery, Role, WriteOptions
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.named import living
from planeyard_core.platform.paging import fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.versions.repository import (
    add_version,
    available_versions,
    locked_version,
    patch_version,
    version_etag,
    version_view,
)
from planeyard_core.versions.schemas import OfferedVersion, VersionCreate, VersionPage, VersionSettings
from planeyard_core.versions.tables import VersionRow


class VersionService(Service):
    @with_impact
    def create(self, caller: Caller, request: VersionCreate, options: WriteOptions) -> OfferedVersion:
        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["create version", request.document()], OfferedVersion, lambda: _add(session, request))

    def get(self, caller: Caller, name: str) -> OfferedVersion:
        with self._acting(caller, Role.VIEWER) as session:
            return version_view(_find(session, name, WriteOptions()))

    def list(self, caller: Caller, query: PageQuery) -> VersionPage:
        with self._acting(caller, Role.VIEWER) as session:
            page, token = fetch_page(session, select(VersionRow), VersionRow.position, query, "versions")
            return VersionPage(items=[version_view(row) for row in page], next_page_token=token)

    @with_impact
    def update(self, caller: Caller, name: str, patch: VersionSettings, options: WriteOptions) -> OfferedVersion:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = _find(session, name, options)
            patch_version(session, row, patch.document())
            return version_view(row)

    @with_impact
    def delete(self, caller: Caller, name: str, options: WriteOptions) -> OfferedVersion:
        """Withdraws the version. Tenants that run it go on running it."""
        with self._acting(caller, Role.ADMIN, options) as session:
            row = _find(session, name, options)
            if cause := _in_use(session).get(row.name):
                raise WrongStateError("VersionInUse", cause)
            session.delete(row)
            record(session, EventType.VERSION_DELETED, row.name, {"name": row.name})
            return version_view(row)

    def in_use(self, caller: Caller) -> dict[str, str]:
        """Returns the names of those that cannot be withdrawn, each with the cause."""
        with self._acting(caller, Role.ADMIN) as session:
            return _in_use(session)


def _add(session: Session, request: VersionCreate) -> OfferedVersion:
    if locked_version(session, request.name):
        raise AlreadyExistsError("NameTaken", f"{request.name} is on offer already.", [FieldError("name", "is taken")])
    row = add_version(session, request)
    # A resource may have been waiting for it.
    mark_control_planes_due(
        session, ControlPlaneRow.tenant.has(managed_by=ManagedBy.KUBERNETES), ControlPlaneRow.deleted_at.is_(None)
    )
    session.flush()
    return version_view(row)


def _find(session: Session, name: str, options: WriteOptions) -> VersionRow:
    row = locked_version(session, "v" + name.removeprefix("v")) if name.isprintable() else None
    if row is None:
        raise NotFoundError("VersionNotFound", f"The version {clip(name)!a} is not on offer.")
    options.require_etag(version_etag(row), "version")
    return row


def _in_use(session: Session) -> dict[str, str]:
    causes: dict[str, str] = {}
    for plan in session.scalars(living(PlanRow).order_by(PlanRow.name)):
        name = at_path(plan.spec, "kubernetes.version") or default_version(available_versions(session))
        advice = "Give that plan another version first."
        causes.setdefault(name, f"New tenants of the plan '{plan.name}' get {name}. {advice}")
    return causes
