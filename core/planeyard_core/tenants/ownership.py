"""Gives a tenant to another project or plan, without a change that would restart its pods.

The caller holds the control plane's lock.
"""

from contextlib import suppress

from sqlalchemy import func, select, true, update
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import launch_backup, new_backup, require_backups_possible
from planeyard_core.backups.tables import BackupRow
from planeyard_core.control_planes.creation import copy_plan_limits
from planeyard_core.control_planes.effective import pod_security_of
from planeyard_core.control_planes.names import shares_namespace, store_with_names
from planeyard_core.control_planes.repository import note_owner
from planeyard_core.credentials.repository import revoke_grants
from planeyard_core.credentials.tables import GrantRow
from planeyard_core.errors import InvalidError, WrongStateError
from planeyard_core.events.repository import record_about
from planeyard_core.events.schemas import EventType
from planeyard_core.manifests.schemas import ANNOTATIONS, PROJECT_ANNOTATION
from planeyard_core.operations.repository import supersede_operation
from planeyard_core.operations.schemas import OperationKind
from planeyard_core.plans.repository import chosen_plan, no_such_plan
from planeyard_core.plans.tables import PlanRow
from planeyard_core.projects.repository import chosen_project, no_such_project
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.merging.switches import with_only_its_own_addons
from planeyard_core.tenants.limits import enforce_limits, is_counted, placement_faults
from planeyard_core.tenants.refresh import next_plan
from planeyard_core.tenants.schemas import ManagedBy, Transfer
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import queue, touch
from planeyard_core.usage.repository import THIS_SECOND, meter
from planeyard_core.usage.tables import FormerOwnerRow
from planeyard_core.workflows.repository import require_no_workflow

_OLD_WAYS_IN = (
    "What the former project has made inside the tenant still works, such as service-account tokens, nodes and the "
    "OIDC and audit settings. To shut those out, change the settings, and rotate its CA and its service-account key."
)
_SHARED_NAMESPACE = "Whoever can read the Secrets in its namespace stays an admin of it, even after a rotation."


def transfer_tenant(session: Session, row: TenantRow, request: Transfer) -> None:
    """Makes the tenant that project's, and the API's."""
    plane, was_counted, was_applied = row.control_plane, is_counted(row), row.managed_by == ManagedBy.KUBERNETES
    require_no_workflow(session, row)
    require_transferable(row)
    project, plan = _project_named(session, request.project, "project"), next_plan(session, row, request.plan)
    is_new_owner = project.id != row.project.id
    if not (is_new_owner or was_applied):
        raise WrongStateError.about("project", "AlreadyThere", f"the tenant is in '{project.name}'")
    if plan:
        _take_limits(row, plan)
    if was_applied:
        _leave_resource(row)
    if (plan or was_applied) and (row.plan.spec, row.plan.manifests_id) != (plane.plan_spec, plane.plan_manifests_id):
        # No plan has this edition, so the tenant shows as one that a refresh would change.
        plane.plan_edition = 0
    # This comes first, so that the project which has started the operation hears of its end.
    supersede_operation(session, row)
    warnings = change_project(session, row, project, request.name, ManagedBy.API)
    if plan and (faults := placement_faults(row)):
        raise InvalidError.of(faults)
    enforce_limits(session, row, is_new=is_new_owner or not was_counted, has_new_plan=bool(plan))
    touch(row)
    queue(session, row, OperationKind.TRANSFER, warnings)
    if is_new_owner:
        _back_up_for_new_owner(session, row)


def require_transferable(row: TenantRow) -> None:
    if row.managed_by == ManagedBy.KUBERNETES and (controller := row.control_plane.resource_controller):
        message = f"{controller} writes its resource, and would fight the API over the spec."
        advice = f"Give the resource the annotation {PROJECT_ANNOTATION} instead."
        raise WrongStateError("ManagedByController", f"{message} {advice}")


