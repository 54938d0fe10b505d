"""Stores what an installation offers. Seeding adds and updates by name, and never removes."""

from collections import Counter
from collections.abc import Iterator
from uuid import uuid4

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from planeyard_core.errors import FieldError, InvalidError
from planeyard_core.models.catalog import Catalog, PlanEntry
from planeyard_core.models.files import file_faults
from planeyard_core.models.rules import spec_faults
from planeyard_core.models.rules.changes import version_faults
from planeyard_core.models.spec.layers import current_defaults, effective_spec
from planeyard_core.services.backup_rows import NO_SHELF
from planeyard_core.services.datastore_rows import apply_datastore
from planeyard_core.services.placement import not_on_offer, offered_datastores
from planeyard_core.services.version_rows import apply_version, offered_versions
from planeyard_core.store import work
from planeyard_core.store.database import Database
from planeyard_core.store.tables import ClusterRow, PlanRow, ProjectRow
from planeyard_core.store.vault import PLAN_FILES, Vault


def seed(database: Database, vault: Vault, catalog: Catalog) -> None:
    with database.transaction() as session:
        cluster = session.scalar(select(ClusterRow)) or ClusterRow()
        cluster.name = catalog.cluster
        cluster.first_node_port, cluster.last_node_port = catalog.node_port_range.first, catalog.node_port_range.last
        cluster.backup_url = catalog.backup_url or cluster.backup_url
        session.add(cluster)
        for project in catalog.projects:
            session.execute(insert(ProjectRow).values(name=project).on_conflict_do_nothing())
        for version in catalog.versions:
            apply_version(session, version)
        faults: list[FieldError] = []
        for index, store in enumerate(catalog.data_stores):
            try:
                apply_datastore(session, vault, store)
            except InvalidError as error:
                faults += (FieldError(f"dataStores[{index}].{field}", message) for field, message in error.errors)
        for plan in catalog.plans:
            _save_plan(session, vault, plan)
        if faults := faults + list(_faults(session, catalog)):
            raise InvalidError.of(faults)
    # A resource may have been waiting for what is now on offer.
    with database.transaction() as session:
        work.mark_all_due(session)


def _save_plan(session: Session, vault: Vault, entry: PlanEntry) -> None:
    if entry.default:
        session.execute(update(PlanRow).values(is_default=False))
    row = session.scalar(select(PlanRow).where(PlanRow.name == entry.name)) or PlanRow(id=uuid4(), name=entry.name)
    row.is_default = entry.default
    row.spec = entry.spec.document()
    row.pod_security, row.storage_quota, row.data_stores = entry.pod_security, entry.storage_quota, entry.data_stores
    row.sealed_files = vault.seal(PLAN_FILES, row.id, entry.files) if entry.files else None
    row.backup_schedule = entry.backup_schedule.document() if entry.backup_schedule else None
    row.egress_cidrs = [str(network) for network in entry.egress_cidrs]
    session.add(row)


def _faults(session: Session, catalog: Catalog) -> Iterator[FieldError]:
    for field, entries in (("dataStores", catalog.data_stores), ("plans", catalog.plans)):
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                yield FieldError(field, f"'{name}' is listed {count} times")
    if catalog.node_port_range.first > catalog.node_port_range.last:
        yield FieldError("nodePortRange.last", "cannot be below first")
    if sum(plan.default for plan in catalog.plans) > 1:
        yield FieldError("plans", "only one plan can be the default")
    versions, stores = offered_versions(session), offered_datastores(session)
    for index, plan in enumerate(catalog.plans):
        spec = effective_spec(current_defaults(), plan.spec.document(), {}, uuid4())
        # A plan may leave to each tenant what has to be its own.
        faults = [
            fault
            for fault in spec_faults(spec, plan.pod_security)
            if not (fault.field.endswith((".address", ".hostname")) and fault.message.startswith("is required"))
        ]
        faults += [*version_faults(spec.kubernetes.version, versions), *file_faults(plan.files, "")]
        if plan.backup_schedule and not session.scalar(select(ClusterRow.backup_url)):
            faults.append(FieldError("backupSchedule", NO_SHELF))
        named = {"spec.dataStore": plan.spec.data_store} | {
            f"dataStores[{i}]": n for i, n in enumerate(plan.data_stores)
        }
        faults += (not_on_offer(field, name, stores) for field, name in named.items() if name and name not in stores)
        yield from (FieldError(f"plans[{index}].{field}", message) for field, message in faults)
