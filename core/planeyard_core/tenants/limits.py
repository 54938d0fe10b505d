"""Enforces a tenant's plan and its project's quota. These are read as they are today, and bind only a change."""

from sqlalchemy.orm import Session

from planeyard_core.control_planes.effective import spec_of
from planeyard_core.errors import FieldError, ForbiddenError, InvalidError, WrongStateError
from planeyard_core.models.base import Document
from planeyard_core.plans.member_fields import Allowance, MemberField
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.projects.repository import quota_use
from planeyard_core.projects.schemas import ProjectQuota
from planeyard_core.tenants.schemas import ManagedBy
from planeyard_core.tenants.tables import TenantRow

_PROVIDERS = "is the provider's to set"


def allowance_of(session: Session, plan: PlanRow) -> Allowance | None:
    """Returns what the caller may set on this plan, or None if the caller may set anything."""
    return Allowance(plan.member_fields) if member_of(session) else None


def require_allowed(session: Session, plan: PlanRow, before: Document, after: Document, leaving: PlanRow) -> None:
    if allowance := allowance_of(session, plan):
        earlier = None if leaving is plan else allowance_of(session, leaving)
        if faults := list(allowance.faults(before, after, earlier)):
            listed = InvalidError.of(faults)
            raise ForbiddenError("FieldNotAllowed", listed.message, listed.errors)


def require_provider(session: Session, field: str) -> None:
    if member_of(session):
        raise ForbiddenError.about(field, "FieldNotAllowed", _PROVIDERS)


def placement_faults(row: TenantRow) -> list[FieldError]:
    """Checks that a new plan allows the tenant's datastore. A move pauses the tenant, so it has to be asked for."""
    plan = row.plan
    allowed = [plan.spec["dataStore"]] if "dataStore" in plan.spec else plan.data_stores
    if not allowed or row.control_plane.datastore.name in allowed or "dataStore" in row.spec:
        return []
    cause = (
        f"is not for the datastore '{row.control_plane.datastore.name}'; the provider has to name one in spec.dataStore"
    )
    return [FieldError("plan", f"'{plan.name}' {cause}")]


def is_counted(row: TenantRow) -> bool:
    """A resource that names no project and no plan is the provider's own, and is under no limit."""
    return row.managed_by == ManagedBy.API or bool(row.names_its_owner)


def enforce_limits(session: Session, row: TenantRow, *, is_new: bool = False, has_new_plan: bool = False) -> None:
    plan, before, wanted = (
        row.plan,
        0 if is_new else row.wanted_replicas,
        spec_of(row.control_plane).control_plane.deployment.replicas,
    )
    row.wanted_replicas = wanted
    if not is_counted(row):
        return
    if (is_new or has_new_plan or wanted != before) and not plan.min_replicas <= wanted <= plan.max_replicas:
        span = f"from {plan.min_replicas} to {plan.max_replicas}"
        raise InvalidError.at(MemberField.REPLICAS, f"must be {span} on the plan '{plan.name}'")
    if is_new or wanted > before:
        require_quota(session, row, is_new=is_new, grows=wanted > before)


def require_quota(session: Session, row: TenantRow, *, is_new: bool, grows: bool) -> None:
    project = row.project
    if not is_new:
        # A creation has held this lock from its start.
        session.refresh(project, with_for_update={"key_share": True})
    if not project.quota:
        return
    quota, used = ProjectQuota.parse(project.quota), quota_use(session, [project.id])[project.id]
    if is_new and quota.tenants is not None and used.tenants > quota.tenants:
        cause = f"'{project.name}' may have {quota.tenants} tenant(s), and has {used.tenants - 1}"
        raise WrongStateError.about("project", "ProjectQuotaExceeded", cause)
    if grows and quota.replicas is not None and used.replicas > quota.replicas:
        cause = f"the project '{project.name}' may have {quota.replicas} in all, and this would make {used.replicas}"
        raise WrongStateError.about(MemberField.REPLICAS, "ProjectQuotaExceeded", cause)
