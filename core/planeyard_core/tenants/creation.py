"""Makes a new tenant's row: its project, plan and cluster, and the names that it will keep."""

import secrets
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from planeyard_core.clusters.tables import ClusterRow
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.datastores.tables import DataStoreRow
from planeyard_core.errors import FieldError, InvalidError, WrongStateError
from planeyard_core.plans.repository import chosen_plan, no_such_plan, plan_files
from planeyard_core.plans.tables import PLAN_FILES, PlanRow
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.named import existing_or_new, living
from planeyard_core.platform.vault import Vault
from planeyard_core.projects.repository import chosen_project, no_such_project, project_name, save_project
from planeyard_core.projects.schemas import DEFAULT_PROJECT, ProjectSettings
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.images import IMAGES
from planeyard_core.spec.merging.layers import RENDER_REVISION, current_defaults
from planeyard_core.spec.security import PodSecurity
from planeyard_core.tenants.schemas import ManagedBy, TenantCreate
from planeyard_core.tenants.tables import TenantRow


def place_tenant(session: Session, vault: Vault, request: TenantCreate) -> tuple[TenantRow, list[FieldError]]:
    """With faults the row has stand-ins, and serves only to find the faults of its spec too."""
    faults, name = [], project_name(session, request.project)
    if (project := chosen_project(session, name)) is None:
        faults.append(no_such_project(name))
    if (plan := chosen_plan(session, request.plan)) is None:
        faults.append(no_such_plan(session, request.plan))
    if faults and member_of(session):
        raise InvalidError.of(faults)
    if plan is None:
        plan = PlanRow(spec={}, egress_cidrs=[], data_stores=[], pod_security=PodSecurity.RESTRICTED)

    row = _new_row(session, request.name, project or ProjectRow(), plan, ManagedBy.API)
    row.namespace = own_namespace(row)
    copy_plan(row, vault)
    return row, faults


def copy_plan(row: TenantRow, vault: Vault) -> None:
    plan = row.plan
    row.plan_spec, row.plan_pod_security = plan.spec, plan.pod_security
    files = plan_files(plan, vault)
    row.sealed_plan_files = vault.seal(PLAN_FILES, row.id, files) if files else None


def copy_plan_limits(row: TenantRow) -> None:
    plan = row.plan
    row.plan_egress_cidrs, row.plan_storage_quota = plan.egress_cidrs, plan.storage_quota
    row.plan_backup_schedule = plan.backup_schedule


def place_resource(session: Session, namespace: str, name: str) -> TenantRow:
    """A resource is its whole spec, so it takes from its plan only its limits and its backup schedule."""
    row = _new_row(session, name, providers_project(session), default_plan(session), ManagedBy.KUBERNETES)
    row.namespace, row.plan_spec, row.plan_pod_security = namespace, {}, PodSecurity.PRIVILEGED
    return row


def place_erased(session: Session, tenant_id: UUID, name: str, project: ProjectRow) -> TenantRow:
    """The row of a tenant that is known only from its backups."""
    row = _new_row(session, name, project, default_plan(session), ManagedBy.API, tenant_id)
    row.namespace, row.plan_spec, row.plan_pod_security = own_namespace(row), {}, PodSecurity.RESTRICTED
    row.phase, row.purging, row.deleted_at, row.erased_at = Phase.DELETING, True, row.created_at, row.created_at
    return row


def default_plan(session: Session) -> PlanRow:
    """Or any, if none is the default."""
    if plan := session.scalar(living(PlanRow).order_by(~PlanRow.is_default, PlanRow.name).limit(1)):
        return plan
    raise _not_seeded()


def providers_project(session: Session) -> ProjectRow:
    """For a tenant whose owner is not known. It is never a customer's, whose keys would then open the tenant."""
    if (project := chosen_project(session, DEFAULT_PROJECT)) is None:
        project = existing_or_new(session, ProjectRow, DEFAULT_PROJECT)
        if not project.revision:
            save_project(session, project, ProjectSettings())
    return project


def own_namespace(row: TenantRow) -> str:
    return f"tenant-{row.resource_name[:40].rstrip('-')}-{row.id.hex[:12]}"


def unused_names(storage: str, login: str) -> tuple[str, str]:
    """For new storage and its login, which nothing that is left of the former ones can be mistaken for."""
    mark = secrets.token_hex(4)
    return f"{storage[:23]}_{mark}", f"{login[:23]}_{mark}"


def own_storage_name(tenant_id: UUID) -> str:
    """32 characters and a leading letter suit every kind of datastore as a login."""
    return f"t{tenant_id.hex[:31]}"


def _not_seeded() -> WrongStateError:
    message = "This installation has no plan or no datastore yet. Run `planeyard admin seed`."
    return WrongStateError("NotSeeded", message)


def _new_row(
    session: Session, name: str, project: ProjectRow, plan: PlanRow, managed_by: ManagedBy, known_id: UUID | None = None
) -> TenantRow:
    cluster, any_store = session.scalar(select(ClusterRow)), session.scalar(select(DataStoreRow).limit(1))
    if not (cluster and any_store):
        raise _not_seeded()
    tenant_id, now = known_id or uuid4(), utc_now()
    row = TenantRow(
        id=tenant_id,
        name=name,
        project=project,
        plan=plan,
        cluster=cluster,
        # A stand-in, until the tenant is admitted.
        datastore=any_store,
        managed_by=managed_by,
        created_at=now,
        labels={},
        deletion_protection=False,
        spec={},
        generation=0,
        revision=1,
        updated_at=now,
        asleep=False,
        wanted_replicas=0,
        defaults=current_defaults(cluster.service_type, cluster.node_port_address),
        images=IMAGES,
        node_ports={},
        render_revision=RENDER_REVISION,
        resource_name=name,
        storage_name=own_storage_name(tenant_id),
        storage_user=own_storage_name(tenant_id),
        phase=Phase.PROVISIONING,
        conditions=[],
    )
    copy_plan_limits(row)
    return row
