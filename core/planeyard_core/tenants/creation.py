"""Makes a new tenant's row, with its project, its plan and a new control plane."""

from uuid import UUID

from sqlalchemy.orm import Session

from planeyard_core.clusters.repository import get_cluster
from planeyard_core.control_planes.creation import Offer, copy_plan, load_offer, new_control_plane, not_seeded
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.plans.repository import chosen_plan, no_such_plan
from planeyard_core.plans.tables import PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.named import existing_or_new, living
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import chosen_project, no_such_project, project_name, save_project
from planeyard_core.projects.schemas import DEFAULT_PROJECT, ProjectSettings
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy, TenantCreate
from planeyard_core.tenants.tables import TenantRow


def new_tenant_row(session: Session, vault: Vault, request: TenantCreate) -> tuple[TenantRow, Offer, list[FieldError]]:
    """Returns a new row on any cluster, what it can be placed on, and the faults found.

    With faults the row has placeholders, and serves only to check its spec.
    """
    faults, name = [], project_name(session, request.project)
    if (project := chosen_project(session, name)) is None:
        faults.append(no_such_project(name))
    if (plan := chosen_plan(session, request.plan)) is None:
        faults.append(no_such_plan(session, request.plan))
    if faults and member_of(session):
        raise InvalidError.of(faults)
    if plan is None:
        plan = PlanRow(spec={}, egress_cidrs=[], data_stores=[], clusters=[], pod_security=PodSecurity.RESTRICTED)

    offer = load_offer(session)
    cluster = next((one for one in offer.clusters if plan.may_use(one.name)), offer.clusters[0])
    plane = new_control_plane(offer, request.name, plan, cluster)
    row = _row_around(plane, request.name, project or ProjectRow(), plan, ManagedBy.API)
    copy_plan(row.control_plane, plan, vault)
    return row, offer, faults


def new_claiming_row(asked: TenantRow, plane: ControlPlaneRow) -> TenantRow:
    """Makes the row again around a warm control plane, since a tenant has its control plane's id."""
    return _row_around(plane, asked.name, asked.project, asked.plan, ManagedBy.API)


def new_applied_row(session: Session, namespace: str, name: str, project: str | None = None) -> TenantRow:
    """Makes the row for a resource.

    That has its whole spec, so the plan gives only its limits and its backup schedule.
    """
    owner = (chosen_project(session, project) if project and project.isprintable() else None) or providers_project(
        session
    )
    row = new_bare_row(session, name, owner, default_plan(session), ManagedBy.KUBERNETES)
    row.control_plane.namespace, row.control_plane.plan_pod_security = namespace, PodSecurity.PRIVILEGED
    return row


def new_erased_row(session: Session, tenant_id: UUID, name: str, project: ProjectRow) -> TenantRow:
    """Makes the row of an erased tenant that is known only from its backups."""
    row = new_bare_row(session, name, project, default_plan(session), ManagedBy.API, tenant_id)
    plane = row.control_plane
    # It gets no operation for its creation.
    row.generation, plane.phase, plane.purging = 0, Phase.DELETING, True
    row.deleted_at = plane.deleted_at = plane.erased_at = row.created_at
    return row


def default_plan(session: Session) -> PlanRow:
    """Returns the default plan, or the first by name if none is the default."""
    if plan := session.scalar(living(PlanRow).order_by(~PlanRow.is_default, PlanRow.name).limit(1)):
        return plan
    raise not_seeded()


def providers_project(session: Session) -> ProjectRow:
    """Returns the project for a tenant whose owner is not known. It is never a customer's, whose keys would open it."""
    if (project := chosen_project(session, DEFAULT_PROJECT)) is None:
        project = existing_or_new(session, ProjectRow, DEFAULT_PROJECT)
        if not project.revision:
            save_project(session, project, ProjectSettings())
    return project


def new_bare_row(
    session: Session, name: str, project: ProjectRow, plan: PlanRow, managed_by: ManagedBy, known_id: UUID | None = None
) -> TenantRow:
    plane = new_control_plane(load_offer(session), name, plan, get_cluster(session, None), known_id)
    return _row_around(plane, name, project, plan, managed_by)


def _row_around(
    plane: ControlPlaneRow, name: str, project: ProjectRow, plan: PlanRow, managed_by: ManagedBy
) -> TenantRow:
    now = utc_now()
    return TenantRow(
        id=plane.id,
        control_plane=plane,
        name=name,
        project=project,
        plan=plan,
        managed_by=managed_by,
        created_at=now,
        labels={},
        deletion_protection=False,
        spec={},
        generation=1,
        revision=1,
        updated_at=now,
        names_its_owner=False,
        asleep=False,
        wanted_replicas=0,
    )
