"""Chooses and stores projects, and counts what each uses."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ScalarSelect, bindparam, func, select
from sqlalchemy.orm import Session

from planeyard_core.control_planes.schemas import Phase
from planeyard_core.errors import FieldError, InvalidError, WrongStateError
from planeyard_core.events.repository import changed_fields, record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.named import existing_or_new, living, revise
from planeyard_core.projects.schemas import DEFAULT_PROJECT, ProjectSettings, QuotaUse
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import SummaryRow

_CHOSEN = living(ProjectRow).filter_by(name=bindparam("name")).with_for_update(key_share=True)


def project_name(session: Session, given: str | None) -> str:
    member = member_of(session)
    return given or (str(member.project) if member else DEFAULT_PROJECT)


def chosen_project(session: Session, name: str) -> ProjectRow | None:
    """Returns the project, locked so that it is not deleted meanwhile and one request at a time counts its quota."""
    rows = _CHOSEN.filter_by(id=member.project_id) if (member := member_of(session)) else _CHOSEN
    return session.scalar(rows, {"name": name}, execution_options={"populate_existing": True})


def newest_project_named(name: str) -> ScalarSelect[UUID]:
    """Selects the id of the project that has this name, or had it last. An earlier one was another customer."""
    return (
        select(ProjectRow.id)
        .filter_by(name=name)
        .order_by(ProjectRow.position.desc())
        .limit(1)
        .correlate(None)
        .scalar_subquery()
    )


def no_such_project(name: str) -> FieldError:
    return FieldError("project", f"there is no project '{name}'")


def project_settings(row: ProjectRow) -> Document:
    return {"externalId": row.external_id, "quota": row.quota, "privatePlans": row.private_plans}


def save_project(session: Session, row: ProjectRow, settings: ProjectSettings) -> None:
    named = living(PlanRow).where(PlanRow.name.in_(settings.private_plans)).with_for_update(read=True, key_share=True)
    known = {plan.name for plan in session.scalars(named)}
    if unknown := [(index, name) for index, name in enumerate(settings.private_plans) if name not in known]:
        raise InvalidError.of([FieldError(f"privatePlans[{i}]", f"there is no plan '{name}'") for i, name in unknown])
    before = project_settings(row)
    row.external_id, row.private_plans = settings.external_id, settings.private_plans
    row.quota = settings.quota.model_dump(exclude_none=True)
    if fields := changed_fields(before, project_settings(row)):
        data: Document = {"name": row.name, "externalId": row.external_id}
        if revise(session, row):
            record(session, EventType.PROJECT_CREATED, row.id, data, row)
        else:
            record(session, EventType.PROJECT_UPDATED, row.id, data | {"fields": fields}, row)


def reopen_project(session: Session, row: ProjectRow) -> None:
    """Locks the project of a tenant that comes back. If it was deleted it comes back too, without its keys."""
    session.refresh(row, with_for_update={"key_share": True})
    if row.deleted_at is None:
        return
    if existing_or_new(session, ProjectRow, row.name).revision:
        message = f"The tenant's project was deleted, and another has its name now, '{row.name}'."
        raise WrongStateError("ProjectDeleted", message)
    row.deleted_at = None
    revise(session, row)
    record(session, EventType.PROJECT_CREATED, row.id, {"name": row.name, "externalId": row.external_id}, row)


def quota_use(session: Session, project_ids: Collection[UUID]) -> dict[UUID, QuotaUse]:
    """Counts each project's tenants and replicas.

    A tenant stops counting when its deletion is accepted. One applied with kubectl counts only if it has named its
    project or its plan.
    """
    sums = (
        select(SummaryRow.project_id, func.count(), func.sum(SummaryRow.wanted_replicas))
        .where(SummaryRow.project_id.in_(project_ids))
        .where((SummaryRow.managed_by == ManagedBy.API) | SummaryRow.names_its_owner)
        .where(SummaryRow.phase != Phase.DELETING)
        .group_by(SummaryRow.project_id)
    )
    used = {found: QuotaUse(tenants=tenants, replicas=replicas) for found, tenants, replicas in session.execute(sums)}
    return defaultdict(lambda: QuotaUse(tenants=0, replicas=0), used)
