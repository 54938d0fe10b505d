"""Says which actions a tenant's present state forbids, so that nobody is offered what could only fail or do nothing.

It asks the same checks as the actions themselves. Those still decide, since the state can change in between.
"""

from collections.abc import Callable

from sqlalchemy.orm import Session

from planeyard_core.backups.repository import require_backup_can_start, require_backups_possible
from planeyard_core.clusters.repository import living_clusters
from planeyard_core.control_planes.effective import spec_of
from planeyard_core.control_planes.schemas import Phase
from planeyard_core.credentials.repository import require_room_for_nodes
from planeyard_core.datastores.repository import available_datastores, public_spec
from planeyard_core.datastores.rules import why_not_copyable
from planeyard_core.errors import UnavailableError, WrongStateError
from planeyard_core.models.member_messages import member_refusal
from planeyard_core.platform.caller import member_of
from planeyard_core.spec.rules.changes import version_faults
from planeyard_core.tenants.ownership import require_transferable
from planeyard_core.tenants.refresh import require_plan_to_take
from planeyard_core.tenants.relocation import require_can_leave
from planeyard_core.tenants.repository import require_admitted, require_living, require_running, require_unprotected
from planeyard_core.tenants.schemas import Action, TenantState
from planeyard_core.tenants.tables import TenantRow
from planeyard_core.tenants.writer import require_editable
from planeyard_core.versions.repository import available_versions
from planeyard_core.workflows.repository import require_no_workflow, yields_to_suspension
from planeyard_core.workflows.transfers import require_transfer_can_start

_Check = Callable[[TenantRow], None]
_NO_STORE = "The tenant's objects cannot be copied to any other datastore that its cluster reaches."


def state_of(session: Session, row: TenantRow) -> TenantState:
    plane = row.control_plane
    spec, offered = spec_of(plane), available_versions(session)
    versions = [
        version
        for version in dict.fromkeys([*offered, *filter(None, [plane.running_version])])
        if version != spec.kubernetes.version and not any(version_faults(version, offered, plane.running_version))
    ]
    stores = [
        name
        for name, store in available_datastores(session).items()
        if store.id != plane.datastore.id
        and plane.cluster.reaches(name)
        and public_spec(store).driver.capabilities.can_copy
    ]
    clusters = [
        one.name for one in living_clusters(session) if one is not plane.cluster and one.reaches(plane.datastore.name)
    ]
    refusals = {}
    for action, checks in _checks(session, row, versions, stores, clusters).items():
        try:
            for check in checks:
                check(row)
        except (WrongStateError, UnavailableError) as error:
            refusals[action] = (member_refusal(error) if member_of(session) else error).message
    return TenantState(
        refusals=refusals,
        versions=versions,
        data_stores=stores,
        clusters=clusters,
        suspension=row.suspension,
    )


def _checks(
    session: Session, row: TenantRow, versions: list[str], stores: list[str], clusters: list[str]
) -> dict[Action, tuple[_Check, ...]]:
    def is_idle(tenant: TenantRow) -> None:
        require_no_workflow(session, tenant)

    plan, replicas = row.plan, spec_of(row.control_plane).control_plane.deployment.replicas
    is_stopped, is_suspended = row.asleep or not replicas, row.suspension is not None
    can_act, can_edit = (require_living, require_admitted, is_idle), (require_editable, is_idle)
    not_suspended = _needs(not is_suspended, "The tenant is suspended. Only its provider can resume it.")
    has_other_count = not plan.min_replicas == plan.max_replicas == replicas
    return {
        Action.SCALE: (
            *can_edit,
            _needs(has_other_count, f"The plan '{plan.name}' allows no other number of replicas."),
        ),
        Action.UPGRADE: (*can_edit, _needs(versions, "No other version is on offer for the tenant.")),
        Action.SLEEP: (*can_edit, not_suspended, _needs(not is_stopped, "The tenant is asleep already.")),
        Action.WAKE: (*can_edit, not_suspended, _needs(is_stopped, "The tenant is awake already.")),
        Action.BACK_UP: (require_living, lambda tenant: require_backup_can_start(session, tenant)),
        Action.SCHEDULE_BACKUPS: (require_editable, require_backups_possible),
        Action.RESTORE: (*can_act, require_backups_possible, require_transfer_can_start),
        Action.MOVE: (*can_edit, require_transfer_can_start, _needs(_can_copy(row) and stores, _NO_STORE)),
        Action.RELOCATE: (*can_edit, require_can_leave, _needs(clusters, "No other cluster reaches its datastore.")),
        Action.TRANSFER: (*can_act, require_transferable),
        Action.EDIT_SPEC: can_edit,
        Action.EDIT_SETTINGS: (require_editable,),
        Action.REFRESH: (*can_edit, require_plan_to_take),
        Action.ROTATE: can_act,
        Action.SUSPEND: (
            *(require_living, require_admitted, _needs(not is_suspended, "The tenant is suspended already.")),
            *(() if yields_to_suspension(session, row) else (is_idle,)),
        ),
        Action.RESUME: (*can_act, _needs(is_suspended, "The tenant is not suspended.")),
        Action.ISSUE_CREDENTIAL: (require_running,),
        Action.ISSUE_JOIN_TOKEN: (require_running, require_room_for_nodes),
        Action.DELETE: (
            require_unprotected,
            *(() if row.control_plane.phase == Phase.DELETING else (require_editable,)),
        ),
    }


def _can_copy(row: TenantRow) -> bool:
    plane = row.control_plane
    return why_not_copyable(spec_of(plane), public_spec(plane.datastore).driver) is None


def _needs(condition: object, otherwise: str) -> _Check:
    def check(_: TenantRow) -> None:
        if not condition:
            raise WrongStateError("NothingToDo", otherwise)

    return check
