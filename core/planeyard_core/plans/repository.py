"""Chooses, checks and stores plans. Control planes have copies of their plans, so nothing here changes a tenant."""

from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, insert, or_, select, true
from sqlalchemy.orm import Session

from planeyard_core.backups.repository import NO_BACKUP_URL
from planeyard_core.clusters.defaults import cluster_defaults
from planeyard_core.clusters.repository import backup_url, living_clusters
from planeyard_core.datastores.repository import available_datastores
from planeyard_core.errors import FieldError, InvalidError, LeftToTenant, not_available
from planeyard_core.events.repository import changed_fields, record
from planeyard_core.events.schemas import EventType
from planeyard_core.models.base import Document
from planeyard_core.plans.manifests import Manifests, manifest_faults
from planeyard_core.plans.schemas import PlanSettings
from planeyard_core.plans.tables import PLAN_FILES, PLAN_MANIFESTS, ManifestsRow, PlanRow
from planeyard_core.platform import work
from planeyard_core.platform.caller import member_of
from planeyard_core.platform.database import utc_now
from planeyard_core.platform.named import living, revise
from planeyard_core.platform.vault import Vault
from planeyard_core.pools.repository import open_pool
from planeyard_core.pools.rules import pool_faults
from planeyard_core.projects.tables import ProjectRow
from planeyard_core.spec.files import Files, file_faults, pull_secret_faults
from planeyard_core.spec.merging.layers import effective_spec
from planeyard_core.spec.merging.named_lists import REMOVALS
from planeyard_core.spec.rules import spec_faults
from planeyard_core.spec.rules.changes import version_faults
from planeyard_core.versions.repository import available_versions

# Whoever changes a plan takes this advisory lock first, since a new default changes two plans.
PLANS = "plans"

_COLUMNS = {
    "description": "description",
    "default": "is_default",
    "private": "is_private",
    "spec": "spec",
    "memberFields": "member_fields",
    "minReplicas": "min_replicas",
    "maxReplicas": "max_replicas",
    "podSecurity": "pod_security",
    "dataStores": "data_stores",
    "storageQuota": "storage_quota",
    "backupSchedule": "backup_schedule",
    "egressCidrs": "egress_cidrs",
    "warmPool": "warm_pool",
    "clusters": "clusters",
    "maintenanceWindow": "maintenance_window",
    "autoUpgrade": "auto_upgrade",
}
# Control planes have copies of these.
_COPIED = {"spec", "files", "manifests", "podSecurity", "storageQuota", "backupSchedule", "egressCidrs"}
_LOCKED = living(PlanRow).with_for_update(of=PlanRow, read=True, key_share=True)
_LOCKED_DEFAULT = _LOCKED.where(PlanRow.is_default)


def is_available(session: Session) -> ColumnElement[bool]:
    if not (member := member_of(session)):
        return true()
    listed = select(ProjectRow.id).filter_by(id=member.project_id).where(ProjectRow.private_plans.has_key(PlanRow.name))
    return or_(~PlanRow.is_private, listed.exists())


def chosen_plan(session: Session, name: str | None) -> PlanRow | None:
    """Returns the named plan, or the default if there is no name. It is locked, so that it is not deleted meanwhile."""
    locked = _LOCKED.filter_by(name=name) if name else _LOCKED_DEFAULT
    # Any plan is available to an admin, whose statement then need not be built again.
    if member_of(session):
        locked = locked.where(is_available(session))
    # While the default moves to another plan, the first look can find neither.
    return session.scalar(locked) or session.scalar(locked)


def no_such_plan(session: Session, name: str | None) -> FieldError:
    return not_available(
        "plan", name, (plan.name for plan in session.scalars(living(PlanRow).where(is_available(session))))
    )


def plan_files(row: PlanRow, vault: Vault) -> Files:
    return vault.open(PLAN_FILES, row.id, row.sealed_files) if row.sealed_files else Files()


def open_manifests(session: Session, vault: Vault, manifests_id: UUID | None) -> Manifests:
    if manifests_id is None:
        return {}
    return vault.open(PLAN_MANIFESTS, manifests_id, session.get_one(ManifestsRow, manifests_id).sealed_manifests)


