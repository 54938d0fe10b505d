"""Serves projects. The provider changes them, and a project's keys read their own."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from planeyard_core.access.repository import revoke_keys
from planeyard_core.access.tables import ApiKeyRow
from planeyard_core.backups.repository import IS_REQUESTED, visible_backups
from planeyard_core.backups.tables import BackupRow
from planeyard_core.errors import WrongStateError
from planeyard_core.events.repository import record
from planeyard_core.events.schemas import EventType
from planeyard_core.impact.assessment import with_impact
from planeyard_core.models.requests import Caller, Role, WriteOptions
from planeyard_core.platform import work
from planeyard_core.platform.caller import in_scope
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.idempotency import IdempotencyKeys
from planeyard_core.platform.named import find_named, living, named_fields, new_named
from planeyard_core.platform.paging import count_rows, fetch_page
from planeyard_core.platform.service import Service
from planeyard_core.projects.repository import newest_project_named, project_settings, quota_use, save_project
from planeyard_core.projects.schemas import (
    Project,
    ProjectCreate,
    ProjectPage,
    ProjectPatch,
    ProjectQuery,
    ProjectQuota,
    ProjectSettings,
)
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.repository import visible_tenants
from planeyard_core.tenants.tables import TenantRow

_BACKUPS_OUTLIVE_PROJECT = timedelta(days=30)
_SUGGESTIONS = 10


class ProjectService(Service):
    @with_impact
    def create(self, caller: Caller, request: ProjectCreate, options: WriteOptions) -> Project:
        def add() -> Project:
            save_project(session, row := new_named(session, ProjectRow, request.name), request)
            return _views(session, [row])[0]

        with self._acting(caller, Role.ADMIN, options) as session:
            keys = IdempotencyKeys(session, self._vault, caller, options)
            return keys.once(["create project", request.document()], Project, add)

    def get(self, caller: Caller, id_or_name: str) -> Project:
        with self._acting(caller, Role.VIEWER) as session:
            return _views(session, [find_named(session, _visible(session), id_or_name)])[0]

    @with_impact
    def update(
        self, caller: Caller, id_or_name: str, patches: Sequence[ProjectPatch], options: WriteOptions
    ) -> Project:
        """Applies the patches. A quota may fall below what is used, which stops nothing that runs."""
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_named(session, _visible(session), id_or_name, options)
            save_project(session, row, ProjectSettings.parse(project_settings(row)).patched(patches))
            return _views(session, [row])[0]

    @with_impact
    def delete(self, caller: Caller, id_or_name: str, options: WriteOptions) -> Project:
        with self._acting(caller, Role.ADMIN, options) as session:
            row = find_named(session, _visible(session), id_or_name, options)
            if session.scalar(visible_tenants(session).filter_by(project_id=row.id).limit(1)):
                raise WrongStateError(
                    "ProjectInUse", "The project has tenants. Transfer them, or delete them and wait until they are gone."
                )
            _let_backups_go(session, row)
            row.deleted_at = utc_now()
            revoke_keys(session, select(ApiKeyRow).filter_by(project_id=row.id))
            record(session, EventType.PROJECT_DELETED, row.id, {"name": row.name, "externalId": row.external_id}, row)
            return _views(session, [row])[0]

    def list(self, caller: Caller, query: ProjectQuery) -> ProjectPage:
        with self._acting(caller, Role.VIEWER) as session:
            page, token = fetch_page(session, _matching(session, query), ProjectRow.position, query, "projects")
            return ProjectPage(items=_views(session, page), next_page_token=token)

    def count(self, caller: Caller, query: ProjectQuery) -> int:
        with self._acting(caller, Role.VIEWER) as session:
            return count_rows(session, _matching(session, query))

    def suggest(self, caller: Caller, text: str) -> dict[str, str | None]:
        """Returns the names of the projects that match best, each with its external id."""
        name, wanted = ProjectRow.name, text.lower()
        is_exact = (name == wanted) | func.coalesce(func.lower(ProjectRow.external_id) == wanted, False)
        best_first = (is_exact.desc(), name.startswith(wanted, autoescape=True).desc(), name)
        with self._acting(caller, Role.VIEWER) as session:
            rows = _visible(session).where(_is_found_by(text)).order_by(*best_first).limit(_SUGGESTIONS)
            return {row.name: row.external_id for row in session.scalars(rows)}

    def has_existed(self, caller: Caller, name: str) -> bool:
        """A project that was deleted counts, since its usage and its events can still be asked for."""
        with self._acting(caller, Role.ADMIN) as session:
            return bool(session.scalar(select(newest_project_named(name))))


def _matching(session: Session, query: ProjectQuery) -> Select[ProjectRow]:
    rows = _visible(session)
    if query.external_id:
        rows = rows.filter_by(external_id=query.external_id)
    return rows.where(_is_found_by(query.search)) if query.search else rows


def _is_found_by(text: str) -> ColumnElement[bool]:
    text = text.strip()
    matches = ProjectRow.name.contains(text.lower(), autoescape=True)
    matches |= ProjectRow.external_id.icontains(text, autoescape=True)
    with suppress(ValueError):
        matches |= ProjectRow.id == UUID(text)
    return matches


def _let_backups_go(session: Session, project: ProjectRow) -> None:
    """Refuses if the project has requested backups. Its other backups do not hold up its deletion, and expire later."""
    its = visible_backups(session).where(BackupRow.tenant.has(TenantRow.project_id == project.id))
    if session.scalar(its.where(IS_REQUESTED).limit(1)):
        raise WrongStateError("ProjectInUse", "The project has backups. Delete them first.")
    backups = session.scalars(its).all()
    for backup in backups:
        backup.expires_at = backup.expires_at or utc_now() + _BACKUPS_OUTLIVE_PROJECT
    work.mark_due(session, [backup.id for backup in backups])


def _visible(session: Session) -> Select[ProjectRow]:
    return living(ProjectRow).where(in_scope(session, ProjectRow.id))


def _views(session: Session, rows: Sequence[ProjectRow]) -> list[Project]:
    used = quota_use(session, [row.id for row in rows])
    return [
        Project(
            **named_fields(row),
            external_id=row.external_id,
            quota=ProjectQuota.parse(row.quota),
            used=used[row.id],
            private_plans=row.private_plans,
        )
        for row in rows
    ]
