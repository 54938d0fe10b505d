"""The Kubernetes versions on offer. A change here reaches a tenant only when it is upgraded or refreshed."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.errors import AlreadyExistsError, FieldError, NotFoundError, StaleEtagError, WrongStateError
from planeyard_core.models.base import clip
from planeyard_core.models.merge import at_path
from planeyard_core.models.requests import Caller, PageQuery, WriteOptions
from planeyard_core.models.spec.kubernetes import KubernetesSpec
from planeyard_core.models.tenant import ManagedBy
from planeyard_core.models.version import OfferedVersion, VersionCreate, VersionImages, VersionPage
from planeyard_core.services.idempotency import Replays
from planeyard_core.services.paging import fetch_page
from planeyard_core.services.version_rows import apply_version, locked_version, patch_images, version_etag, version_view
from planeyard_core.store import work
from planeyard_core.store.database import Database
from planeyard_core.store.tables import PlanRow, TenantRow, VersionRow
from planeyard_core.store.vault import Vault


class VersionService:
    def __init__(self, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault

    def create(self, caller: Caller, request: VersionCreate, options: WriteOptions) -> OfferedVersion:
        with self._database.transaction(dry_run=options.dry_run) as session:
            replays = Replays(session, self._vault, caller, options.idempotency_key)
            return replays.once(["create version", request.document()], OfferedVersion, lambda: _add(session, request))

    def get(self, name: str) -> OfferedVersion:
        with self._database.transaction() as session:
            return version_view(_find(session, name, WriteOptions()))

    def list(self, query: PageQuery) -> VersionPage:
        with self._database.transaction() as session:
            page, token = fetch_page(session, select(VersionRow), VersionRow.position, query, "versions")
            return VersionPage(items=[version_view(row) for row in page], next_page_token=token)

    def update(self, name: str, patch: VersionImages, options: WriteOptions) -> OfferedVersion:
        with self._database.transaction(dry_run=options.dry_run) as session:
            row = _find(session, name, options)
            patch_images(row, patch.document())
            return version_view(row)

    def delete(self, name: str, options: WriteOptions) -> OfferedVersion:
        """Tenants that run it go on running it."""
        with self._database.transaction(dry_run=options.dry_run) as session:
            row = _find(session, name, options)
            for plan in session.scalars(select(PlanRow).order_by(PlanRow.name)):
                if (at_path(plan.spec, "kubernetes.version") or KubernetesSpec().version) == row.name:
                    raise WrongStateError("VersionInUse", f"New tenants of the plan '{plan.name}' get {row.name}.")
            session.delete(row)
            return version_view(row)


def _add(session: Session, request: VersionCreate) -> OfferedVersion:
    if locked_version(session, request.name):
        raise AlreadyExistsError("NameTaken", f"{request.name} is on offer already.", [FieldError("name", "is taken")])
    row = apply_version(session, request)
    # A resource may have been waiting for it.
    work.mark_tenants_due(session, TenantRow.managed_by == ManagedBy.KUBERNETES, TenantRow.deleted_at.is_(None))
    session.flush()
    return version_view(row)


def _find(session: Session, name: str, options: WriteOptions) -> VersionRow:
    row = locked_version(session, "v" + name.removeprefix("v")) if name.isprintable() else None
    if row is None:
        raise NotFoundError("VersionNotFound", f"The version {clip(name)!a} is not on offer.")
    if options.etags is not None and version_etag(row) not in options.etags:
        raise StaleEtagError("StaleEtag", "The version has changed since it was read. Read it again and retry.")
    return row