def _add_manifests(session: Session, vault: Vault, manifests: Manifests) -> UUID:
    sealed = vault.seal(PLAN_MANIFESTS, manifests_id := uuid4(), manifests)
    session.execute(insert(ManifestsRow).values(id=manifests_id, sealed_manifests=sealed, created_at=utc_now()))
    return manifests_id


def plan_settings(session: Session, row: PlanRow, vault: Vault) -> Document:
    manifests = {name: one.model_dump() for name, one in open_manifests(session, vault, row.manifests_id).items()}
    columns = {name: getattr(row, column) for name, column in _COLUMNS.items()}
    return columns | {"files": plan_files(row, vault).contents(), "manifests": manifests}


def save_plan(session: Session, vault: Vault, row: PlanRow, settings: PlanSettings) -> None:
    if faults := plan_faults(session, settings):
        raise InvalidError.of(faults)
    if settings.default:
        for former in session.scalars(select(PlanRow).where(PlanRow.is_default, PlanRow.id != row.id)):
            former.is_default = False
            _note_change(session, former, ["default"])
        session.flush()
    before = plan_settings(session, row, vault)
    values = settings.model_dump() | {"spec": settings.spec.document()}
    for name, column in _COLUMNS.items():
        setattr(row, column, values[name])
    # Sealing the same files again would give other bytes, and the warm pool would take that for an edit.
    if (contents := settings.files.contents()) != before["files"]:
        row.sealed_files = vault.seal(PLAN_FILES, row.id, Files.parse(contents)) if settings.files else None
    if values["manifests"] != before["manifests"]:
        row.manifests_id = _add_manifests(session, vault, settings.manifests) if settings.manifests else None
    if fields := changed_fields(before, plan_settings(session, row, vault)):
        row.edition = (row.edition or 0) + bool(_COPIED.intersection(fields))
        _note_change(session, row, fields)
        if row.warm_pool:
            open_pool(session, row)
        work.mark_due(session, [row.id])


def _note_change(session: Session, row: PlanRow, fields: list[str]) -> None:
    if revise(session, row):
        record(session, EventType.PLAN_CREATED, row.id, {"name": row.name})
    else:
        record(session, EventType.PLAN_UPDATED, row.id, {"name": row.name, "fields": fields})


def plan_faults(session: Session, plan: PlanSettings) -> list[FieldError]:
    spec, stores = (
        effective_spec(cluster_defaults(session, plan.clusters), plan.spec.document(), {}, uuid4()),
        available_datastores(session),
    )
    found = list(spec_faults(spec, plan.pod_security))
    faults = [fault for fault in found if not isinstance(fault, LeftToTenant)]
    if plan.warm_pool:
        faults += pool_faults(spec, (fault for fault in found if isinstance(fault, LeftToTenant)))
    faults += [*version_faults(spec.kubernetes.version, available_versions(session)), *file_faults(plan.files, "")]
    faults += [*pull_secret_faults(plan.files, spec), *manifest_faults(plan.manifests)]
    if plan.backup_schedule and not backup_url(session):
        faults.append(FieldError("backupSchedule", NO_BACKUP_URL))
    if plan.spec.remove_from_plan:
        faults.append(FieldError(f"spec.{REMOVALS}", "is for a tenant; leave the item out of the plan"))
    if plan.default and plan.private:
        faults.append(FieldError("private", "cannot be true for the default plan"))
    if (replicas := spec.control_plane.deployment.replicas) < plan.min_replicas:
        faults.append(FieldError("minReplicas", f"cannot be above the plan's own count, {replicas}"))
    if replicas > plan.max_replicas:
        faults.append(FieldError("maxReplicas", f"cannot be below the plan's own count, {replicas}"))
    clusters = [cluster.name for cluster in living_clusters(session)]
    faults += [not_available(f"clusters[{i}]", n, clusters) for i, n in enumerate(plan.clusters) if n not in clusters]
    named = {"spec.dataStore": plan.spec.data_store} | {f"dataStores[{i}]": n for i, n in enumerate(plan.data_stores)}
    return faults + [not_available(field, name, stores) for field, name in named.items() if name and name not in stores]