def take_named_owner(session: Session, row: TenantRow, project_name: str | None, plan_name: str | None) -> bool:
    """Follows the annotations of a resource. Returns whether the tenant is new to the limits that it is now under.

    One that is left out changes nothing, since a controller may replace all of a resource's annotations.
    """
    is_new = bool(project_name or plan_name) and not row.names_its_owner
    row.names_its_owner |= is_new
    if plan_name not in (None, row.plan.name):
        if (plan := chosen_plan(session, plan_name)) is None:
            cause = no_such_plan(session, plan_name).message
            raise InvalidError.at(f"metadata.annotations.{ANNOTATIONS['plan']}", cause)
        _take_limits(row, plan)
        touch(row)
        record_about(session, row, EventType.TENANT_UPDATED, {"fields": ["plan"], "plan": plan.name})
        meter(session, row)
    project = _project_named(session, project_name or row.project.name, f"metadata.annotations.{PROJECT_ANNOTATION}")
    if project.id == row.project.id:
        return is_new
    if row.control_plane.admitted_at:
        supersede_operation(session, row)
    warnings = change_project(session, row, project, None, row.managed_by)
    if row.control_plane.admitted_at:
        touch(row)
        queue(session, row, OperationKind.TRANSFER, warnings)
        _back_up_for_new_owner(session, row)
    return True


def change_project(
    session: Session, row: TenantRow, project: ProjectRow, name: str | None, managed_by: ManagedBy
) -> list[str]:
    """Changes all that its name must be unique within at once. Returns warnings."""
    is_new_owner = project.id != row.project.id
    if is_new_owner:
        revoke_grants(session, row, true())
        # The new project lists the revoked grants too, and must not learn who the former one's people are.
        session.execute(update(GrantRow).filter_by(tenant_id=row.id).values(name=None, key_id=None, key_name=None))
        record_about(session, row, EventType.TENANT_TRANSFERRED, {"direction": "out"})
        _split_usage(session, row)
    row.project, row.name, row.managed_by = project, name or row.name, managed_by
    store_with_names(session, row.control_plane)
    note_owner(session, row.control_plane)
    record_about(session, row, EventType.TENANT_TRANSFERRED, {"direction": "in", "plan": row.plan.name})
    if not is_new_owner:
        return []
    return [_OLD_WAYS_IN, *([_SHARED_NAMESPACE] if shares_namespace(row.control_plane) else ())]


def _project_named(session: Session, name: str, field: str) -> ProjectRow:
    if project := chosen_project(session, name):
        return project
    raise InvalidError.at(field, no_such_project(name).message)


def _take_limits(row: TenantRow, plan: PlanRow) -> None:
    row.plan = plan
    copy_plan_limits(row.control_plane, plan)


def _leave_resource(row: TenantRow) -> None:
    """Keeps the settings in force as they are, in the layers where a tenant of the API has them."""
    plane = row.control_plane
    # A resource's absent addon is off, and must stay so when a refresh brings the plan's.
    row.spec = with_only_its_own_addons(row.spec, row.plan.spec)
    # The level came from its namespace, and was nobody's choice. A refresh brings the plan's.
    plane.plan_pod_security, row.pod_security = pod_security_of(plane), None


def _split_usage(session: Session, row: TenantRow) -> None:
    now, position = session.execute(
        select(THIS_SECOND, func.nextval(func.pg_get_serial_sequence("tenants", "position")))
    ).one()
    session.add(
        FormerOwnerRow(
            position=position,
            tenant_id=row.id,
            project_id=row.project.id,
            tenant_name=row.name,
            tenant_external_id=row.external_id,
            started_at=row.owned_since,
            ended_at=now,
        )
    )
    row.owned_since = now


def _back_up_for_new_owner(session: Session, row: TenantRow) -> None:
    """If the database is lost, a tenant's backups go to the project that the newest of their files names."""
    if session.scalar(select(BackupRow.id).filter_by(tenant_id=row.id, deleted_at=None).limit(1)):
        with suppress(WrongStateError):
            require_backups_possible(row)
            launch_backup(session, new_backup(row, str(row.control_plane.cluster.backup_url)))
